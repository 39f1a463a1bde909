package server_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const dropPods = `{aggregations: [{metrics: "*", drop: [pod, size]}]}`

func byTime(a, b point) int { return cmp.Compare(a.time, b.time) }

// aggregatedHistory is six hours around a midnight. It gives a sum to all of a histogram's points or to none.
func (d dice) aggregatedHistory() []point {
	points := slices.Concat(d.history(), d.histogramHistory())
	for i, p := range points {
		if p.name == "h" || p.name == "hwide" || p.name == "e" {
			points[i].fields = maps.Clone(p.fields)
			if points[i].fields["sum"] == nil {
				points[i].fields["sum"] = 1.5
			}
		}
	}
	// An aggregate counts observations in floats.
	return slices.DeleteFunc(points, func(p point) bool { return p.name == "hwide" || p.time < epoch+23*hour || p.time > epoch+29*hour })
}

// aggregateQueries returns some that the aggregate of dropPods can answer.
func (d dice) aggregateQueries(points []point) (queries []query) {
	for _, kind := range []struct {
		names string
		pairs [][2]string
	}{
		{"c.*", [][2]string{{"increase", "sum"}, {"rate", "sum"}, {"increase", "sum"}}},
		{"c|h|e|s|p[he]", [][2]string{{"increase", "sum"}, {"increase", "sum"}}},
		{"h|e|s", [][2]string{{"sum", "sum"}, {"count", "sum"}, {"min", "min"}, {"max", "max"}}},
		{"p[he]", [][2]string{{"p90", "p90"}, {"heatmap", "sum"}}},
		{"[gu].*", [][2]string{{"min", "min"}, {"max", "max"}, {"avg", "sum"}, {"avg", "avg"}, {"last", "sum"}, {"last", "avg"}, {"max", "count"}}},
	} {
		matching := slices.DeleteFunc(slices.Clone(points), func(p point) bool { return !filter{nameKey, "re", kind.names}.accepts(p.name) })
		for _, pair := range kind.pairs {
			q := d.query(pair[0], pair[1], pick(d, matching...))
			q.filters, q.by = []filter{{nameKey, "re", kind.names}}, pick(d, nil, []string{"zone"}, []string{"k", "own"})
			q.step = pick[int64](d, 60, 420, 3600)
			q.interval, q.end = pick(d, 0, 2*q.step), q.start+pick(d, 60*q.step, 200*q.step)
			if d.oneIn(3) {
				q.filters = append(q.filters, pick(d, filter{"k", "neq", "a"}, filter{"zone", "eq", "west"}))
			}
			queries = append(queries, q)
		}
	}
	return queries
}

// atOwnInterval narrows the windows of a query that weighs gauges by series, since the aggregate weighs them by its intervals.
func atOwnInterval(q query) query {
	weighs := q.across == "count" || (q.across == "sum" || q.across == "avg") && (q.function == "avg" || q.function == "last")
	if weighs && q.step%60 == 0 && q.interval%60 == 0 {
		q.interval = 60
	}
	return q
}

// compareSources returns how many of the answers with data came from each source.
func (h *house) compareSources(t *testing.T, project string, o oracle, queries []query) map[string]int {
	t.Helper()
	sources := map[string]int{}
	for _, q := range queries {
		q = atOwnInterval(q)
		want := o.answer(q)
		got, source := h.queryWithSource(t, project, q)
		assert.Empty(t, difference(want, asLines(got), q.isOrdered()), "from %s: %s", source, q.body())
		sources[source] += min(len(want), 1)
	}
	return sources
}

