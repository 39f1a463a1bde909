package collector_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/collector/metrics/v1"

	"gitlab.com/gaugehouse/gaugehouse/ingester"
)

func TestHTTPEncodings(t *testing.T) {
	sink := &recorder{}
	s := start(t, sink, "")
	plain := []compression{{"none", "", bytes.Clone}, {"identity", "identity", bytes.Clone}}
	for _, points := range []int{1, 15000} {
		metrics := gauges(points, "a")
		want := []write{{"default/default", encode(t, protobufType, metrics)}}
		for _, contentType := range contentTypes {
			body := encode(t, contentType, metrics)
			for _, c := range append(plain, compressions...) {
				t.Run(fmt.Sprint(points, " ", contentType, " ", c.name), func(t *testing.T) {
					r := s.post(t, contentType, c.compress(body), "Content-Encoding", c.encoding)
					require.Equal(t, http.StatusOK, r.code, "%s", r.body)
					r.decode(t, contentType, &otlp.ExportMetricsServiceResponse{})
					require.Equal(t, want, sink.take())
				})
			}
		}
	}
}

func TestHTTPHandsOverTheVeryBytes(t *testing.T) {
	sink := &recorder{}
	s := start(t, sink, "")
	for _, size := range []int{1, 4095, 4096, 4097, 32 << 10, 1 << 20, 16 << 20, limit} {
		body := bytes.Repeat([]byte("not protobuf"), size/12+1)[:size]
		for _, reader := range []io.Reader{bytes.NewReader(body), io.MultiReader(bytes.NewReader(body))} { // the second is chunked
			r, err := s.send(http.MethodPost, "/v1/metrics", reader, "Content-Type", protobufType, "X-Scope-OrgID", "acme/shop")
			require.NoError(t, err)
			require.Equal(t, http.StatusOK, r.code, "%s", r.body)
			require.Equal(t, []write{{"acme/shop", body}}, sink.take())
		}
	}
}

func TestHTTPEmptyBody(t *testing.T) {
	s := start(t, answering(ingester.Outcome{}, errors.New("not to be called")), "")
	for contentType, want := range map[string]string{protobufType: "", jsonType: "{}", "Application/JSON; charset=utf-8": "{}"} {
		for _, encoding := range []string{"", "gzip"} {
			r := s.post(t, contentType, nil, "Content-Encoding", encoding)
			require.Equal(t, http.StatusOK, r.code)
			require.Equal(t, want, string(r.body))
		}
	}
}

func TestHTTPOutcomes(t *testing.T) {
	partial := start(t, answering(ingester.Outcome{Accepted: 6, Rejected: 4, Reason: "no time in \xff"}, nil), "")
	malformed := start(t, answering(ingester.Outcome{}, fmt.Errorf("%w: cut short", ingester.ErrMalformed)), "")
	full := start(t, answering(ingester.Outcome{}, errors.New("the buffer is full")), "")
	for _, contentType := range contentTypes {
		body := encode(t, contentType, gauges(10, "a"))

		r := partial.post(t, contentType, body)
		require.Equal(t, http.StatusOK, r.code)
		var response otlp.ExportMetricsServiceResponse
		r.decode(t, contentType, &response)
		require.EqualValues(t, 4, response.GetPartialSuccess().GetRejectedDataPoints())
		require.Equal(t, "no time in \uFFFD", response.GetPartialSuccess().GetErrorMessage())

		r = malformed.post(t, contentType, body)
		r.requireRefusal(t, http.StatusBadRequest, contentType, "cut short")
		require.Empty(t, r.header.Get("Retry-After"))

		r = full.post(t, contentType, body)
		r.requireRefusal(t, http.StatusServiceUnavailable, contentType, "the buffer is full")
		require.Equal(t, "1", r.header.Get("Retry-After"))
	}
}

func TestHTTPRefusals(t *testing.T) {
	sink := &recorder{}
	s := start(t, sink, "")
	for _, c := range []struct {
		method, path string
		headers      []string
		code         int
		cause        string
	}{
		{"POST", "/v1/traces", nil, 404, "only metrics"},
		{"POST", "/v1/logs", nil, 404, "only metrics"},
		{"POST", "/", nil, 404, "POST /v1/metrics"},
		{"GET", "/v1/metrics", nil, 405, "GET"},
		{"POST", "/v1/metrics", []string{"Content-Encoding", "br"}, 415, `"br"`},
		{"POST", "/v1/metrics", []string{"X-Scope-OrgID", "a/b/c"}, 400, "X-Scope-OrgID"},
		{"POST", "/v1/metrics", []string{"X-Scope-OrgID", "a", "X-Scope-OrgID", "b"}, 400, "more than once"},
		{"POST", "/v1/metrics", []string{"Host", "example.com"}, 403, "host"},
		{"POST", "/v1/metrics", []string{"Origin", "https://example.com"}, 403, "origin"},
	} {
		for _, contentType := range contentTypes {
			body := bytes.NewReader(encode(t, contentType, gauges(1, "a")))
			r, err := s.send(c.method, c.path, body, append(c.headers, "Content-Type", contentType)...)
			require.NoError(t, err)
			r.requireRefusal(t, c.code, contentType, c.cause)
		}
	}
	s.post(t, "text/plain", []byte("{}")).requireRefusal(t, 415, jsonType, "text/plain")
	s.post(t, jsonType, []byte(`{"resourceMetrics":[{`)).requireRefusal(t, 400, jsonType, "the body ends")
	require.Empty(t, sink.take())
}

