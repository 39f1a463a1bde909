package otlpreceiver

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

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

var projectHeader = http.CanonicalHeaderKey(gatekeeper.ProjectHeader)

func newHTTPServer(in *intake, meters meters, logger *zap.Logger) (*http.Server, error) {
	errorLog, err := zap.NewStdLogAt(logger, zap.WarnLevel)
	return &http.Server{
		Handler:           &httpHandler{intake: in, meter: meters.of("http")},
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      2 * requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          errorLog,
	}, err
}

type httpHandler struct {
	intake *intake
	meter  *meter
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
	project, err := admit(r.Host, r.Header.Get("Origin"), r.Header[projectHeader])
	if err != nil {
		return nil, err
	}
	if err := checkRoute(r); err != nil {
		return nil, err
	}
	if mediaType != protobufType && mediaType != jsonType {
		return nil, unsupported.because(fmt.Errorf("Content-Type %.100q is not supported: use %s or %s", mediaType, protobufType, jsonType))
	}
	compression, err := payload.ParseCompression(strings.Join(r.Header["Content-Encoding"], ", "))
	if err != nil {
		return nil, unsupported.because(err)
	}
	return h.intake.export(r.Context(), request{
		project:     project,
		body:        r.Body,
		length:      r.ContentLength,
		compression: compression,
		json:        mediaType == jsonType,
	}, h.meter)
}

func checkRoute(r *http.Request) error {
	switch r.URL.Path {
	case metricsPath:
		if r.Method != http.MethodPost {
			return wrongMethod.because(fmt.Errorf("method %.20s is not allowed: use POST", r.Method))
		}
		return nil
	case "/v1/traces", "/v1/logs", "/v1development/profiles":
		return notFound.because(errOnlyMetrics)
	}
	return notFound.because(fmt.Errorf("nothing is at %.200q: this port takes OTLP/HTTP at POST %s", r.URL.Path, metricsPath))
}

func refuse(w http.ResponseWriter, r *http.Request, mediaType string, refused refusal) {
	if refused.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(refused.retryAfter/time.Second)))
	}
	if refused.verdict == wrongMethod {
		w.Header().Set("Allow", http.MethodPost)
	}
	payload.Refuse(w, r, func() { respond(w, mediaType, refused.http, refused.status().Proto()) })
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
