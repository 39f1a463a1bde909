package collector_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

type discard struct{}

func (discard) Write(context.Context, schema.Project, []byte) (ingester.Outcome, error) {
	return ingester.Outcome{}, nil
}

// BenchmarkExport times a round trip, so its figures include the client.
func BenchmarkExport(b *testing.B) {
	s := start(b, discard{}, "")
	for _, points := range []int{200, 5000} {
		run := func(name string, export func(*testing.B)) {
			b.Run(fmt.Sprintf("%s/%d", name, points), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					export(b)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*points), "ns/point")
			})
		}
		posting := func(contentType, encoding string, body []byte) func(*testing.B) {
			return func(b *testing.B) {
				require.Equal(b, http.StatusOK, s.post(b, contentType, body, "Content-Encoding", encoding).code)
			}
		}
		metrics := gauges(points, "a")
		body := encode(b, protobufType, metrics)
		run("http", posting(protobufType, "", body))
		run("gzip", posting(protobufType, "gzip", gzipped(body)))
		run("json", posting(jsonType, "", encode(b, jsonType, metrics)))
		run("grpc", func(b *testing.B) {
			_, err := s.call(b.Context(), body)
			require.NoError(b, err)
		})
	}
}
