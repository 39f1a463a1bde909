package server_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

// The history is days old, so a short metric has nothing hot, beside others that are wholly so.
func TestAgainstModelWithShortWindows(t *testing.T) {
	t.Parallel()
	d := dice{Rand: rand.New(rand.NewPCG(*seed, 1))}
	points := d.history()
	h := start(t, hotSince(epoch-20*day), withConfigText(t, `routes:
  - {metrics: [c, gnan], to: model/short, window: short}
  - {metrics: [h, uwide], match: [pod=p2], to: model/short, window: short}
  - {to: model/short}
`))
	h.write(t, "model/origin", points...)
	for range 2 {
		queries := d.queries(points)
		d.Shuffle(len(queries), func(i, j int) { queries[i], queries[j] = queries[j], queries[i] })
		share := h.compare(t, "model/short", oracle{points: points}, queries[:len(queries)/3])
		assert.True(t, 0 < share && share < 0.7, "the hot store gave %.2f of the answers", share)
		h.restart(t)
	}
}

// recentHistory has the last 100 minutes, and returns the whole minute at which they end, in seconds from the epoch.
// The pod "gone" stopped an hour ago, and "back" had only the metric "brief" until it came back with a counter that had run all along.
func recentHistory() (points []point, end int64) {
	now := time.Now().UnixNano() / minute * minute
	began := now - 100*minute
	for _, pod := range []string{"steady", "gone", "back"} {
		for _, name := range []string{"brief", "lasting"} {
			for i := range 20 {
				s := &series{kind: counter, name: name, resource: []attribute{{"service.name", "cart"}, {"pod", pod}}, attributes: []attribute{{"i", fmt.Sprint(i)}}}
				for at := began; at <= now; at += 2 * minute {
					early, late := at < now-hour, at > now-10*minute
					if pod == "steady" || pod == "gone" && early || pod == "back" && (name == "brief" && early || name == "lasting" && late) {
						points = append(points, point{series: s, start: began - minute, time: at, value: (at - began + minute) / minute << (i % 2 * 33)})
					}
				}
			}
		}
	}
	return points, (now - epoch) / second
}

func TestTheShortWindowFreesMemoryAndChangesNoAnswer(t *testing.T) {
	t.Parallel()
	const project, short = "shop/web", "projects: {shop/web: {routes: [{metrics: [brief], window: short}]}}"
	points, end := recentHistory()
	h, cold := start(t, hotSince(time.Now().UnixNano()-2*hour), withConfigText(t, "limits: {}")), start(t)
	cold.write(t, project, points...)
	h.write(t, project, points...)
	increase := func(name string, minutes int64) query {
		return query{function: "increase", filters: []filter{named(name)}, start: end - 60*minutes, end: end, step: 120}
	}
	check := func(project string, briefIsShort bool) {
		t.Helper()
		for _, name := range []string{"brief", "lasting"} {
			for _, minutes := range []int64{20, 40, 105} {
				q := increase(name, minutes)
				share := h.compare(t, project, oracle{points: points}, []query{q})
				assert.Equal(t, !briefIsShort || name == "lasting" || minutes < 30, share == 1, "whether %d minutes of %s are hot", minutes, name)
			}
		}
		for _, expression := range []string{
			"increase(brief_total[20m])", "increase(brief_total[110m])", "sum by (pod) (rate(lasting_total[110m])) / sum by (pod) (rate(brief_total[110m]))",
			"brief_total offset 70m", "quantile_over_time(0.3, brief[110m])", "changes(brief_total[110m] @ end())", "target_info offset 70m",
			`sum by (__name__) (last_over_time({pod="gone"}[110m]))`, `count by ("service.name") (brief offset 70m)`,
		} {
			want := cold.instant(t, "shop/web", fmt.Sprint(end), expression)
			require.NotEmpty(t, want, expression)
			assert.Equal(t, want, h.instant(t, project, fmt.Sprint(end), expression), expression)
		}
		span := []string{fmt.Sprint("start=", end-6000), fmt.Sprint("end=", end)}
		assert.Equal(t, []string{`"back"`, `"gone"`, `"steady"`}, h.lookUp(t, project, "label/pod/values", slices.Concat(span, []string{"match[]=brief_total"})))
		assert.Len(t, h.lookUp(t, project, "series", slices.Concat(span, []string{`match[]={pod="gone",i!=""}`})), 40)
	}
	const allSeries, withoutGone = 120, 80
	check(project, false)
	whole := h.metric(t, "gaugehouse_hot_bytes")
	require.EqualValues(t, allSeries, h.metric(t, "gaugehouse_hot_series"))

	h.reconfigure(t, short)
	require.Eventually(t, func() bool { return h.metric(t, "gaugehouse_hot_series") == withoutGone }, time.Minute, 5*time.Millisecond)
	assert.Less(t, h.metric(t, "gaugehouse_hot_bytes"), 0.8*whole)
	check(project, true)
	h.restart(t)
	assert.InDelta(t, withoutGone, h.metric(t, "gaugehouse_hot_series"), 1, "only the series that tells of the metric may come back, until the next sweep")
	check(project, true)
	h.write(t, project, points...)
	check(project, true)

	h.reconfigure(t, "limits: {}")
	check(project, true)
	h.restart(t)
	check(project, false)

	// The long metric of a project with a short one needs no ClickHouse.
	h.reconfigure(t, short)
	require.Eventually(t, func() bool { return h.metric(t, "gaugehouse_hot_series") == withoutGone }, time.Minute, 5*time.Millisecond)
	h.operate(t, "flush")
	require.NoError(t, h.connect(t).Run(t.Context(), storage.Statement{SQL: "DROP TABLE series"}, nil, nil))
	assert.Len(t, h.instant(t, project, fmt.Sprint(end), `sum(changes(lasting_total[110m] @ end())) + sum(rate(brief_total[20m]))`), 1)
	assert.Len(t, h.instant(t, project, fmt.Sprint(end), `sum(rate(lasting_total[110m]))`), 1)
}
