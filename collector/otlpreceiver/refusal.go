package otlpreceiver

import (
	"errors"
	"net/http"
	"os"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"gitlab.com/gaugehouse/gaugehouse/collector/door"
	"gitlab.com/gaugehouse/gaugehouse/collector/payload"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
)

// verdict is how a kind of failure looks on each transport. None is a 500, on
// which clients drop their data.
type verdict struct {
	http       int
	grpc       codes.Code
	retryAfter time.Duration // 0 if a retry is of no use
}

var (
	invalid     = verdict{http: http.StatusBadRequest, grpc: codes.InvalidArgument}
	forbidden   = verdict{http: http.StatusForbidden, grpc: codes.PermissionDenied}
	notFound    = verdict{http: http.StatusNotFound, grpc: codes.Unimplemented}
	wrongMethod = verdict{http: http.StatusMethodNotAllowed, grpc: codes.Unimplemented}
	tooLarge    = verdict{http: http.StatusRequestEntityTooLarge, grpc: codes.ResourceExhausted}
	unsupported = verdict{http: http.StatusUnsupportedMediaType, grpc: codes.Unimplemented}
	unavailable = verdict{http: http.StatusServiceUnavailable, grpc: codes.Unavailable, retryAfter: time.Second}
)

// grpcCodes translate the gate's statuses.
var grpcCodes = map[int]codes.Code{
	http.StatusBadRequest: codes.InvalidArgument, http.StatusUnauthorized: codes.Unauthenticated, http.StatusForbidden: codes.PermissionDenied,
	http.StatusNotFound: codes.NotFound, http.StatusServiceUnavailable: codes.Unavailable,
}

var errOnlyMetrics = errors.New("this server stores only metrics: send traces, logs and profiles elsewhere, " +
	"or turn them off with OTEL_TRACES_EXPORTER=none and OTEL_LOGS_EXPORTER=none")

// refusal is an error with its verdict.
type refusal struct {
	verdict
	error
}

func (r refusal) Unwrap() error { return r.error }

func (v verdict) because(err error) refusal { return refusal{v, err} }

// refusalFor blames the request for any error that is not marked otherwise.
func refusalFor(err error) refusal {
	if refused := door.RefusalOf(err); refused != nil {
		code, known := grpcCodes[refused.Status]
		if !known || errors.As(err, new(*limits.Exceeded)) {
			code = codes.ResourceExhausted
		}
		return verdict{refused.Status, code, refused.RetryAfter}.because(err)
	}
	var marked refusal
	switch {
	case errors.As(err, &marked):
		return marked.because(err)
	case errors.Is(err, payload.ErrTooLarge):
		return tooLarge.because(err)
	case errors.Is(err, payload.ErrBusy), errors.Is(err, os.ErrDeadlineExceeded):
		return unavailable.because(err)
	}
	return invalid.because(err)
}

func (r refusal) status() *status.Status {
	plain := status.New(r.grpc, validText(r.Error()))
	if r.retryAfter > 0 {
		if detailed, err := plain.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(r.retryAfter)}); err == nil {
			return detailed
		}
	}
	return plain
}
