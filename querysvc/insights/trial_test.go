package insights

import (
	"fmt"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// gridRoster has a series for each pod and route.
func gridRoster(pods, routes int) *roster {
	r := &roster{members: map[schema.MetricID][]member{}}
	for layer, count := range [layers]int{pods, routes} {
		for i := range count {
			set := labels.FromStrings("route", fmt.Sprint(i))
			if layer == resourceLayer {
				set = labels.FromStrings("pod", fmt.Sprint(i), "pair", fmt.Sprint(i/2))
			}
			r.sets[layer], r.ids[layer] = append(r.sets[layer], set), append(r.ids[layer], schema.SetID{Low: xxh3.HashString(set.String())})
		}
	}
	for i := range pods * routes {
		r.members[0] = append(r.members[0], member{uint32(i / routes), uint32(i % routes)})
	}
	return r
}

func TestASampleEstimatesSmallAndLargeOutputs(t *testing.T) {
	t.Parallel()
	const pods, routes = 2000, 50
	r := gridRoster(pods, routes)
	for outputs, drop := range map[int64][]string{routes: {"pod", "pair"}, pods / 2: {"pod", "route"}, pods / 2 * routes: {"pod"}, pods * routes: {"other"}} {
		rule := aggregation.Rule{Drop: drop}
		rule.Metrics = []string{"m"}
		require.NoError(t, rule.Compile())
		tried := newTrial(new(Survey), plan.Scan{From: 1, To: schema.MillisPerHour}, &Metric{kind: schema.Counter}, r, []*aggregation.Rule{&rule})
		tried.thin(5000)
		assert.Less(t, len(tried.inputs), 7500)
		for _, in := range tried.inputs {
			require.NoError(t, tried.count(in, []schema.UnixMilli{1, 60_000, 60_001}))
		}
		got := tried.result(nil)
		assert.True(t, got.Estimated)
		assert.InEpsilonSlice(t, []int64{pods * routes, 3 * pods * routes, outputs, 2 * outputs}, []int64{got.Series, got.Points, got.SeriesAfter, got.PointsAfter}, 0.3, drop)
	}
}
