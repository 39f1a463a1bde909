// Package remotereceiver is the HTTP side of Prometheus remote write 1.0 and 2.0.
package remotereceiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gitlab.com/gaugehouse/gaugehouse/collector/door"
	"gitlab.com/gaugehouse/gaugehouse/collector/payload"
	"gitlab.com/gaugehouse/gaugehouse/ingester"
	"gitlab.com/gaugehouse/gaugehouse/ingester/remotewrite"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const protobufType = "application/x-protobuf"

// Ingester stores requests.
type Ingester interface {
	// WriteRemote must not keep request after returning.
	WriteRemote(ctx context.Context, project schema.Project, version remotewrite.Version, request []byte) (remotewrite.Result, error)
}

type handler struct {
	target Ingester
	door   door.Door
	budget *payload.Budget
}

// New returns a handler that answers once a request's samples are on disk.
func New(target Ingester, entrance door.Door, budget *payload.Budget, registerer prometheus.Registerer) http.Handler {
	return promhttp.InstrumentHandlerDuration(promauto.With(registerer).NewHistogramVec(prometheus.HistogramOpts{
		Name: "gaugehouse_remote_write_duration_seconds", Help: "Time from a remote-write request's headers to its answer, by status.",
	}, []string{"code"}), &handler{target, entrance, budget})
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	result, status, err := h.write(r)
	if refusal := door.RefusalOf(err); refusal != nil {
		status = refusal.Status
		refusal.SetHeaders(w.Header())
	} else if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	// Prometheus takes a 2.0 success with nothing written for a failure, so a
	// standby is told that its samples were: its twin's stand for them.
	for what, count := range map[string]int64{
		"Samples":    result.Written.Samples + result.Standby.Samples,
		"Histograms": result.Written.Histograms + result.Standby.Histograms,
		"Exemplars":  result.Written.Exemplars + result.Standby.Exemplars,
	} {
		w.Header().Set("X-Prometheus-Remote-Write-"+what+"-Written", strconv.FormatInt(count, 10))
	}
	if status == http.StatusMethodNotAllowed {
		w.Header().Set("Allow", http.MethodPost)
	}
	if err == nil {
		w.WriteHeader(status)
		return
	}
	message := err.Error() + "\n"
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(message)))
	payload.Refuse(w, r, status, func() {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, message) // a client that has gone will send again
	})
}

// write returns a 4xx for what senders must drop, and a 5xx for what they must send again. The status of the door's errors is their own.
func (h *handler) write(r *http.Request) (result remotewrite.Result, status int, err error) {
	if r.Method != http.MethodPost {
		return result, http.StatusMethodNotAllowed, h.door.Decline(r, fmt.Errorf("method %.20s is not allowed: use POST", r.Method))
	}
	ctx, project, err := h.door.EnterHTTP(r, nil)
	if err != nil {
		return result, http.StatusBadRequest, err
	}
	version, err := versionOf(cmp.Or(r.Header.Get("Content-Type"), protobufType))
	if err != nil {
		return result, http.StatusUnsupportedMediaType, err
	}
	compression, err := payload.ParseCompression(cmp.Or(strings.Join(r.Header["Content-Encoding"], ", "), "snappy"))
	if err != nil {
		return result, http.StatusUnsupportedMediaType, err
	}
	body := h.budget.NewBody(project.Tenant)
	defer body.Release()
	if err := body.Fill(r.Body, r.ContentLength); errors.Is(err, payload.ErrTooLarge) {
		return result, http.StatusRequestEntityTooLarge, err
	} else if err != nil {
		return result, http.StatusServiceUnavailable, fmt.Errorf("reading the body: %w", err)
	}
	switch err := body.Decompress(compression); {
	case errors.Is(err, payload.ErrTooLarge):
		return result, http.StatusRequestEntityTooLarge, err
	case errors.Is(err, payload.ErrBusy):
		return result, http.StatusServiceUnavailable, err
	case err != nil:
		return result, http.StatusBadRequest, err
	}
	switch result, err = h.target.WriteRemote(ctx, project, version, body.Bytes()); {
	case errors.Is(err, ingester.ErrMalformed):
		return result, http.StatusBadRequest, err
	case err != nil:
		return result, http.StatusServiceUnavailable, err
	case result.Reason != "":
		return result, http.StatusBadRequest, fmt.Errorf("%d samples were stored and %d rejected: %s", result.Written.Points(), result.Rejected, result.Reason)
	case result.Written == remotewrite.Written{} && result.Standby != remotewrite.Written{}:
		return result, http.StatusAccepted, nil
	}
	return result, http.StatusNoContent, nil
}

func versionOf(contentType string) (remotewrite.Version, error) {
	mediaType, parameters, err := mime.ParseMediaType(contentType)
	version := cmp.Or(remotewrite.Version(parameters["proto"]), remotewrite.V1)
	if err != nil || mediaType != protobufType || version != remotewrite.V1 && version != remotewrite.V2 {
		return "", fmt.Errorf("Content-Type %.100q is not supported: use %s, with proto=%s or proto=%s",
			contentType, protobufType, remotewrite.V1, remotewrite.V2)
	}
	return version, nil
}
