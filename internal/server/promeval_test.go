package server_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
)

// Multiplying by a scalar that is not constant leaves the aggregation to Prometheus's engine.
func TestOurEvaluatorAgreesWithTheEngine(t *testing.T) {
	h := start(t)
	const project, queries = "evaluator/a", 150
	d := dice{rand.New(rand.NewPCG(*seed, 7))}
	var points []point
	for i := range 24 {
		s := &series{kind: counter, name: "x", attributes: []attribute{{"i", fmt.Sprint(i)}, {"a", fmt.Sprint(i % 3)}, {"b", fmt.Sprint(i % 2)}}}
		total, at := float64(d.IntN(100)-10), epoch-10*minute+d.Int64N(20*minute)
		for range 80 {
			total, at = total+float64(d.IntN(500))/100, at+pick(d, 15*second, 15*second, 15*second+3e6, minute)
			if d.oneIn(30) {
				total, at = pick(d, 0, 2.5), at+pick(d, 0, 9*minute)
			}
			p := point{series: s, time: at, value: total, stale: d.oneIn(40)}
			if i == 0 && d.oneIn(10) {
				p.value = math.NaN()
			}
			points = append(points, p)
		}
	}
	h.write(t, project, points...)

	compared := 0
	for range queries {
		outer := pick(d, "sum", "avg", "min", "max", "count") + pick(d, "", " by (a)", " by (b, a, none)", " without (i)", " without ()")
		inner := fmt.Sprintf("%s(x_total%s[%s]%s)",
			pick(d, "rate", "rate", "increase", "delta", "sum_over_time", "avg_over_time", "min_over_time", "max_over_time", "count_over_time", "last_over_time"),
			pick(d, "", `{a!="1"}`, `{i=~"1.*"}`), pick(d, "30s", "1m", "5m", "1h"), pick(d, "", "", " offset 7m", " offset -45s"))
		around := pick(d, "%s", "%s", "timestamp(%s)", "absent(%s) or vector(0)", "-%s * 2")
		form := url.Values{"start": {unixSeconds(t, "-900")}, "end": {unixSeconds(t, "3000")}, "step": {pick(d, "15", "37.5", "600")}}
		ask := func(expression string) map[string]float64 {
			var data struct{ Result model.Matrix }
			form.Set("query", fmt.Sprintf(around, expression))
			h.data(t, project, "query_range", form, &data)
			values := map[string]float64{}
			for _, s := range data.Result {
				for _, p := range s.Values {
					values[fmt.Sprint(s.Metric, p.Timestamp)] = float64(p.Value)
				}
			}
			return values
		}
		want, got := ask(outer+"("+inner+" * (time() ^ 0))"), ask(outer+"("+inner+")")
		require.Len(t, got, len(want), "seed %d: %v", *seed, form)
		for key, value := range want {
			ours, found := got[key]
			same := math.IsNaN(value) && math.IsNaN(ours) || math.Abs(ours-value) <= 1e-9*max(1, math.Abs(value))
			require.True(t, found && same, "seed %d: %v: %s is %v, not %v", *seed, form, key, ours, value)
		}
		compared += len(want)
	}
	require.Greater(t, compared, 100*queries)
}