// TestAggregatesAgainstModel holds the aggregate and the raw points to the model, which knows nothing of rules.
func TestAggregatesAgainstModel(t *testing.T) {
	t.Parallel()
	const project = "model/pods"
	begin := func(t *testing.T, stream uint64, since int64, config string) (dice, []point, *house) {
		t.Parallel()
		d := dice{Rand: rand.New(rand.NewPCG(*seed, stream))}
		points := d.aggregatedHistory()
		slices.SortStableFunc(points, byTime)
		return d, points, start(t, hotSince(since), withConfigText(t, config))
	}
	check := func(t *testing.T, d dice, h *house, points []point) {
		t.Helper()
		sources := h.compareSources(t, project, oracle{points: points}, d.aggregateQueries(points))
		assert.Zero(t, sources["lake"], "the aggregate should answer these")
		assert.Greater(t, sources["hot"]+sources["clickhouse"], 8)
	}
	checkRaw := func(t *testing.T, d dice, h *house, points []point) {
		t.Helper()
		queries := d.queries(points)
		d.Shuffle(len(queries), func(i, j int) { queries[i], queries[j] = queries[j], queries[i] })
		assert.Greater(t, h.compareSources(t, project, oracle{points: points}, queries[:20])["lake"], 5)
	}
	withRule := "projects: {" + project + ": " + dropPods + "}"

	t.Run("in order", func(t *testing.T) {
		d, points, h := begin(t, 1, epoch-day, withRule)
		for part := range slices.Chunk(points, 100) {
			h.write(t, project, part...)
			h.write(t, project, part...)
		}
		check(t, d, h, points)
		checkRaw(t, d, h, points)
		h.operate(t, "rollup")
		h.restart(t, hotSince(never))
		check(t, d, h, points)
	})
	t.Run("late, resent and restarted", func(t *testing.T) {
		d, points, h := begin(t, 2, epoch+day, withRule)
		late := slices.DeleteFunc(slices.Clone(points), func(point) bool { return !d.oneIn(20) })
		early := slices.DeleteFunc(slices.Clone(points), func(p point) bool {
			return slices.ContainsFunc(late, func(l point) bool { return l.series == p.series && l.time == p.time })
		})
		h.write(t, project, early[:len(early)/2]...)
		h.restart(t)
		h.write(t, project, early[len(early)/3:]...)
		check(t, d, h, early)
		h.operate(t, "lake")
		h.write(t, project, slices.DeleteFunc(slices.Clone(points), func(p point) bool {
			return !slices.ContainsFunc(late, func(l point) bool { return l.series == p.series && l.time == p.time })
		})...)
		check(t, d, h, points)
		checkRaw(t, d, h, points)
	})
	t.Run("a rule that begins, changes and ends", func(t *testing.T) {
		d, points, h := begin(t, 3, epoch-day, "limits: {}")
		changed := "projects: {" + project + `: {aggregations: [{metrics: ["c*", "g*"], match: zone=east, keep: [zone, k, own]}, {metrics: "*", drop: pod, interval: 30s}]}}`
		for i, config := range []string{"limits: {}", withRule, changed, "limits: {}"} {
			h.reconfigure(t, config)
			// The first of these were sent before, under the last rules.
			h.write(t, project, points[max(i*len(points)/4-50, 0):(i+1)*len(points)/4]...)
		}
		queries := slices.DeleteFunc(d.aggregateQueries(points), func(q query) bool { return atOwnInterval(q).interval != q.interval })
		sources := h.compareSources(t, project, oracle{points: points}, slices.Concat(queries, d.queries(points)[:12]))
		assert.Greater(t, sources["lake"], 5)
	})
}

// fleet returns some minutes of two services' pods, which report every 15 s. Each gains 10 requests a minute from about 50,000.
func fleet(from int64, minutes int64) (points []point) {
	for pod := range int64(4) {
		resource := []attribute{{"service.name", fmt.Sprint("s", pod%2)}, {"k8s.pod.name", fmt.Sprint("p", pod)}}
		requests, memory := &series{kind: counter, name: "http.requests", resource: resource}, &series{kind: gauge, name: "memory", resource: resource}
		latency := &series{kind: histogram, name: "latency", resource: resource}
		for i := range 4*minutes + 1 {
			at := from + i*15*second
			points = append(points, point{series: requests, time: at, value: 50_000 + 2.5*float64(i)}, point{series: memory, time: at, value: 100*pod + i},
				point{series: latency, time: at, value: 4 * i, fields: object{"sum": float64(i), "explicitBounds": []int{1, 2}, "bucketCounts": []int64{i, 3 * i, 0}}})
		}
	}
	slices.SortStableFunc(points, byTime)
	return points
}

const fleetRule = "{metrics: [http.requests, memory, latency], drop: [k8s.pod.name], interval: 1m"

