package promeval_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/teststorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/promeval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var seed = flag.Uint64("seed", 1, "decides the data and the queries of the differential tests")

var project = schema.Project{Tenant: "shop", Name: "web"}

// sizes has few series for many queries, and then enough to fill several batches on each worker.
var sizes = map[string]struct {
	targets, each int
	every         time.Duration
	// Of the queries, which all run on the hot store, the first also run on ClickHouse.
	queries, cold int
}{
	"few series":  {4, 4, 15 * time.Second, 1500, 100},
	"many series": {30, 20, 150 * time.Second, 150, 25},
}

func TestSamplesAgainstPrometheus(t *testing.T) {
	for name, size := range sizes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, tsdb, engine := dice{rand.New(rand.NewPCG(*seed, 1))}, teststorage.New(t), promql.NewEngine(productOptions())
			samples := d.samples(size.targets, size.each, size.every)
			appendAll(t, tsdb, samples)
			slices.SortStableFunc(samples, func(a, b sample) int { return a.time.Compare(b.time) })
			c := newCluster(t, d, samples, func(n *node, part []sample) { appendAll(t, n.Appendable(project), part) })
			c.compare(t, grammar{d, sampleVocabulary}, size.queries, size.cold, func(q promeval.Query, _ bool) (promeval.Result, error) {
				return askPrometheus(t, engine, tsdb, q)
			})
			c.compareLookUps(t, grammar{d, sampleVocabulary})
		})
	}
}

func askPrometheus(t *testing.T, engine *promql.Engine, tsdb *teststorage.TestStorage, q promeval.Query) (promeval.Result, error) {
	options := promql.NewPrometheusQueryOpts(false, q.Lookback, nil)
	prepared, err := engine.NewInstantQuery(t.Context(), tsdb, options, q.Text, q.Start)
	if q.Step != 0 {
		prepared, err = engine.NewRangeQuery(t.Context(), tsdb, options, q.Text, q.Start, q.End, q.Step)
	}
	if err != nil {
		return promeval.Result{}, err
	}
	result := prepared.Exec(t.Context())
	return promeval.Result{Value: result.Value, Annotations: result.Warnings}, result.Err
}

func TestOTLPAgainstTheEngine(t *testing.T) {
	for name, size := range sizes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(*seed, 2))}
			c := newCluster(t, d, d.otlpPoints(size.targets, size.each, size.every), func(n *node, part [][]byte) {
				outcome, err := n.Write(t.Context(), project, slices.Concat(part...))
				require.NoError(t, err)
				require.Zero(t, outcome.Rejected, outcome.Reason)
			})
			c.compare(t, grammar{d, otlpVocabulary}, size.queries, size.cold, func(q promeval.Query, cold bool) (promeval.Result, error) {
				if q.EngineOnly = true; cold {
					return c.engine.Run(t.Context(), c.live.cold(project), q)
				}
				return c.engine.Run(t.Context(), c.live.hot(project), q)
			})
			c.compareLookUps(t, grammar{d, otlpVocabulary})
		})
	}
}

// cluster has the same points in several nodes, which share a database.
type cluster struct {
	engine *promeval.Engine
	// The window of short begins among the points. refilled began once they were all flushed.
	live, short, refilled *node
}

// newCluster writes most points in their order, and some early or late.
func newCluster[P any](t *testing.T, d dice, points []P, write func(*node, []P)) *cluster {
	db := newDatabase(t)
	c := &cluster{engine: promeval.NewEngine(productOptions()), live: startNode(t, db, retention), short: startNode(t, db, time.Since(origin.Add(length/2)))}
	for range len(points) / 20 {
		i, j := d.IntN(len(points)), d.IntN(len(points))
		points[i], points[j] = points[j], points[i]
	}
	for part := range slices.Chunk(points, len(points)/5) {
		write(c.live, part)
		write(c.short, part)
		require.NoError(t, c.live.Flush(t.Context()))
	}
	c.refilled = startNode(t, db, retention)
	return c
}

func (c *cluster) tiers(cold bool) map[string]tier {
	if cold {
		return map[string]tier{"hot": c.live.hot, "refilled": c.refilled.hot, "cold": c.live.cold, "spanning": c.short.both}
	}
	return map[string]tier{"hot": c.live.hot}
}

func (c *cluster) compare(t *testing.T, g grammar, queries, cold int, reference func(q promeval.Query, cold bool) (promeval.Result, error)) {
	answered := map[promeval.Share]int{}
	for i := range queries {
		q := g.query()
		want := answerOf(reference(q, i < cold))
		for name, from := range c.tiers(i < cold) {
			result, err := c.engine.Run(t.Context(), from(project), q)
			got := answerOf(result, err)
			difference := want.difference(got)
			if isOrdered := q.Step != 0 || strings.HasPrefix(q.Text, "sort"); difference == "" && isOrdered && !slices.Equal(want.series, got.series) {
				difference = "the series are in another order"
			}
			if difference != "" {
				t.Errorf("seed %d, %s: %s\nfrom %v to %v by %v, looking back %v: %s", *seed, name, q.Text,
					q.Start.Sub(origin), q.End.Sub(origin), q.Step, q.Lookback, difference)
				break
			}
			if name == "hot" && len(want.numbers) > 0 {
				answered[result.Share]++
			}
		}
	}
	t.Logf("of %d queries, these had data: %v", queries, answered)
	assert.Greater(t, answered[promeval.Whole], queries/4, "too few queries prove anything of our evaluator")
	assert.Greater(t, answered[promeval.Part]+answered[promeval.Nothing], queries/50, "too few queries prove anything of the engine's part")
}

// compareLookUps asks for all time, since the tiers round a range differently.
func (c *cluster) compareLookUps(t *testing.T, g grammar) {
	for i := range 12 {
		var matchers []*labels.Matcher
		names := []string{"__name__", "a", "job", "le", "quantile", "x_y", "k8s_pod", "k8s.pod"}
		if i > 0 {
			var err error
			matchers, err = parser.NewParser(parser.Options{}).ParseMetricSelector(g.plainSelector(pick(g.dice, slices.Concat(g.floats, g.buckets, g.natives)...)))
			require.NoError(t, err)
			names = []string{pick(g.dice, names...)}
		}
		lookUp := func(from tier) map[string][]string {
			r, err := from(project).Range(0, math.MaxInt64)
			require.NoError(t, err)
			found := map[string][]string{}
			found["names"], _, err = r.LabelNames(t.Context(), nil, matchers...)
			require.NoError(t, err)
			for _, name := range names {
				values, _, err := r.LabelValues(t.Context(), name, nil, matchers...)
				require.NoError(t, err)
				found[name] = append([]string{}, values...)
			}
			all, err := promstore.Series(t.Context(), r, matchers, func(_ int, set labels.Labels) labels.Labels { return set })
			require.NoError(t, err)
			for _, set := range all {
				found["series"] = append(found["series"], set.String())
			}
			slices.Sort(found["series"])
			found["series"] = slices.Compact(found["series"])
			return found
		}
		want := lookUp(c.live.cold)
		require.True(t, i > 0 || len(want["series"]) > 0)
		for name, from := range map[string]tier{"hot": c.live.hot, "refilled": c.refilled.hot, "spanning": c.short.both} {
			assert.Equal(t, want, lookUp(from), "seed %d, %s: %v", *seed, name, matchers)
		}
	}
}