func TestHTTPBadCompression(t *testing.T) {
	sink := &recorder{}
	s := start(t, sink, "")
	body := encode(t, protobufType, gauges(100, "a"))
	for _, c := range compressions {
		t.Run(c.name, func(t *testing.T) {
			post := func(body []byte) reply { return s.post(t, protobufType, body, "Content-Encoding", c.encoding) }
			good := c.compress(body)
			post(good[:len(good)/2]).requireRefusal(t, 400, protobufType, "not valid "+c.encoding)
			post(body).requireRefusal(t, 400, protobufType, "not valid "+c.encoding)
			post(c.compress(make([]byte, limit+1))).requireRefusal(t, 413, protobufType, "20 MiB")
			require.Empty(t, sink.take())

			require.Equal(t, http.StatusOK, post(c.compress(make([]byte, limit))).code)
			require.Len(t, sink.take(), 1)
		})
	}
}

// As Python's clients do, this one reads nothing until it has sent everything.
func TestHTTPTooLargeIsAnsweredAfterTheUpload(t *testing.T) {
	s := start(t, &recorder{}, "")
	body := make([]byte, 2*limit)
	for _, reader := range []io.Reader{bytes.NewReader(body), io.MultiReader(bytes.NewReader(body))} {
		request, err := http.NewRequest(http.MethodPost, "http://localhost/v1/metrics", reader)
		require.NoError(t, err)
		request.Header.Set("Content-Type", protobufType)
		conn, err := net.Dial("tcp", s.config.HTTP.Addr().String())
		require.NoError(t, err)
		require.NoError(t, request.Write(conn))
		response, err := http.ReadResponse(bufio.NewReader(conn), request)
		require.NoError(t, err)
		require.Equal(t, http.StatusRequestEntityTooLarge, response.StatusCode)
		require.NoError(t, errors.Join(response.Body.Close(), conn.Close()))
	}
}

func TestHTTPStalledClientsBlockNobody(t *testing.T) {
	s := start(t, &recorder{}, "")
	for range 300 {
		conn, err := net.Dial("tcp", s.config.HTTP.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = fmt.Fprintf(conn, "POST /v1/metrics HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\n"+
			"Content-Length: %d\r\nExpect: 100-continue\r\n\r\n", protobufType, limit)
		require.NoError(t, err)
		line, err := bufio.NewReader(conn).ReadString('\n')
		require.NoError(t, err)
		require.Contains(t, line, "100 Continue") // the handler is reading
	}
	require.Equal(t, http.StatusOK, s.post(t, protobufType, make([]byte, limit)).code)
}

func TestOwnMetrics(t *testing.T) {
	s := start(t, &recorder{}, "")
	compressed := gzipped(make([]byte, 1000))
	s.post(t, protobufType, compressed, "Content-Encoding", "gzip")
	s.post(t, "text/plain", nil)
	_, err := s.call(t.Context(), make([]byte, 7))
	require.NoError(t, err)
	require.NoError(t, testutil.GatherAndCompare(s.registry, strings.NewReader(fmt.Sprintf(`
# HELP gaugehouse_otlp_requests_total OTLP requests answered, by HTTP status or gRPC code.
# TYPE gaugehouse_otlp_requests_total counter
gaugehouse_otlp_requests_total{status="200",transport="http"} 1
gaugehouse_otlp_requests_total{status="415",transport="http"} 1
gaugehouse_otlp_requests_total{status="OK",transport="grpc"} 1
# HELP gaugehouse_otlp_received_bytes_total Bytes of OTLP bodies, as sent.
# TYPE gaugehouse_otlp_received_bytes_total counter
gaugehouse_otlp_received_bytes_total{transport="grpc"} 7
gaugehouse_otlp_received_bytes_total{transport="http"} %d
# HELP gaugehouse_otlp_uncompressed_bytes_total Bytes of OTLP bodies, after decompression.
# TYPE gaugehouse_otlp_uncompressed_bytes_total counter
gaugehouse_otlp_uncompressed_bytes_total{transport="grpc"} 7
gaugehouse_otlp_uncompressed_bytes_total{transport="http"} 1000
`, len(compressed))), "gaugehouse_otlp_requests_total", "gaugehouse_otlp_received_bytes_total", "gaugehouse_otlp_uncompressed_bytes_total"))
}
