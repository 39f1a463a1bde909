package load

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

const exportMethod = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"

// GRPC exports over OTLP/gRPC, with as many connections as there are senders.
type GRPC struct {
	idle chan *grpc.ClientConn
}

// NewGRPC connects on first use.
func NewGRPC(address string) (*GRPC, error) {
	g := &GRPC{idle: make(chan *grpc.ClientConn, senders)}
	for range senders {
		conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithNoProxy(),
			grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithDefaultCallOptions(grpc.ForceCodecV2(encodedCodec{})))
		if err != nil {
			return nil, errors.Join(err, g.Close())
		}
		g.idle <- conn
	}
	return g, nil
}

// Export sends one request, once.
func (g *GRPC) Export(ctx context.Context, request workload.Request) error {
	conn := <-g.idle
	defer func() { g.idle <- conn }()
	if request.Project != workload.DefaultProject {
		ctx = metadata.AppendToOutgoingContext(ctx, call.ProjectHeader, request.Project)
	}
	err := conn.Invoke(ctx, exportMethod, request.Body, nil)
	if code := status.Code(err); code == codes.ResourceExhausted || code == codes.Unavailable {
		return fmt.Errorf("%w: %w", errBusy, err)
	}
	return err
}

// Close must not run alongside Export.
func (g *GRPC) Close() (err error) {
	for len(g.idle) > 0 {
		err = errors.Join(err, (<-g.idle).Close())
	}
	return err
}

// encodedCodec sends bytes as they are and drops the response.
type encodedCodec struct{}

func (encodedCodec) Name() string { return "proto" }

func (encodedCodec) Marshal(body any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(body.([]byte))}, nil
}

func (encodedCodec) Unmarshal(mem.BufferSlice, any) error { return nil }
