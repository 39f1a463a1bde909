package promeval_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/util/teststorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ClickHouse/ch-go/proto"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake/reach"
	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle/export"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promeval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/pushdown"
	"gitlab.com/gaugehouse/gaugehouse/schema"

	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

// rawSide is the matcher that a query gains when it needs raw points.
const rawSide = `,__gaugehouse_side__=~"raw"`

// lakeNode has a project's raw points in staging and in a lake.
type lakeNode struct {
	*node
	lake       *lake.Lake
	exporter   *export.Job
	translator *pushdown.Translator
	registry   *prometheus.Registry
	engine     *promeval.Engine
}

func startLakeNode(t *testing.T) *lakeNode {
	dir := t.TempDir()
	n := &lakeNode{
		node: startNode(t, newDatabase(t), time.Hour), lake: lake.New(lake.Config{Store: lake.Folder(dir), Root: dir}),
		registry: prometheus.NewRegistry(), engine: promeval.NewEngine(productOptions()),
	}
	gateway, logger := reach.NewGateway(n.lake.Store), slog.New(slog.NewTextHandler(t.Output(), nil))
	t.Cleanup(func() { require.NoError(t, gateway.Close()) })
	n.translator = pushdown.New(pushdown.Config{Way: reach.Way{Lake: n.lake, Gateway: gateway}, Mode: pushdown.Always, Logger: logger, Registerer: n.registry})
	n.translator.BatchSeriesHours = 12
	n.exporter = export.New(export.Config{
		Lake: n.lake, ClickHouse: n.db, Ingester: n.Service, Upkeep: lifecycle.NewUpkeep(), Logger: logger,
		CheckDeletes: func(schema.Project, schema.UnixMilli, schema.UnixMilli) error { return nil },
		Horizons:     func(p schema.Project, _ time.Time) schema.Horizons { return n.cold(p).Horizons(p) },
	})
	return n
}

// spread gives the first points no rule, sends some of the rest twice, and leaves the last in staging.
func spread[P any](t *testing.T, n *lakeNode, d dice, points []P, write func(schema.Project, []P)) {
	for range len(points) / 20 {
		i, j := d.IntN(len(points)), d.IntN(len(points))
		points[i], points[j] = points[j], points[i]
	}
	const parts = 5
	for part := range parts {
		first, end := part*len(points)/parts, (part+1)*len(points)/parts
		if part == 0 {
			write(project, points[:end])
			continue
		}
		write(project.At(schema.Raw), points[first-len(points)/20:end])
		if require.NoError(t, n.Flush(t.Context())); part < parts-1 {
			require.NoError(t, n.exporter.Export(t.Context()))
		}
	}
	files, err := n.lake.Files(t.Context(), project, 0, schema.QueryLimit)
	require.NoError(t, err)
	require.Greater(t, len(files), 2)
}

func (n *lakeNode) store(to *pushdown.Translator) *promstore.Store {
	store := n.cold(project)
	store.Archive.Lake, store.Pushdown = n.lake, to
	return store
}

// pushdowns returns how many were answered and abandoned.
func (n *lakeNode) pushdowns(t *testing.T) (answered, abandoned float64) {
	families, err := n.registry.Gather()
	require.NoError(t, err)
	counters := families[0].GetMetric()
	return counters[1].GetCounter().GetValue(), counters[0].GetCounter().GetValue()
}

var pushedFunctions = []string{
	"", "rate", "increase", "delta", "irate", "idelta",
	"last_over_time", "count_over_time", "present_over_time", "sum_over_time", "avg_over_time", "min_over_time", "max_over_time",
}

// pushable returns a query of raw points.
func (g grammar) pushable(function, name string) promeval.Query {
	q := g.query()
	q.Text = strings.TrimSuffix(g.plainSelector(name), "}") + rawSide + "}"
	offset := pick(g.dice, "", "", "", " offset 90s", " offset -1m")
	if q.Text += offset; function != "" {
		q.Text = fmt.Sprintf("%s(%s[%s]%s)", function, strings.TrimSuffix(q.Text, offset), pick(g.dice, "15s", "30s", "1m", "100500ms", "5m", "5m", "20m"), offset)
	}
	if !g.oneIn(3) {
		grouping := pick(g.dice, "", "by (a)", "by (job, b)", "by (__name__)", "without (i)", "without (i, a, instance)")
		q.Text = fmt.Sprintf("%s %s (%s)", pick(g.dice, "sum", "sum", "avg", "min", "max", "count", "group"), grouping, q.Text)
	}
	return q
}

