// Package pushdown translates PromQL over raw points to SQL, which ClickHouse runs on the lake's files together with
// staging and any plain points. The caller selects and labels the series. ClickHouse returns their values at each step, or their groups'.
package pushdown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake/reach"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Mode says which of the queries that can be translated are.
type Mode string

// The modes. The empty one is Auto.
const (
	Auto   Mode = "auto"
	Always Mode = "always"
	Never  Mode = "never"
)

// ErrAbandoned leaves a query to be computed anew in Go.
var ErrAbandoned = errors.New("the SQL over the lake was abandoned")

const (
	// maxWindows keeps a series' arrays small.
	maxWindows = 1 << 16
	// restAfterFailure spares queries the wait for a ClickHouse that cannot read the lake.
	restAfterFailure = time.Minute
)

// Config is what a Translator runs with.
type Config struct {
	Way        reach.Way
	Mode       Mode
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Translator is shared by all requests. A nil one takes no query.
type Translator struct {
	Config
	answered, abandoned prometheus.Counter
	// restsUntil is in Unix nanoseconds.
	restsUntil atomic.Int64
	// BatchSeriesHours is the most that one statement reads.
	BatchSeriesHours int
}

// New returns a translator.
func New(cfg Config) *Translator {
	results := promauto.With(cfg.Registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "gaugehouse_promql_pushdowns_total", Help: "Selectors of raw points that were run as SQL, by whether that answered them or Go then had to.",
	}, []string{"result"})
	return &Translator{Config: cfg, answered: results.WithLabelValues("answered"), abandoned: results.WithLabelValues("abandoned"), BatchSeriesHours: 16 << 10}
}

// Query is a function of some gauges and sums, each of which has labels of its own.
type Query struct {
	// Scan has the staged side, and the time within the windows that retention keeps.
	plan.Scan
	Series    []schema.SeriesID
	HasDeltas bool
	// Function is a range function's name, or Selector.
	Function string
	Windows  eval.Grid
}

// Knows reports whether a function may be taken, which is worth asking before a query is put together.
func (t *Translator) Knows(function string) bool {
	_, known := functions[function]
	return known && t != nil && t.Mode != Never && t.Way.Exists() && time.Now().UnixNano() >= t.restsUntil.Load()
}

// KnowsAggregation reports whether Job.Reduce takes one, by its name in PromQL.
func KnowsAggregation(name string) bool {
	_, known := aggregations[name]
	return known
}

// Takes reports whether a query of a function that it knows is run as SQL.
func (t *Translator) Takes(ctx context.Context, q Query) (bool, error) {
	if can := len(q.Series) > 0 && q.From <= q.To && q.Windows.Windows <= maxWindows; !can || t.Mode == Always {
		return can, nil
	}
	files, err := t.Way.Lake.Files(ctx, q.Project, q.From, q.To)
	// An external ClickHouse may have no credentials for the bucket.
	return t.Way.Gateway != nil && isCheap(q, files), err
}

// isCheap reports whether SQL is not clearly slower than Go. It costs about 0.1 s more for each statement, and three times as
// much for each point that it takes, but less for each point of a file that it passes over. docs/sql.md has the figures.
func isCheap(q Query, files []lake.File) bool {
	const (
		smallSeriesHours, fewFiles = 256, 16
		shortHours, smallShare     = 0.25, 0.25
	)
	metric := q.Series[0].Metric
	if slices.ContainsFunc(q.Series, func(id schema.SeriesID) bool { return id.Metric != metric }) {
		return false
	}
	var count int
	var rows, wanted float64
	for _, f := range files {
		if f.MayHave(metric) {
			share := float64(min(f.To, q.To)-max(f.From, q.From)+1) / float64(f.To-f.From+1)
			count, rows, wanted = count+1, rows+float64(f.Rows), wanted+share*float64(f.Rows)
		}
	}
	return count <= fewFiles && float64(len(q.Series))*q.hours() <= smallSeriesHours || count > 0 && q.hours() <= shortHours && wanted <= smallShare*rows
}

func (q Query) hours() float64 { return float64(q.To-q.From+1) / schema.MillisPerHour }

// batches returns the places of the series that go in each statement, which may take some of ClickHouse's memory.
func (t *Translator) batches(q *Query, bytes int64) (all [][]int) {
	// An hour has 240 points at 15 s, each of which takes about 60 bytes. The rest is room for denser series.
	const mostCells, seriesHourBytes = 2 << 20, 32 << 10
	places := make([]int, len(q.Series))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int { return q.Series[a].Compare(q.Series[b]) })
	most := max(min(int(float64(min(int64(t.BatchSeriesHours), bytes/seriesHourBytes))/max(q.hours(), 0.125)), mostCells/q.Windows.Windows), 1)
	for len(places) > 0 {
		ofMetric := slices.IndexFunc(places, func(place int) bool { return q.Series[place].Metric != q.Series[places[0]].Metric })
		if ofMetric < 0 {
			ofMetric = len(places)
		}
		count := (ofMetric + most - 1) / most
		all, places = slices.AppendSeq(all, slices.Chunk(places[:ofMetric], (ofMetric+count-1)/count)), places[ofMetric:]
	}
	return all
}

// abandon takes why SQL gave no answer. That the caller left is no reason to begin anew.
func (t *Translator) abandon(ctx context.Context, cause error) error {
	return cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %w", ErrAbandoned, cause))
}
