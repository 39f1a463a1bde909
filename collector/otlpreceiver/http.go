package otlpreceiver

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	otlp "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"go.uber.org/zap"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"gitlab.com/gaugehouse/gaugehouse/collector/payload"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
)

const (
	metricsPath  = "/v1/metrics"
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
)

func newHTTPServer(handler http.Handler, logger *zap.Logger) (*http.Server, error) {
	errorLog, err := zap.NewStdLogAt(logger, zap.WarnLevel)
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      2 * requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          errorLog,
	}, err
}

// Routes are the paths of OTLP/HTTP.
type Routes struct {
	intake *intake
	meter  *meter
}

// Add adds OTLP's own paths below some prefixes, and GitLab's.
func (routes Routes) Add(router chi.Router, prefixes ...string) {
	// GitLab's router may take its prefix off, so its headers count at OTLP's own path too.
	export := &httpHandler{Routes: routes, scopes: gatekeeper.GitLabProxied}
	otherSignal := &httpHandler{Routes: routes, useless: func(*http.Request) error { return errOnlyMetrics }}
	for _, prefix := range append(prefixes, "", "/observability") {
		router.Handle(prefix+metricsPath, export)
	}
	for _, prefix := range prefixes {
		router.Handle(prefix+"/v1/traces", otherSignal)
		router.Handle(prefix+"/v1/logs", otherSignal)
	}
	direct := &httpHandler{Routes: routes, scopes: gatekeeper.GitLabDirect}
	router.Handle("/v3/{ns}/{p}/ingest/metrics", direct)
	router.Handle("/v3/{ns}/{p}/ingest/v1/metrics", direct)
}

// ownPort returns the router of the OTLP/HTTP port.
func (routes Routes) ownPort() chi.Router {
	router := chi.NewRouter()
	routes.Add(router)
	router.NotFound((&httpHandler{Routes: routes, useless: whyNotFound}).ServeHTTP)
	return router
}

func whyNotFound(r *http.Request) error {
	switch r.URL.Path {
	case "/v1/traces", "/v1/logs", "/v1development/profiles":
		return errOnlyMetrics
	}
	return fmt.Errorf("nothing is at %.200q: this port takes OTLP/HTTP at POST %s", r.URL.Path, metricsPath)
}

type httpHandler struct {
	Routes
	scopes func(*http.Request) ([]gatekeeper.Scope, error)
	// useless, unless nil, says why the path takes nothing.
	useless func(*http.Request) error
}

func (h *httpHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))

	response, err := h.export(r, mediaType)
	if err != nil {
		refused := refusalFor(err)
		h.meter.answered(strconv.Itoa(refused.http), began)
		refuse(w, r, mediaType, refused)
		return
	}
	h.meter.answered("200", began)
	respond(w, mediaType, http.StatusOK, response)
}

func (h *httpHandler) export(r *http.Request, mediaType string) (*otlp.ExportMetricsServiceResponse, error) {
	entrance := h.intake.door
	switch err := entrance.Gate.CheckSite(r.Host, r.Header.Get("Origin")); {
	case err != nil:
		return nil, forbidden.because(err)
	case h.useless != nil:
		return nil, entrance.Decline(r, notFound.because(h.useless(r)))
	case r.Method != http.MethodPost:
		return nil, entrance.Decline(r, wrongMethod.because(fmt.Errorf("method %.20s is not allowed: use POST", r.Method)))
	}
	ctx, project, err := entrance.EnterHTTP(r, h.scopes)
	if err != nil {
		return nil, err
	}
	if mediaType != protobufType && mediaType != jsonType {
		return nil, unsupported.because(fmt.Errorf("Content-Type %.100q is not supported: use %s or %s", mediaType, protobufType, jsonType))
	}
	compression, err := payload.ParseCompression(strings.Join(r.Header["Content-Encoding"], ", "))
	if err != nil {
		return nil, unsupported.because(err)
	}
	return h.intake.export(ctx, request{
		project:     project,
		body:        r.Body,
		length:      r.ContentLength,
		compression: compression,
		json:        mediaType == jsonType,
	}, h.meter)
}

func refuse(w http.ResponseWriter, r *http.Request, mediaType string, refused refusal) {
	(&gatekeeper.Refusal{Status: refused.http, RetryAfter: refused.retryAfter}).SetHeaders(w.Header())
	if refused.verdict == wrongMethod {
		w.Header().Set("Allow", http.MethodPost)
	}
	payload.Refuse(w, r, refused.http, func() { respond(w, mediaType, refused.http, refused.status().Proto()) })
}

// respond answers protobuf with protobuf, and all else with JSON.
func respond(w http.ResponseWriter, mediaType string, code int, message proto.Message) {
	marshal := proto.Marshal
	if mediaType != protobufType {
		mediaType, marshal = jsonType, protojson.Marshal
	}
	body, _ := marshal(message) // fails only on invalid UTF-8, which validText has replaced
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(code)
	_, _ = w.Write(body) // a client that has gone will send again
}
