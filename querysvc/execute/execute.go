// Package execute runs a query's plan on ClickHouse and folds the answers into results.
package execute

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
)

// Limits on one request. Past them it fails: a result is never cut.
const (
	maxSeries = 2_000_000
	// maxCells bounds results times steps, which is what the request holds in memory.
	maxCells = 20_000_000
)

// ErrTooLarge marks a request that is past a limit.
var ErrTooLarge = errors.New("the query is too large")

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
func Run(ctx context.Context, db Runner, planner *plan.Planner, stats *Stats) ([]Result, error) {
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
	open, err := e.fold(ctx, e.series, nil)
	if err == nil && len(open) > 0 {
		err = e.lookBack(ctx, open)
	}
	if err != nil {
		return nil, err
	}
	stats.Series += int64(len(e.series))
	return e.results(), nil
}

// atOnce is how many statements of one query may run together.
func atOnce() int { return min(runtime.GOMAXPROCS(0), 8) }

func columns(each ...proto.ColResult) (results proto.Results) {
	for _, column := range each {
		results = append(results, proto.ResultColumn{Data: column})
	}
	return results
}
