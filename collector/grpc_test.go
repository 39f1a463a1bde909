package collector_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"gitlab.com/gaugehouse/gaugehouse/ingester"
)

// requireStatus also checks that only UNAVAILABLE invites a retry.
func requireStatus(t *testing.T, err error, code codes.Code, cause string) {
	t.Helper()
	require.Equal(t, code, status.Code(err), "%v", err)
	require.ErrorContains(t, err, cause)
	details := status.Convert(err).Details()
	if code != codes.Unavailable {
		require.Empty(t, details)
		return
	}
	require.Len(t, details, 1)
	require.IsType(t, &errdetails.RetryInfo{}, details[0])
}

func TestGRPCHandsOverTheVeryBytes(t *testing.T) {
	sink := answering(ingester.Outcome{Rejected: 4, Reason: "no time"}, nil)
	s := start(t, sink, "")
	ctx := metadata.AppendToOutgoingContext(t.Context(), "x-scope-orgid", "acme")
	for _, name := range grpcCompressions {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{1, 4096, 10 << 20, limit} {
				body := bytes.Repeat([]byte("not protobuf"), size/12+1)[:size]
				response, err := s.call(ctx, body, grpc.UseCompressor(name))
				require.NoError(t, err)
				require.Equal(t, []write{{"acme/default", body}}, sink.take())
				require.EqualValues(t, 4, response.GetPartialSuccess().GetRejectedDataPoints())
				require.Equal(t, "no time", response.GetPartialSuccess().GetErrorMessage())
			}
			_, err := s.call(ctx, nil, grpc.UseCompressor(name))
			require.NoError(t, err)
			_, err = s.call(ctx, make([]byte, limit+1), grpc.UseCompressor(name))
			requireStatus(t, err, codes.ResourceExhausted, "20 MiB")
			require.Empty(t, sink.take())
		})
	}
}

func TestGRPCIngesterErrors(t *testing.T) {
	for code, cause := range map[codes.Code]error{
		codes.InvalidArgument: fmt.Errorf("%w: cut short", ingester.ErrMalformed),
		codes.Unavailable:     errors.New("the buffer is full"),
	} {
		_, err := start(t, answering(ingester.Outcome{}, cause), "").call(t.Context(), []byte{1})
		requireStatus(t, err, code, cause.Error())
	}
}

func TestGRPCRefusals(t *testing.T) {
	sink := &recorder{}
	s := start(t, sink, "")
	body := []byte{1}

	_, err := s.call(metadata.AppendToOutgoingContext(t.Context(), "x-scope-orgid", "a b"), body)
	requireStatus(t, err, codes.InvalidArgument, "X-Scope-OrgID")

	foreign, err := grpc.NewClient(s.conn.Target(), grpc.WithAuthority("example.com"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	_, err = otlp.NewMetricsServiceClient(foreign).Export(t.Context(), &otlp.ExportMetricsServiceRequest{})
	requireStatus(t, err, codes.PermissionDenied, "example.com")
	require.NoError(t, foreign.Close())

	err = s.conn.Invoke(t.Context(), "/opentelemetry.proto.collector.trace.v1.TraceService/Export", body, nil, grpc.ForceCodec(rawCodec{}))
	requireStatus(t, err, codes.Unimplemented, "only metrics")

	for messages, cause := range map[int]string{0: "ends before", 2: "more than one message"} {
		stream, err := s.conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, exportMethod, grpc.ForceCodec(rawCodec{}))
		require.NoError(t, err)
		for range messages {
			require.NoError(t, stream.SendMsg(body))
		}
		require.NoError(t, stream.CloseSend())
		requireStatus(t, stream.RecvMsg(&otlp.ExportMetricsServiceResponse{}), codes.InvalidArgument, cause)
	}
	require.Empty(t, sink.take())
}
