package collector_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	otlp "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"go.yaml.in/yaml/v3"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"gitlab.com/gaugehouse/gaugehouse/collector"
	"gitlab.com/gaugehouse/gaugehouse/collector/door"
	"gitlab.com/gaugehouse/gaugehouse/ingester"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
	exportMethod = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"
	limit        = 20 << 20
)

type write struct {
	project string
	request []byte
}

// recorder is an Ingester that keeps what it is given.
type recorder struct {
	answer func(ctx context.Context) (ingester.Outcome, error) // nil accepts
	mu     sync.Mutex
	writes []write
}

func (r *recorder) Write(ctx context.Context, project schema.Project, request []byte) (ingester.Outcome, error) {
	r.mu.Lock()
	r.writes = append(r.writes, write{project.String(), bytes.Clone(request)})
	r.mu.Unlock()
	if r.answer == nil {
		return ingester.Outcome{}, nil
	}
	return r.answer(ctx)
}

func (r *recorder) take() []write {
	r.mu.Lock()
	defer r.mu.Unlock()
	writes := r.writes
	r.writes = nil
	return writes
}

func answering(outcome ingester.Outcome, err error) *recorder {
	return &recorder{answer: func(context.Context) (ingester.Outcome, error) { return outcome, err }}
}

type server struct {
	*collector.Collector
	config   collector.Config
	registry *prometheus.Registry
	logs     *bytes.Buffer // read only after Shutdown
	client   *http.Client
	conn     *grpc.ClientConn
}

func configure(t testing.TB, target collector.Ingester, pipeline string) *server {
	s := &server{registry: prometheus.NewRegistry(), logs: &bytes.Buffer{}, client: &http.Client{Transport: &http.Transport{}}}
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		return listener
	}
	s.config = collector.Config{
		HTTP: listen(), GRPC: listen(), Ingester: target, Door: door.Door{Gate: &gatekeeper.Gate{}}, Registerer: s.registry, Version: "test",
		Logger: slog.New(slog.NewTextHandler(s.logs, nil)),
	}
	require.NoError(t, yaml.Unmarshal([]byte(pipeline), &s.config.Pipeline))
	return s
}

func start(t testing.TB, target collector.Ingester, pipeline string) *server {
	s := configure(t, target, pipeline)
	var err error
	s.Collector, err = collector.Start(t.Context(), s.config)
	require.NoError(t, err)
	s.conn, err = grpc.NewClient(s.config.GRPC.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		require.NoError(t, s.conn.Close())
		_ = s.Shutdown(context.Background()) // tests of Shutdown check its error
	})
	return s
}

type reply struct {
	code   int
	header http.Header
	body   []byte
}

// send makes an HTTP request. headers are names and values in turn.
func (s *server) send(method, path string, body io.Reader, headers ...string) (reply, error) {
	request, err := http.NewRequest(method, "http://"+s.config.HTTP.Addr().String()+path, body)
	if err != nil {
		return reply{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, content}, err
}

func (s *server) post(t testing.TB, contentType string, body []byte, headers ...string) reply {
	t.Helper()
	r, err := s.send(http.MethodPost, "/v1/metrics", bytes.NewReader(body), append(headers, "Content-Type", contentType)...)
	require.NoError(t, err)
	return r
}

func (r reply) decode(t testing.TB, contentType string, into proto.Message) {
	t.Helper()
	require.Equal(t, contentType, r.header.Get("Content-Type"))
	unmarshal := proto.Unmarshal
	if contentType == jsonType {
		unmarshal = protojson.Unmarshal
	}
	require.NoError(t, unmarshal(r.body, into))
}

func (r reply) requireRefusal(t testing.TB, code int, contentType, cause string) {
	t.Helper()
	require.Equal(t, code, r.code, "%s", r.body)
	var status statuspb.Status
	r.decode(t, contentType, &status)
	require.Contains(t, status.GetMessage(), cause)
}

// rawCodec sends bytes as they are.
type rawCodec struct{}

func (rawCodec) Name() string                       { return "proto" }
func (rawCodec) Marshal(v any) ([]byte, error)      { return v.([]byte), nil }
func (rawCodec) Unmarshal(data []byte, v any) error { return proto.Unmarshal(data, v.(proto.Message)) }

func (s *server) call(ctx context.Context, body []byte, options ...grpc.CallOption) (*otlp.ExportMetricsServiceResponse, error) {
	response := &otlp.ExportMetricsServiceResponse{}
	return response, s.conn.Invoke(ctx, exportMethod, body, response, append(options, grpc.ForceCodec(rawCodec{}))...)
}

// gauges returns a request with a gauge of so many points for each name.
func gauges(points int, names ...string) pmetric.Metrics {
	all := pmetric.NewMetrics()
	list := all.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	for _, name := range names {
		metric := list.AppendEmpty()
		metric.SetName(name)
		gauge := metric.SetEmptyGauge()
		for i := range points {
			point := gauge.DataPoints().AppendEmpty()
			point.SetStartTimestamp(1798761600e9)
			point.SetTimestamp(pcommon.Timestamp(1798761660e9 + i))
			point.SetIntValue(int64(i * i))
			point.Attributes().PutStr("route", fmt.Sprintf("/api/items/%d", i%97))
			point.Attributes().PutStr("method", "GET")
			point.Attributes().PutInt("status", 200)
		}
	}
	return all
}

func encode(t testing.TB, contentType string, metrics pmetric.Metrics) []byte {
	var marshaler pmetric.Marshaler = &pmetric.ProtoMarshaler{}
	if contentType == jsonType {
		marshaler = &pmetric.JSONMarshaler{}
	}
	body, err := marshaler.MarshalMetrics(metrics)
	require.NoError(t, err)
	return body
}

// compression is one way to produce a Content-Encoding.
type compression struct {
	name, encoding string
	compress       func([]byte) []byte
}

func streamed[W io.WriteCloser](open func(io.Writer) W) func([]byte) []byte {
	return func(body []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		_, _ = w.Write(body) // writes to memory
		_ = w.Close()
		return out.Bytes()
	}
}

func newZstd(w io.Writer) *zstd.Encoder {
	encoder, _ := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest)) // the option is valid
	return encoder
}

var (
	gzipped      = streamed(gzip.NewWriter)
	compressions = []compression{
		{"gzip", "gzip", gzipped},
		{"deflate", "deflate", streamed(zlib.NewWriter)},
		{"zstd stream", "zstd", streamed(newZstd)},
		{"zstd frame", "zstd", func(body []byte) []byte { return newZstd(nil).EncodeAll(body, nil) }},
		{"snappy framed", "snappy", streamed(snappy.NewBufferedWriter)},
		{"snappy block", "snappy", func(body []byte) []byte { return snappy.Encode(nil, body) }},
	}
	grpcCompressions = []string{"identity", "gzip", "zstd", "snappy"}
	contentTypes     = []string{protobufType, jsonType}
)