// check holds both paths to a reference, and reports whether SQL gave an answer with values.
func (n *lakeNode) check(t *testing.T, q promeval.Query, reference func(promeval.Query) (promeval.Result, error)) (proves bool) {
	want := answerOf(reference(q))
	answered, abandoned := n.pushdowns(t)
	for path, to := range map[string]*pushdown.Translator{"in Go": nil, "in SQL": n.translator} {
		if difference := want.difference(answerOf(n.engine.Run(t.Context(), n.store(to), q))); difference != "" {
			t.Errorf("seed %d, %s: %s\nfrom %v to %v by %v, looking back %v: %s", *seed, path, q.Text,
				q.Start.Sub(origin), q.End.Sub(origin), q.Step, q.Lookback, difference)
		}
	}
	nowAnswered, nowAbandoned := n.pushdowns(t)
	return nowAnswered > answered && nowAbandoned == abandoned && len(want.numbers) > 0
}

// compare tries each function on each name until SQL has answered it with values.
func (n *lakeNode) compare(t *testing.T, g grammar, functions, names []string, reference func(promeval.Query) (promeval.Result, error)) {
	for _, function := range functions {
		for _, name := range names {
			for tries := 1; !n.check(t, g.pushable(function, name), reference); tries++ {
				require.Less(t, tries, 20, "%s of %s is not pushed down", function, name)
			}
		}
	}
}

func prometheusOn(t *testing.T, samples []sample) func(promeval.Query) (promeval.Result, error) {
	tsdb, engine := teststorage.New(t), promql.NewEngine(productOptions())
	appendAll(t, tsdb, samples)
	return func(q promeval.Query) (promeval.Result, error) {
		q.Text = strings.ReplaceAll(q.Text, rawSide, "")
		return askPrometheus(t, engine, tsdb, q)
	}
}

func TestTheLakeAgainstPrometheus(t *testing.T) {
	t.Parallel()
	d, n := dice{rand.New(rand.NewPCG(*seed, 3))}, startLakeNode(t)
	samples := d.samples(4, 4, 15*time.Second)
	reference := prometheusOn(t, samples)
	slices.SortStableFunc(samples, func(a, b sample) int { return a.time.Compare(b.time) })
	spread(t, n, d, samples, func(to schema.Project, part []sample) { appendAll(t, n.Appendable(to), part) })
	g := grammar{d, sampleVocabulary}
	n.compare(t, g, pushedFunctions, []string{"requests_total", "odd"}, reference)
	n.compare(t, g, []string{"", "last_over_time", "rate"}, []string{"level"}, reference)
	n.compare(t, g, []string{""}, []string{`__name__=~"level|requests_total"`}, reference)
	_, abandoned := n.pushdowns(t)
	assert.Zero(t, abandoned)

	// What is around a translated part, and what has no translation.
	for text, isPushed := range map[string]bool{
		`sum by (a) (2 * rate(requests_total{a="1"RAW}[5m])) / on (a) sum by (a) (level{a!=""RAW})`: true,
		`max_over_time(sum(rate(requests_total{a="1"RAW}[1m]))[10m:1m])`:                            true,
		`max(rate({__name__=~"level|requests_total"RAW}[5m]))`:                                      false,
		`increase(requests_total{i="3"RAW}[30d])`:                                                   true,
		`max(max_over_time(odd{i=~"0|4"RAW}[2h]))`:                                                  true,
		`sum(changes(level{a="1"RAW}[5m]))`:                                                         false,
		`sum(rate(size{a!="9"RAW}[5m]))`:                                                            false,
	} {
		q := promeval.Query{Text: strings.ReplaceAll(text, "RAW", rawSide), Start: origin, End: origin.Add(length), Step: 4 * time.Minute}
		assert.Equal(t, isPushed, n.check(t, q, reference), text)
	}
}

