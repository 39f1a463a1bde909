package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/exemplar"
	native "github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/assert"
)

func TestPercentilesAndHeatmapsOfRemoteWrite(t *testing.T) {
	t.Parallel()
	custom := func(first int32, counts ...float64) *native.FloatHistogram {
		h := &native.FloatHistogram{
			Schema: native.CustomBucketsSchema, CustomValues: []float64{1, 5, 10},
			PositiveSpans: []native.Span{{Offset: first, Length: uint32(len(counts))}}, PositiveBuckets: counts,
		}
		for _, count := range counts {
			h.Count += count
		}
		return h
	}
	floats := func(hint native.CounterResetHint, upTo4, upTo16 float64) *native.FloatHistogram {
		return &native.FloatHistogram{
			CounterResetHint: hint, Schema: -1, Count: upTo4 + upTo16,
			PositiveSpans: []native.Span{{Offset: 1, Length: 2}}, PositiveBuckets: []float64{upTo4, upTo16},
		}
	}
	inBothVersions(t, func(t *testing.T, h *house, project string, version remoteVersion) {
		h.push(t, project, version,
			sent{labels: labelsOf("custom"), at: 60, floats: custom(0)}, sent{labels: labelsOf("custom"), at: 120, floats: custom(1, 2)},
			sent{labels: labelsOf("custom"), at: 180, floats: custom(0, 0.5, 2, 0, 1.5)}, sent{labels: labelsOf("custom"), at: 240, floats: custom(2, 1)},
			sent{labels: labelsOf("floats"), at: 60, floats: floats(0, 1, 1)}, sent{labels: labelsOf("floats"), at: 120, floats: floats(0, 1, 2.5)},
			sent{labels: labelsOf("floats"), at: 180, floats: floats(0, 0.5, 0)},
			sent{labels: labelsOf("floats"), at: 240, floats: &native.FloatHistogram{Sum: staleMarker}},
			sent{labels: labelsOf("gauge"), at: 60, floats: floats(native.GaugeType, 3, 0)},
			sent{labels: labelsOf("gauge"), at: 120, floats: floats(native.GaugeType, 0, 3.5)},
			sent{labels: labelsOf("changed"), at: 60, floats: custom(1, 2)}, sent{labels: labelsOf("changed"), at: 120, floats: custom(1, 4)},
			sent{labels: labelsOf("changed"), at: 180, floats: floats(0, 1, 0)}, sent{labels: labelsOf("changed"), at: 240, floats: floats(0, 1, 2)})
		for command, want := range map[string]string{
			"heatmap custom":        "custom [[-Inf 1] [1 5] [5 10] [10 +Inf]] 60:[0,0,0,0] 120:[0,2,0,0] 180:[0.5,0,0,1.5] 240:[0,0,1,0]",
			"p50 custom":            "custom 120:3 180:10 240:7.5",
			"p50 custom across:p50": "custom 120:3 180:10 240:7.5",
			"heatmap floats":        "floats [[1 4] [4 16]] 60:[0,0] 120:[0,1.5] 180:[0.5,0]",
			"p50 floats":            "floats 120:8 180:2",
			"heatmap gauge":         "gauge [[1 4] [4 16]] 60:[3,0] 120:[0,3.5]",
			"p50 gauge":             "gauge 60:2 120:8",
			"heatmap changed":       "changed [[-Inf +Inf]] 60:[0] 120:[2] 180:[1] 240:[2]",
			"p50 changed":           "changed 120:3 180:2 240:8",
		} {
			assert.Equal(t, []string{want}, h.run(t, nil, project, "query "+command), command)
		}
	})
}

func TestTraceIDsOfRemoteWrite(t *testing.T) {
	t.Parallel()
	long, short := strings.Repeat("aB", 16), strings.Repeat("12", 8)
	traced := func(name string, at int64, value float64, key, id string) sent {
		return sent{labels: labelsOf(name), at: at, exemplar: &exemplar.Exemplar{Labels: labels.FromStrings(key, id), Value: value}}
	}
	inBothVersions(t, func(t *testing.T, h *house, project string, version remoteVersion) {
		h.push(t, project, version, traced("depth", 40, 2, "trace_id", long))
		h.push(t, project, version, sent{labels: labelsOf("depth"), at: 60, value: 3}, sent{labels: labelsOf("size"), at: 60, integers: &native.Histogram{}})
		h.push(t, project, version, traced("depth", 50, 1, "traceID", short), traced("depth", 55, 9, "trace_id", strings.Repeat("z", 32)),
			traced("size", 50, 1, "traceId", long))
		check := func() {
			assert.Equal(t, []string{fmt.Sprintf(`depth 60:3["%s","%032s"]`, strings.ToLower(long), short)},
				h.run(t, nil, project, `json {"queries":{"A":{NAME(depth),"exemplars":true}}}`))
			assert.Equal(t, []string{fmt.Sprintf(`size [{observation}] 60:0["%s"]`, strings.ToLower(long))},
				h.run(t, nil, project, `json {"queries":{"A":{NAME(size),"exemplars":true}}}`))
		}
		check()
		h.restart(t)
		check()
	})
}

func TestRulesWithFormulasPercentilesAndShifts(t *testing.T) {
	t.Parallel()
	hotAndCold(t, func(t *testing.T, h *house) {
		for _, words := range []string{
			"counter all k=a (-7200,-3600]=10 (-7200,0]=40 (-7200,30]=999",
			`histogram wait (-60,0]=4 {"explicitBounds":[1,5],"bucketCounts":[2,2,0]}`,
		} {
			h.run(t, nil, "a", "write "+words)
		}
		// The offset puts the rules 90 seconds after the epoch.
		h.setGroup(t, "a", "n", fmt.Sprintf(`
name: g
interval: 1s
query_offset: %ds
rules:
- record: r:growth
  query:
    step: 1h
    expression: now / before
    queries:
      now: {filters: &all {key: __name__, operator: eq, value: all}}
      before: {filters: *all, functions: {name: timeShift, args: 1h}}
- record: r:p75
  query: {step: 1h, queries: {A: {filters: {key: __name__, operator: eq, value: wait}, aggregation: {function: p75}}}}
- alert: NoErrors
  below: 1
  query:
    step: 1h
    expression: errors / all
    queries:
      all: {filters: *all}
      errors: {filters: [*all, {key: status, operator: gte, value: 500}]}`, time.Now().Unix()-epoch/second-90))
		await(t, func() []string { return h.instant(t, "a", "300", `{__name__=~"ALERTS|r:.*"}`) },
			`ALERTS{alertname="NoErrors", alertstate="firing", k="a"} 1`, `r:growth{k="a"} 3`, `r:p75 3`)

		reply := h.request(t, "a", http.MethodPost, rulerAPI+"/n",
			`{name: g, rules: [{record: r, query: {queries: {A: {filters: {key: k, operator: exists}, reduceTo: max}}}}]}`)
		assert.Equal(t, http.StatusBadRequest, reply.status)
		assert.Contains(t, reply.body, "a rule reads one point")
	})
}
