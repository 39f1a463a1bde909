package otlp

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/wire"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Requests are written field by field, because pdata cannot write a bad one.

const (
	second = 1_000_000_000
	now    = 1_800_000_000 * second
)

var target = accept.Target{Project: schema.DefaultProject, Generation: 3, Earliest: now - 86400*second, Latest: now + 600*second}

func nested(t wire.Tag, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendVarint(nil, uint64(t)), slices.Concat(parts...))
}

func text(t wire.Tag, s string) []byte { return nested(t, []byte(s)) }

func fixed(t wire.Tag, n uint64) []byte {
	return protowire.AppendFixed64(protowire.AppendVarint(nil, uint64(t)), n)
}

func double(t wire.Tag, f float64) []byte { return fixed(t, math.Float64bits(f)) }

func varint(t wire.Tag, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendVarint(nil, uint64(t)), n)
}

func times(n int, part func(i int) []byte) (all []byte) {
	for i := range n {
		all = append(all, part(i)...)
	}
	return all
}

func pair(t wire.Tag, key string, value []byte) []byte {
	return nested(t, text(pairKey, key), nested(pairValue, value))
}

func label(t wire.Tag, key, value string) []byte { return pair(t, key, text(valueString, value)) }

func pointOf(parts ...[]byte) []byte {
	return nested(dataPoint, fixed(pointTime, now), slices.Concat(parts...))
}

func numberOf(parts ...[]byte) []byte { return pointOf(fixed(numberInt, 1), slices.Concat(parts...)) }

func metricOf(name string, kind wire.Tag, points []byte, parts ...[]byte) []byte {
	return nested(scopeMetricsMetrics, text(metricName, name), slices.Concat(parts...),
		nested(kind, points, varint(dataTemporality, temporalityCumulative)))
}

func scopeOf(name string, metrics ...[]byte) []byte {
	return nested(resourceMetricsScopes, nested(scopeMetricsScope, text(scopeName, name)), slices.Concat(metrics...))
}

func resourceOf(attributes []byte, scopes ...[]byte) []byte {
	return nested(requestResourceMetrics, nested(resourceMetricsResource, attributes), slices.Concat(scopes...))
}

func requestOf(metrics ...[]byte) []byte { return resourceOf(nil, scopeOf("", metrics...)) }

func mustWalk(t testing.TB, w *Walker, request []byte) ([]byte, accept.Result) {
	t.Helper()
	out, result, err := w.Walk(nil, request, target)
	require.NoError(t, err)
	return out, result
}
