package server_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

// crowdTails moves a history so that a third of each hour's points lie in its last five minutes, some on their edges.
// It keeps their order.
func crowdTails(points []point) []point {
	move := func(t int64) int64 {
		switch whole, into := t/hour*hour, t%hour; {
		case t == 0:
			return 0
		case into <= 40*minute:
			return whole + into*11/8
		default:
			return whole + 55*minute + (into-40*minute+3)/4
		}
	}
	for i := range points {
		points[i].start, points[i].time = move(points[i].start), move(points[i].time)
	}
	return points
}

func TestFiveMinutesOfEachHourComeFromRollups(t *testing.T) {
	t.Parallel()
	d := dice{Rand: rand.New(rand.NewPCG(*seed, 8)), dense: true}
	all := crowdTails(slices.Concat(d.history(), d.histogramHistory()))
	edges := &series{kind: counter, name: "cedges"}
	for n, at := range []int64{0, 30 * minute, 55*minute - milli, 55 * minute, 55*minute + milli, 57 * minute, hour - milli, hour, hour + milli, 2*hour - minute, 3 * hour} {
		all = append(all, point{series: edges, start: epoch - minute, time: epoch + at, value: int64(n*n + 1)})
	}
	l := &longTerm{house: start(t)}
	isLate := lateAmong(all, 1)
	l.add(t, slices.DeleteFunc(slices.Clone(all), isLate))
	l.operate(t, "rollup")
	l.add(t, slices.DeleteFunc(all, func(p point) bool { return !isLate(p) }))
	l.operate(t, "flush")

	var queries []query
	for i, function := range []string{"increase", "rate", "avg", "sum", "min", "max", "count", "last", "p90", "heatmap"} {
		q := query{function: function, filters: []filter{{nameKey, "re", "[gcu].*"}}, start: -86400, end: 3 * 86400, interval: 300, step: []int64{3600, 3600, 7200}[i%3]}
		if function == "p90" || function == "heatmap" {
			q.filters, q.across = []filter{{nameKey, "re", "p[he]"}}, "sum"
		} else if i < 4 {
			q.filters = []filter{everything}
		}
		queries = append(queries, q)
	}
	inPromQL := func() (answers []map[string]string) {
		for _, expression := range []string{
			"rate(c_total[5m])", "increase(cmixed_total[5m])", "rate(cedges_total[5m] offset 1h)", "rate(cnan_total[5m])", "increase(ph_bucket[5m])", "rate(h_sum[5m])",
			"avg_over_time(g[5m])", "min_over_time(gnan[5m])", "max_over_time(u[5m])", "count_over_time(s_count[5m])",
		} {
			answers = append(answers, l.promValues(t, longProject, url.Values{
				"query": {expression}, "start": {fmt.Sprint((epoch - day) / second)}, "end": {fmt.Sprint((epoch + 3*day) / second)}, "step": {"1h"},
			}))
		}
		return answers
	}
	// The hours of the late points are read from the points, and then the rollups of two jobs are joined.
	mixed := inPromQL()
	l.compare(t, longProject, oracle{points: l.points}, queries[:3])
	l.operate(t, "rollup")
	before := l.rowsFrom(t, "points")
	rolled := inPromQL()
	l.compare(t, longProject, oracle{points: l.points}, queries)
	assert.Equal(t, before, l.rowsFrom(t, "points"))

	l.restart(t, withCache)
	cached := inPromQL()
	plain := start(t, func(cfg *server.Config) { cfg.NoRollups = true })
	for part := range slices.Chunk(l.points, 4000) {
		plain.write(t, longProject, part...)
	}
	l.house = plain
	for i, want := range inPromQL() {
		assert.NotEmpty(t, want, i)
		for _, got := range [][]map[string]string{mixed, rolled, cached} {
			assert.Empty(t, promDifference(want, got[i]), i)
		}
	}
}

func TestARangeThatMovesOnFindsItsDayInTheCache(t *testing.T) {
	t.Parallel()
	h := start(t, withCache)
	const project = "cache/a"
	for at := range int64(6) {
		h.write(t, project, gaugeAt("x", at*3600+60, at))
	}
	h.operate(t, "rollup")
	until := func(hours int64) []string {
		return h.lines(t, project, query{function: "max", filters: []filter{named("x")}, start: (hours - 2) * 3600, end: hours * 3600, step: 3600})
	}
	assert.Equal(t, []string{"x 3600:0 7200:1"}, until(2))
	assert.Equal(t, []string{"x 14400:3 18000:4"}, until(5))
	assert.EqualValues(t, 1, h.rowsFrom(t, "rollups"))
	h.write(t, project, gaugeAt("x", 5*3600+120, 9))
	assert.Equal(t, []string{"x 18000:4 21600:9"}, until(6))
}
