package load

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// HTTP exports over OTLP/HTTP or remote write.
type HTTP struct {
	URL      string
	Encoding workload.Encoding
	Tokens   map[string]string // by project
}

// Call returns the call that exports a request.
func (h HTTP) Call(request workload.Request) call.Request {
	header := http.Header{"Content-Type": {"application/x-protobuf"}}
	if h.Encoding.JSON {
		header.Set("Content-Type", "application/json")
	}
	if h.Encoding.Gzip {
		header.Set("Content-Encoding", "gzip")
	}
	if h.Encoding.RemoteWrite {
		header.Set("Content-Encoding", "snappy")
		header.Set("X-Prometheus-Remote-Write-Version", "0.1.0")
	}
	if request.Project != workload.DefaultProject {
		header.Set(call.ProjectHeader, request.Project)
	}
	return call.Request{Method: http.MethodPost, URL: h.URL, Header: header, Body: request.Body, Token: h.Tokens[request.Project]}
}

// Export sends one request, once.
func (h HTTP) Export(ctx context.Context, request workload.Request) error {
	_, err := h.Call(request).Do(ctx)
	if status, ok := errors.AsType[*call.StatusError](err); ok &&
		(status.Code == http.StatusTooManyRequests || status.Code == http.StatusServiceUnavailable) {
		return fmt.Errorf("%w: %w", errBusy, err)
	}
	return err
}

// Close does nothing: connections end with their server.
func (HTTP) Close() error { return nil }
