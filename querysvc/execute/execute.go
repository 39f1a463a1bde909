// Package execute runs a query's plan on ClickHouse and folds the answers into results.
package execute

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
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

// Ledger knows of acknowledged points that ClickHouse lacks.
type Ledger interface {
	// CheckWhole fails if there are any in (from, to].
	CheckWhole(project schema.Project, from, to schema.UnixMilli) error
}

// Runner is ClickHouse as queries need it.
type Runner interface {
	Run(ctx context.Context, s storage.Statement, columns proto.Results, onBlock func(rows int) error) error
}

// Stats counts what a request has read.
type Stats struct {
	Series, Points int64
	cells          int
}

// execution is one query on its way.
type execution struct {
	*plan.Planner
	db     Runner
	stats  *Stats
	series []*plan.Series
	groups []*group

	groupNumbers map[string]uint32
	groupKey     []byte
}

// Run returns a query's results, ordered by name and attributes. It adds to
// stats, which the queries of one request share.
func Run(ctx context.Context, db Runner, ledger Ledger, planner *plan.Planner, stats *Stats) ([]Result, error) {
	if grid := planner.Query.Grid; grid.Windows == 0 || grid.To() < planner.Horizon {
		return nil, nil
	}
	e := &execution{Planner: planner, db: db, stats: stats, groupNumbers: map[string]uint32{}}
	metrics, err := e.findMetrics(ctx)
	if err == nil && len(metrics) > 0 {
		err = e.selectSeries(ctx, metrics)
	}
	// The patterns were parsed, but ClickHouse allows them less memory than Go does.
	if ch.IsErr(err, proto.ErrCannotCompileRegexp) {
		return nil, fmt.Errorf("%w: a filter's regular expression is too big for ClickHouse; use smaller repeat counts", ErrTooLarge)
	} else if err != nil {
		return nil, err
	}
	from := e.Query.Grid.From()
	if slices.ContainsFunc(metrics, func(m *plan.Metric) bool { return m.Reading.Increments }) {
		from = e.Horizon - 1 // A predecessor may be of any time.
	}
	if err := ledger.CheckWhole(e.Project, from, e.Query.Grid.To()); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	if err = e.evaluate(ctx); err == nil && e.widen() {
		err = e.evaluate(ctx)
	}
	if err != nil {
		return nil, err
	}
	stats.Series += int64(len(e.series))
	return e.results(), nil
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
func AtOnce() int { return min(runtime.GOMAXPROCS(0), 8) }