// TestTheLakeAgainstTheEngine has what Prometheus's storage cannot hold: deltas, and several points in a millisecond.
func TestTheLakeAgainstTheEngine(t *testing.T) {
	t.Parallel()
	d, n := dice{rand.New(rand.NewPCG(*seed, 4))}, startLakeNode(t)
	var points [][]byte
	times := d.times(30 * time.Second)
	for i := range 6 {
		for _, name := range []string{"requests", "jobs.done"} {
			for second := range 1 + i%2 {
				w := &writer{
					dice: d, resource: map[string]any{"service.name": fmt.Sprint("j", i%2)}, attributes: map[string]any{"a": i % 3, "i": i},
					name: name, isDelta: name == "jobs.done", start: times[0].Add(-time.Duration(1+second) * time.Second),
				}
				shift := time.Duration(second) * pick(d, 0, time.Microsecond)
				for _, at := range times {
					points = append(points, w.next(at.Add(shift)))
				}
			}
		}
	}
	d.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	spread(t, n, d, points, func(to schema.Project, part [][]byte) {
		outcome, err := n.Write(t.Context(), to, slices.Concat(part...))
		require.NoError(t, err)
		require.Zero(t, outcome.Rejected, outcome.Reason)
	})
	n.compare(t, grammar{d, otlpVocabulary}, []string{"", "rate", "increase", "irate", "sum_over_time", "count_over_time"}, []string{"requests_total", "jobs_done_total"},
		func(q promeval.Query) (promeval.Result, error) {
			q.EngineOnly = true
			return n.engine.Run(t.Context(), n.store(nil), q)
		})
	_, abandoned := n.pushdowns(t)
	assert.Zero(t, abandoned)
}

func TestSQLIsAbandonedWhereItCouldDiffer(t *testing.T) {
	t.Parallel()
	n := startLakeNode(t)
	var samples []sample
	for name, values := range map[string][]float64{
		"fell_total": {math.Inf(1), 100, 105, 102, 103, 104, 105, 106}, "jumps_total": {1e20, 100, 105, 102},
		"cancels": {1e100, 1, -1e100}, "overflows": {math.MaxFloat64, math.MaxFloat64},
	} {
		for i, v := range values {
			samples = append(samples, sample{labels.FromStrings("__name__", name), origin.Add(time.Duration(i) * 10 * time.Second), v, nil},
				sample{labels.FromStrings("__name__", name+"_each", "i", fmt.Sprint(i)), origin, v, nil})
		}
	}
	reference := prometheusOn(t, samples)
	appendAll(t, n.Appendable(project.At(schema.Raw)), samples)
	ask := func(text string) promeval.Query {
		return promeval.Query{Text: strings.ReplaceAll(text, "{}", "{"+rawSide[1:]+"}"), Start: origin, End: origin.Add(80 * time.Second), Step: 10 * time.Second}
	}

	// The points move to the lake after its files were listed.
	store := n.store(n.translator)
	store.ClickHouse = beforeSQL{n.db, func(ctx context.Context) { assert.NoError(t, n.exporter.Export(ctx)) }}
	assert.Empty(t, answerOf(reference(ask("fell_total"))).difference(answerOf(n.engine.Run(t.Context(), store, ask("fell_total{}")))))

	plain := func(q promeval.Query) (promeval.Result, error) {
		q.Text = strings.ReplaceAll(q.Text, rawSide[1:], "")
		return reference(q)
	}
	assert.True(t, n.check(t, ask("increase(fell_total{}[40s])"), plain), "a large value spoils no later window")
	doubtful := []string{"rate(jumps_total{}[1m])", "sum_over_time(cancels{}[1m])", "avg_over_time(overflows{}[1m])", "sum(cancels_each{})", "avg(overflows_each{})"}
	for _, text := range doubtful {
		assert.False(t, n.check(t, ask(text), plain), text)
	}
	_, abandoned := n.pushdowns(t)
	assert.EqualValues(t, 1+len(doubtful), abandoned)

	// A caller who has left is not served in Go either.
	ctx, leave := context.WithCancel(t.Context())
	store = n.store(n.translator)
	store.ClickHouse = beforeSQL{n.db, func(context.Context) { leave() }}
	_, err := n.engine.Run(ctx, store, ask("fell_total{}"))
	require.ErrorIs(t, err, context.Canceled)

	// An external ClickHouse reads a bucket by itself.
	bucket := httptest.NewServer(http.StripPrefix("/bucket", http.FileServer(http.Dir(n.lake.Root))))
	defer bucket.Close()
	n.translator.Way = reach.Way{Lake: n.lake, Bucket: bucket.URL + "/bucket"}
	assert.True(t, n.check(t, ask("fell_total{}"), plain))
}

// beforeSQL does something before each statement that was pushed down.
type beforeSQL struct {
	storage.Runner
	do func(context.Context)
}

func (b beforeSQL) Run(ctx context.Context, s storage.Statement, columns proto.Results, onBlock func(int) error) error {
	if strings.Contains(s.SQL, "arrayReduceInRanges") {
		b.do(ctx)
	}
	return b.Runner.Run(ctx, s, columns, onBlock)
}
