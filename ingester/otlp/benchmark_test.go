package otlp

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
)

// fleet returns one export of pods that have 200 series each.
func fleet(pods int) []byte {
	point := func(value []byte, attributes ...[]byte) []byte {
		return nested(dataPoint, slices.Concat(attributes...), fixed(pointStart, now-3600*second), fixed(pointTime, now), value)
	}
	cpu := times(32, func(i int) []byte {
		return point(double(numberDouble, float64(i)/100), label(numberAttribute, "cpu", strconv.Itoa(i/4)), label(numberAttribute, "state", fmt.Sprint("state", i%4)))
	})
	requests := times(60, func(i int) []byte {
		return point(fixed(numberInt, uint64(i)*1000), label(numberAttribute, "route", fmt.Sprint("/api/v1/route", i/6)),
			label(numberAttribute, "method", fmt.Sprint("GET", i%2)), label(numberAttribute, "status", strconv.Itoa(200+i%3)))
	})
	gauges := times(108, func(i int) []byte {
		return metricOf(fmt.Sprintf("runtime.gauge.%02d", i), metricGauge, point(fixed(numberInt, uint64(i)*1000)))
	})
	return times(pods, func(pod int) []byte {
		attributes := times(12, func(i int) []byte {
			return label(resourceAttribute, fmt.Sprint("k8s.attribute.", i), fmt.Sprintf("value-of-pod-%04d", pod))
		})
		return resourceOf(attributes, scopeOf("fleet", metricOf("cpu.seconds", metricSum, cpu), metricOf("http.requests", metricSum, requests), gauges))
	})
}

func TestKnownSeriesAllocateNothing(t *testing.T) {
	w, request := NewWalker(), fleet(2)
	out, result := mustWalk(t, w, request)
	require.EqualValues(t, 400, result.Header.Points)
	require.Zero(t, testing.AllocsPerRun(10, func() { out, _, _ = w.Walk(out[:0], request, target) }))
}

func reportPerPoint(b *testing.B, result accept.Result) {
	b.ReportAllocs()
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(result.Header.Points), "ns/point")
}

func BenchmarkWalk(b *testing.B) {
	for _, pods := range []int{25, 1} {
		b.Run(fmt.Sprint("resources=", pods), func(b *testing.B) {
			w, request := NewWalker(), fleet(pods)
			out, result := mustWalk(b, w, request)
			for b.Loop() {
				out, _, _ = w.Walk(out[:0], request, target)
			}
			reportPerPoint(b, result)
		})
	}
}

func BenchmarkReadEntry(b *testing.B) {
	encoded, result := mustWalk(b, NewWalker(), fleet(25))
	var r entry.Reader
	for b.Loop() {
		require.NoError(b, r.Open(encoded))
		for r.Next() {
		}
	}
	reportPerPoint(b, result)
}
