package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

// withTrace adds an exemplar, at seconds from the epoch.
func (p point) withTrace(seconds int64, traceID string) point {
	if p.fields == nil {
		p.fields = object{}
	}
	exemplars, _ := p.fields["exemplars"].([]object)
	p.fields["exemplars"] = append(exemplars, object{
		"asInt": 3, "timeUnixNano": epoch + seconds*second, "traceId": traceID, "filteredAttributes": otlpAttributes([]attribute{{"user", "u"}}),
	})
	return p
}

func TestExemplarsAreTheSameHotRefilledAndCold(t *testing.T) {
	t.Parallel()
	const project, traceID, since = "exemplars/hot", "5b8e0c1f9a7d4e02b3c6d1f0a9e84c77", 3 * 3600
	h := start(t, hotSince(epoch+since*second))
	check := func(t *testing.T, from string, times ...float64) {
		t.Helper()
		var want []object
		for _, at := range times {
			want = append(want, object{"labels": object{"trace_id": traceID, "user": "u"}, "timestamp": at, "value": "3"})
		}
		assert.Equal(t, []string{string(marshal(object{"exemplars": want, "seriesLabels": object{"__name__": "x"}}))},
			h.lookUp(t, project, "query_exemplars", []string{"query=x", "start=" + from, "end=40000"}))
	}
	// One is older than the window, and two lie in hours that have no point.
	sent := gaugeAt("x", 25000, 1).withTrace(24990, traceID).withTrace(60, traceID).withTrace(15000, traceID).withTrace(35000, traceID)
	for range 2 {
		h.write(t, project, sent)
	}
	check(t, "14000", 15000, 24990, 35000)
	check(t, "0", 60, 15000, 24990, 35000)

	h.restart(t, hotSince(never))
	check(t, "14000", 15000, 24990, 35000)

	h.restart(t, hotSince(epoch+since*second))
	check(t, "0", 60, 15000, 24990, 35000)
	// What is left can only come from the refill.
	require.NoError(t, h.connect(t).Run(t.Context(), storage.Statement{SQL: "TRUNCATE TABLE exemplars"}, nil, nil))
	check(t, "14000", 15000, 24990, 35000)
}
