package otlpreceiver

import (
	"context"
	"runtime"
	"strings"
	"time"

	otlp "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"
)

const (
	// A usual request fits in its window, and so waits for no window update.
	// Fixed windows also spare each request the ping that measures the link.
	streamWindow     = 1 << 20
	connectionWindow = 16 << 20
	// Several 16 KiB frames to a system call.
	readBufferSize       = 128 << 10
	streamsPerConnection = 128
)

func newGRPCServer(in *intake, meters meters) *grpc.Server {
	handler := &grpcHandler{intake: in, meter: meters.of("grpc")}
	server := grpc.NewServer(
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.ReadBufferSize(readBufferSize),
		experimental.BufferPool(&in.budget.Pool),
		// Workers keep their grown stacks. When all are busy, a request gets a new goroutine.
		grpc.NumStreamWorkers(uint32(4*runtime.GOMAXPROCS(0))),
		grpc.MaxConcurrentStreams(streamsPerConnection),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.ConnectionTimeout(headerTimeout),
		grpc.InTapHandle(limitDuration),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: idleTimeout}),
		// The default hangs up on a client that pings more often than every five minutes.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
			return handler.refuse(notFound.because(errOnlyMetrics), time.Now())
		}),
	)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: otlp.MetricsService_ServiceDesc.ServiceName,
		Streams:     []grpc.StreamDesc{{StreamName: "Export", Handler: handler.serve}},
	}, nil)
	return server
}

// limitDuration sets the only deadline that interrupts a read from a stalled client.
func limitDuration(ctx context.Context, _ *tap.Info) (context.Context, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	_ = cancel // gRPC cancels the parent when the stream ends
	return ctx, nil
}

type grpcHandler struct {
	intake *intake
	meter  *meter
}

func (h *grpcHandler) serve(_ any, stream grpc.ServerStream) error {
	began := time.Now()
	response, err := h.export(stream.Context())
	if err != nil {
		return h.refuse(refusalFor(err), began)
	}
	h.meter.answered(codes.OK.String(), began)
	return stream.SendMsg(response)
}

func (h *grpcHandler) refuse(refused refusal, began time.Time) error {
	h.meter.answered(refused.grpc.String(), began)
	return refused.status().Err()
}

func (h *grpcHandler) export(ctx context.Context) (*otlp.ExportMetricsServiceResponse, error) {
	if gate := h.intake.door.Gate; !gate.Authenticates() {
		if err := gate.CheckSite(header(ctx, ":authority"), header(ctx, "origin")); err != nil {
			return nil, forbidden.because(err)
		}
	}
	ctx, project, err := h.intake.door.Enter(ctx, grpcCall{ctx})
	if err != nil {
		return nil, err
	}
	req, err := openMessage(ctx)
	if err != nil {
		return nil, err
	}
	req.project = project
	return h.intake.export(ctx, req, h.meter)
}

// grpcCall shows a call to the gate.
type grpcCall struct{ ctx context.Context }

func (c grpcCall) Header(name string) []string { return metadata.ValueFromIncomingContext(c.ctx, name) }

func (c grpcCall) Peer() string {
	if from, ok := peer.FromContext(c.ctx); ok {
		return from.Addr.String()
	}
	return ""
}

func header(ctx context.Context, key string) string {
	return strings.Join(metadata.ValueFromIncomingContext(ctx, key), ", ")
}