func TestO5AggregateAcrossARestart(t *testing.T) {
	t.Parallel()
	h := start(t, hotSince(epoch-hour), withConfigText(t, "projects: {shop/web: {aggregations: ["+fleetRule+"}]}}"))
	points := fleet(epoch, 6)
	late := slices.IndexFunc(points, func(p point) bool { return p.time == epoch+2*minute && p.name == "http.requests" })
	others := slices.Delete(slices.Clone(points), late, late+1)
	q := query{function: "increase", across: "sum", by: []string{"service.name"}, filters: []filter{named("http.requests"), {"service.name", "eq", "s0"}}, end: 360, step: 60}

	h.write(t, "shop/web", others[:len(others)/2]...)
	h.restart(t)
	h.write(t, "shop/web", others[len(others)/2:]...)
	require.Equal(t, []string{"http.requests{service.name=s0} 60:20 120:17.5 180:22.5 240:20 300:20 360:20"}, h.lines(t, "shop/web", q))
	h.write(t, "shop/web", points[late])
	results, source := h.queryWithSource(t, "shop/web", q)
	require.Equal(t, []string{"http.requests{service.name=s0} 60:20 120:20 180:20 240:20 300:20 360:20"}, linesOf(results))
	require.Equal(t, "hot", source)
	// Two services have one counter, one histogram, and five series for the gauge.
	require.EqualValues(t, 2*7, h.metric(t, "gaugehouse_hot_series"))

	q.by = []string{"k8s.pod.name"}
	results, source = h.queryWithSource(t, "shop/web", q)
	require.Equal(t, "lake", source)
	require.Equal(t, "http.requests{k8s.pod.name=p0} 60:10 120:10 180:10 240:10 300:10 360:10", linesOf(results)[0])
}

// TestPromQLOnAggregates takes a project with no rules as the oracle. Its series are regular, so that extrapolation adds nothing.
func TestPromQLOnAggregates(t *testing.T) {
	t.Parallel()
	const rules = "projects: {shop/all: {aggregations: [" + fleetRule + "}]}, shop/some: {aggregations: [" + fleetRule + `, match: ['k8s_pod_name=~"p[012]"']}]}`
	h := start(t, hotSince(epoch-hour), withConfigText(t, rules+"}"))
	points := fleet(epoch, 40)
	half := slices.IndexFunc(points, func(p point) bool { return p.time > epoch+20*minute })
	for _, project := range []string{"shop/plain", "shop/all", "shop/some", "shop/later"} {
		h.write(t, project, points[:half]...)
	}
	h.reconfigure(t, rules+", shop/later: {aggregations: ["+fleetRule+"}]}}")
	for _, project := range []string{"shop/plain", "shop/all", "shop/some", "shop/later"} {
		h.write(t, project, points[half:]...)
	}
	rawReads := func() float64 { return h.metric(t, `gaugehouse_promql_raw_queries_total`) }
	for expression, needsRaw := range map[string]bool{
		`sum by (service_name) (rate(http_requests_total[5m]))`:                                       false,
		`sum(increase({"http.requests"}[2m] offset 1m) * 2) / sum(rate(latency_count[2m15s]))`:        false,
		`sum without (k8s_pod_name) (rate(http_requests_total{job="s1"}[1m]))`:                        false,
		`histogram_quantile(0.5, sum by (le, "service.name") (rate(latency_bucket[5m])))`:             false,
		`sum(memory) + count(memory) + avg(memory)`:                                                   false,
		`max by (job) (max_over_time(memory[3m])) - min by (job) (min_over_time(memory[3m]))`:         false,
		`avg(avg_over_time(memory[2m]))`:                                                              false,
		`max_over_time(sum(rate(http_requests_total[2m]))[3m:1m])`:                                    false,
		fmt.Sprintf(`sum(rate(http_requests_total[5m] @ %d))`, (epoch+30*minute)/second):              false,
		`rate(http_requests_total{k8s_pod_name="p1"}[5m])`:                                            true,
		`sum by ("k8s.pod.name") (increase(latency_sum[5m]))`:                                         true,
		`topk(1, memory) or latency_bucket{le="1"}`:                                                   true,
		`sum(irate(http_requests_total[1m])) + sum(increase(http_requests_total[90s])) + max(memory)`: true,
		`absent(memory{k8s_pod_name="none"}) or sum(timestamp(memory))`:                               true,
	} {
		form := url.Values{"query": {expression}, "start": {unixSeconds(t, "600")}, "end": {unixSeconds(t, "2400")}, "step": {"1m"}}
		want := h.promValues(t, "shop/plain", form)
		require.NotEmpty(t, want, expression)
		for _, project := range []string{"shop/all", "shop/some", "shop/later"} {
			before := rawReads()
			assert.Empty(t, promDifference(want, h.promValues(t, project, form)), "%s: %s", project, expression)
			assert.True(t, project == "shop/later" || needsRaw == (rawReads() > before), "%s: %s", project, expression)
		}
	}
}

