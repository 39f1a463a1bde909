package server_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

const protobufType = "application/x-protobuf"

var everything = filter{nameKey, "re", ".+"}

func otlpProtobuf(t *testing.T, points ...point) []byte {
	t.Helper()
	metrics, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics(otlpJSON(points...))
	require.NoError(t, err)
	encoded, err := new(pmetric.ProtoMarshaler).MarshalMetrics(metrics)
	require.NoError(t, err)
	return encoded
}

func gzipped(t *testing.T, plain []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write(plain)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return out.Bytes()
}

func requireRejected(t *testing.T, reply response, count string, causes ...string) {
	t.Helper()
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	var decoded struct {
		PartialSuccess struct {
			RejectedDataPoints json.Number
			ErrorMessage       string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(reply.body), &decoded))
	require.Equal(t, count, decoded.PartialSuccess.RejectedDataPoints.String())
	for _, cause := range causes {
		require.Contains(t, decoded.PartialSuccess.ErrorMessage, cause)
	}
}

func TestOTLP(t *testing.T) {
	t.Parallel()
	h := start(t)
	stored := func(t *testing.T, project string) []string {
		return h.lines(t, project, firstHour("last", everything))
	}

	t.Run("P1", func(t *testing.T) {
		body := strings.ReplaceAll(`{"future":[1],"resourceMetrics":[{"scopeMetrics":[{"metrics":[
			{"name":"text","gauge":{"dataPoints":[{"timeUnixNano":"NOW","asInt":"12","future":{}}]}},
			{"name":"nan","gauge":{"dataPoints":[{"timeUnixNano":NOW,"asDouble":"NaN"}]}},
			{"name":"enum","sum":{"aggregationTemporality":"AGGREGATION_TEMPORALITY_DELTA","dataPoints":[{"timeUnixNano":NOW,"asInt":12}]}}
		]}]}]}`, "NOW", fmt.Sprint(epoch))
		assert.Equal(t, http.StatusOK, h.export(t, "p/1", []byte(body), "Content-Type", "application/json; charset=utf-8").status)
		assert.Equal(t, []string{"enum 0:12", `nan 0:"NaN"`, "text 0:12"}, stored(t, "p/1"))
		assert.Equal(t, []string{"enum 0:12"}, h.lines(t, "p/1", firstHour("increase", named("enum"))))
	})
	t.Run("P2", func(t *testing.T) {
		for contentType, bodies := range map[string][3][]byte{
			"application/json": {otlpJSON(gaugeAt("json", 0, 1)), []byte("{}"), otlpJSON(gaugeAt("cut", 0, 1))},
			protobufType:       {otlpProtobuf(t, gaugeAt("protobuf", 0, 1)), nil, otlpProtobuf(t, gaugeAt("cut", 0, 1), gaugeAt("cut", 60, 1))},
		} {
			bodies[2] = bodies[2][:len(bodies[2])-3]
			for i, status := range []int{http.StatusOK, http.StatusOK, http.StatusBadRequest} {
				reply := h.export(t, "p/2", bodies[i], "Content-Type", contentType)
				assert.Equal(t, status, reply.status)
				assert.Equal(t, contentType, reply.header.Get("Content-Type"))
			}
		}
		assert.Equal(t, http.StatusUnsupportedMediaType, h.export(t, "p/2", nil, "Content-Type", "text/csv").status)
		assert.Equal(t, []string{"json 0:1", "protobuf 0:1"}, stored(t, "p/2"))
	})
	t.Run("P3", func(t *testing.T) {
		plain := func(name string) []byte { return otlpProtobuf(t, gaugeAt(name, 0, 1)) }
		encoder, err := zstd.NewWriter(nil)
		require.NoError(t, err)
		for encoding, body := range map[string][]byte{
			"gzip": gzipped(t, plain("gzip")), "snappy": snappy.Encode(nil, plain("snappy")), "zstd": encoder.EncodeAll(plain("zstd"), nil),
		} {
			assert.Equal(t, http.StatusOK, h.export(t, "p/3", body, "Content-Type", protobufType, "Content-Encoding", encoding).status)
		}
		assert.Equal(t, []string{"gzip 0:1", "snappy 0:1", "zstd 0:1"}, stored(t, "p/3"))
	})
	t.Run("P5", func(t *testing.T) {
		padded := func(name string, size int) []byte {
			return gzipped(t, append(otlpJSON(gaugeAt(name, 0, 1)), bytes.Repeat([]byte(" "), size)...))
		}
		assert.Equal(t, http.StatusRequestEntityTooLarge, h.export(t, "p/5", padded("over", 21<<20), "Content-Encoding", "gzip").status)
		assert.Equal(t, http.StatusOK, h.export(t, "p/5", padded("under", 10<<20), "Content-Encoding", "gzip").status)
		assert.Equal(t, []string{"under 0:1"}, stored(t, "p/5"))
	})
	t.Run("P6", func(t *testing.T) {
		points := parsePoints(t, gauge, "good", strings.Fields(`1@0 2@60 3@120 7@0 {"timeUnixNano":0} 4@180 none@200 5@240 6@300`))
		for _, bad := range []string{
			`counter vague {"sum":{"dataPoints":[{"asInt":1,"timeUnixNano":` + fmt.Sprint(epoch) + `}]}} 1@0`,
			`histogram short 2@0 {"explicitBounds":[1,2],"bucketCounts":[1,1]}`,
			`gauge empty {"gauge":{}} 1@0`,
		} {
			words := strings.Fields(bad)
			points = append(points, parsePoints(t, words[0], words[1], words[2:])...)
		}
		requireRejected(t, h.export(t, "p/6", otlpJSON(points...)), "4", "no time")
		assert.Equal(t, []string{"good 0:1 60:2 120:3 180:4 240:5 300:6"}, stored(t, "p/6"))
	})
	t.Run("O1", func(t *testing.T) {
		seconds := func(at time.Time) int64 { return at.Unix() - epoch/second }
		inYear := func(year int) int64 { return seconds(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)) }
		now := seconds(time.Now().Truncate(time.Minute))
		q := query{function: "last", filters: []filter{everything}, start: now - 4*86400, end: now, step: 60}
		h.write(t, "o/1", gaugeAt("x", now, 1))
		assert.Equal(t, []string{fmt.Sprintf("x %d:1", now)}, h.lines(t, "o/1", q))
		late := otlpJSON(gaugeAt("x", inYear(1971), 2), gaugeAt("x", now-259200, 3), gaugeAt("x", inYear(2090), 4))
		requireRejected(t, h.export(t, "o/1", late), "2", "retention", "too far ahead")
		assert.Equal(t, []string{fmt.Sprintf("x %d:3 %d:1", now-259200, now)}, h.lines(t, "o/1", q))
		q.end = now - 2*86400
		assert.Equal(t, []string{fmt.Sprintf("x %d:3", now-259200)}, h.lines(t, "o/1", q))
	})
}

