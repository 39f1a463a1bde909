// Package execute answers a JSON query, from the hot store if that holds all
// that it needs, and otherwise by running its plan on ClickHouse.
package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
)

// Limits on one request. Past them it fails: a result is never cut.
const (
	// MaxSeries applies to each selection.
	MaxSeries = 2_000_000
	// MaxCells bounds results times steps, which is what the request holds in memory.
	MaxCells = 20_000_000
)

var (
	// ErrTooLarge marks a request that is past a limit.
	ErrTooLarge = errors.New("the query is too large")
	// ErrIncomplete marks a query that needs points which ClickHouse lacks.
	ErrIncomplete = errors.New("the answer would be wrong")
)

// Stats counts what a request has read.
type Stats struct {
	Series, Points int64
	// Cold says that some of it came from ClickHouse.
	Cold  bool
	cells int
}

// execution is one query on its way.
type execution struct {
	*plan.Planner
	source *Source
	db     storage.Runner
	isCold bool
	stats  Stats
	series []*plan.Series
	groups []*group

	groupNumbers map[string]uint32
	groupKey     []byte
}

// Run returns a query's results, ordered by name and attributes. It adds to
// stats, which the queries of one request share.
func Run(ctx context.Context, source *Source, planner *plan.Planner, stats *Stats) ([]Result, error) {
	if grid := planner.Query.Grid; grid.Windows == 0 || grid.To() < planner.Horizon {
		return nil, nil
	}
	begin := func() *execution {
		return &execution{Planner: planner, source: source, db: source.ClickHouse, stats: *stats, groupNumbers: map[string]uint32{}}
	}
	e := begin()
	err := e.fromHot(ctx)
	if errors.Is(err, errNotHot) || errors.Is(err, hot.ErrMoved) {
		e = begin()
		e.isCold, e.stats.Cold = true, true
		err = e.fromClickHouse(ctx)
	}
	if err != nil {
		return nil, err
	}
	results := e.results()
	*stats = e.stats
	stats.Series += int64(len(e.series))
	return results, nil
}

func (e *execution) fromClickHouse(ctx context.Context) error {
	if err := e.source.Sync(ctx, e.Project, e.Query.Grid.To()); err != nil {
		return err
	}
	metrics, err := e.findMetrics(ctx)
	if err == nil && len(metrics) > 0 {
		err = e.selectSeries(ctx, metrics)
	}
	// The patterns were parsed, but ClickHouse allows them less memory than Go does.
	if ch.IsErr(err, proto.ErrCannotCompileRegexp) {
		return fmt.Errorf("%w: a filter's regular expression is too big for ClickHouse; use smaller repeat counts", ErrTooLarge)
	} else if err = cmp.Or(err, e.checkWhole(metrics)); err != nil {
		return err
	}
	if err = e.evaluate(ctx); err == nil && e.widen() {
		err = e.evaluate(ctx)
	}
	return err
}

func hasIncrements(metrics []*plan.Metric) bool {
	return slices.ContainsFunc(metrics, func(m *plan.Metric) bool { return m.Reading.Increments })
}

func (e *execution) checkWhole(metrics []*plan.Metric) error {
	from := e.Query.Grid.From()
	if hasIncrements(metrics) {
		from = e.Horizon - 1 // A predecessor may be of any time.
	}
	return e.source.CheckWhole(e.Project, from, e.Query.Grid.To())
}

// evaluate fills the groups afresh.
func (e *execution) evaluate(ctx context.Context) error {
	for _, g := range e.groups {
		g.clear()
	}
	open, err := e.fold(ctx, e.series, nil)
	if err != nil || len(open) == 0 {
		return err
	}
	return e.lookBack(ctx, open)
}

// widen reports whether integers added up to more than a float64 holds exactly,
// and if so has their metrics computed in integers.
func (e *execution) widen() (widened bool) {
	for _, g := range e.groups {
		if g.rounded && g.isIntegers() {
			g.metric.Exact, widened = true, true
		}
	}
	return widened
}

// AtOnce is how many statements of one query may run together.
func AtOnce() int { return min(eval.Workers, 8) }