func TestDiscardedRawPoints(t *testing.T) {
	t.Parallel()
	h := start(t, hotSince(epoch), withConfigText(t, "limits: {active_series: 1, raw_series: 12}\nprojects: {shop/web: {aggregations: ["+fleetRule+", discard_raw: true}]}}"))
	from := time.Now().UnixNano()/hour*hour - hour
	seconds := (from - epoch) / second
	points := fleet(from, 2)
	h.write(t, "shop/web", points...)
	slices.Reverse(points)
	h.write(t, "shop/web", points...)
	h.operate(t, "lake")

	q := query{function: "increase", across: "sum", filters: []filter{named("http.requests")}, start: seconds, end: seconds + 120, step: 60}
	require.Equal(t, []string{fmt.Sprintf("http.requests %d:40 %d:40", seconds+60, seconds+120)}, h.lines(t, "shop/web", q))
	require.Equal(t, []string{`memory{job="s0", service_name="s0"} 216`, `memory{job="s1", service_name="s1"} 416`}, h.instant(t, "shop/web", fmt.Sprint(seconds+120), "memory"))
	q.across = ""
	require.Contains(t, h.ask(t, "shop/web", q.body()).body, "computed on the aggregate's own series")

	q.filters = append(q.filters, filter{"k8s.pod.name", "eq", "p1"})
	for _, reply := range []response{h.ask(t, "shop/web", q.body()), h.call(t, "shop/web", "query", url.Values{"query": {`memory{k8s_pod_name="p1"}`}})} {
		require.Equal(t, http.StatusUnprocessableEntity, reply.status, reply.body)
		require.Contains(t, reply.body, "has discard_raw")
	}

	requireRejected(t, h.export(t, "shop/web", otlpJSON(fleet(from-3*hour, 0)...)), "12", "takes none whose interval began over 3h")
	more := points[0]
	more.series = &series{kind: gauge, name: "memory", resource: []attribute{{"k8s.pod.name", "p9"}}}
	more.fields = nil
	requireRejected(t, h.export(t, "shop/web", otlpJSON(more, gaugeAt("other", seconds, 1))), "1", "raw_series of tenant shop is 12 series")
}

func TestOnlyTheRulesThatTakeASeriesDecideItsPath(t *testing.T) {
	t.Parallel()
	h := start(t, hotSince(epoch), withConfigText(t, `projects: {shop/web: {aggregations: [
 {metrics: memory, match: service.name=s0, keep: [], discard_raw: true}, {metrics: http.requests, drop: k8s.pod.name},
 {metrics: "http.*", keep: [], discard_raw: true}, {metrics: level, drop: k8s.pod.name}]}}`))
	from := time.Now().UnixNano()/hour*hour - hour
	seconds := (from - epoch) / second
	onResource, onPoint := gaugeAt("level", seconds+120, 3), gaugeAt("level", seconds+120, 4, attribute{"env", "a"})
	onResource.resource = []attribute{{"env", "a"}}
	h.write(t, "shop/web", append(fleet(from, 2), onResource, onPoint)...)
	for expression, want := range map[string]string{
		`sum(memory{service_name="s1", k8s_pod_name="p1"})`:                  "{} 108",
		`sum(http_requests_total{k8s_pod_name="p0"})`:                        "{} 50020",
		`max(max_over_time(level[1m])) * 10 + min(min_over_time(level[1m]))`: "{} 43",
	} {
		assert.Equal(t, []string{want}, h.instant(t, "shop/web", fmt.Sprint(seconds+120), expression), expression)
	}
	reply := h.call(t, "shop/web", "query", url.Values{"query": {`sum(rate(memory[5m]))`}})
	require.Equal(t, http.StatusUnprocessableEntity, reply.status, reply.body)
}