// awayDSN names a server that hangs up on everyone.
func awayDSN(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_ = connection.Close()
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
	})
	return "clickhouse://" + listener.Addr().String()
}

func TestP4FullBuffer(t *testing.T) {
	t.Parallel()
	var working server.Config
	h := start(t, func(cfg *server.Config) {
		working = *cfg
		cfg.ClickHouse, cfg.BufferLimit, cfg.DrainTimeout = awayDSN(t), 1<<10, 0
	})
	var accepted int64
	for ; h.export(t, "busy/a", otlpJSON(gaugeAt("x", accepted, 1))).status == http.StatusOK; accepted++ {
		require.Less(t, accepted, int64(1000), "the buffer never filled")
	}
	refusal := h.export(t, "busy/b", otlpJSON(gaugeAt("x", 0, 1)))
	assert.Equal(t, http.StatusServiceUnavailable, refusal.status)
	assert.Contains(t, refusal.body, "is full")
	h.write(t, "calm/a", gaugeAt("x", 0, 1))
	q := firstHour("count", named("x"))
	q.start, q.end, q.step, q.interval = 3599, 3600, 3600, 3601
	assert.Equal(t, http.StatusServiceUnavailable, h.ask(t, "calm/a", q.body()).status, "a short answer would be wrong")

	h.restart(t, func(cfg *server.Config) { *cfg = working })
	assert.Equal(t, []string{fmt.Sprintf("x [{point}] 3600:%d", accepted)}, h.lines(t, "busy/a", q))
	assert.Equal(t, []string{"x [{point}] 3600:1"}, h.lines(t, "calm/a", q))
	assert.Empty(t, h.lines(t, "busy/b", q))
}

func TestTheSenderHearsOfAnExemplarLeftOut(t *testing.T) {
	t.Parallel()
	body := fmt.Appendf(nil, `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"x","gauge":{"dataPoints":[
		{"timeUnixNano":"%d","asInt":1,"exemplars":[{}]}]}}]}]}]}`, epoch)
	reply := start(t).export(t, "exemplar/a", body)
	require.Equal(t, http.StatusOK, reply.status)
	require.Contains(t, reply.body, "an exemplar was left out")
	require.NotContains(t, reply.body, "rejectedDataPoints")
}
