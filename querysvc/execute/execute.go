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
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// maxResources bounds those that are read from ClickHouse only to choose series by.
const maxResources = 2_000_000

var (
	// ErrTooLarge marks a request that is past a fixed limit. It fails: a result is never cut.
	ErrTooLarge = errors.New("the query is too large")
	// ErrIncomplete marks a query that needs points which ClickHouse lacks.
	ErrIncomplete = errors.New("the answer would be wrong")
)

// Runner runs the queries of one request, and gathers what its reply says of them.
type Runner struct {
	Source
	Request *search.Context

	Stats Stats
	Warnings
	// Plans is filled if the request asks to explain.
	Plans []*Explanation
}

// Stats counts what a request has read.
type Stats struct {
	Series, Points int64
	// Cold says that some of it came from ClickHouse, and Lake that some is raw points of aggregated metrics.
	Cold, Lake bool
}

// Warnings are those of one reply.
type Warnings []string

// Warn adds one, once and unless there are very many.
func (w *Warnings) Warn(format string, arguments ...any) {
	const most = 20
	if warning := fmt.Sprintf(format, arguments...); len(*w) < most && !slices.Contains(*w, warning) {
		*w = append(*w, warning)
	}
}

// execution is one query on its way through one project.
type execution struct {
	*plan.Planner
	source   *Source
	db       storage.Runner
	isCold   bool
	metrics  []*plan.Metric
	warnings []string
	series   []*plan.Series
	groups   []*group
	// newer is nil, or else the end of the time, which is then not read from ClickHouse.
	newer *hot.View
	// selected has the same series as the hot store knows them.
	selected []*index.Series

	// readings has one for each way in which rows are read into Go.
	readings map[readingKey]*archive.Reading

	resumed resumed
	// mayTakeRaw says that the raw points could answer in its place.
	mayTakeRaw bool

	groupNumbers map[string]uint32
	groupKey     []byte
	// These are what it has counted on the request's turn.
	countedSeries, countedGroups int
}

// Run returns a query's results, ordered by name and attributes.
func (r *Runner) Run(ctx context.Context, q *search.Query) ([]Result, error) {
	if q.Grid.Windows == 0 {
		return nil, nil
	}
	if a := r.ask(q); a != nil {
		return r.runAggregated(ctx, q, a)
	}
	return r.across(ctx, q, func(project schema.Project, own *search.Query) ([]*group, error) {
		return r.groupsIn(ctx, project, own, false)
	})
}

// groupsIn runs a query on one side of a project.
func (r *Runner) groupsIn(ctx context.Context, project schema.Project, q *search.Query, mayTakeRaw bool) ([]*group, error) {
	planner := plan.New(project, q, r.Horizons(project)).After(r.Deleted)
	if project.Side() == schema.Main && r.Aggregates.Book(project) != nil {
		planner.Cuts = func(id schema.MetricID) []schema.UnixMilli { return r.Aggregates.Metric(project, id).Ends() }
	}
	begin := func() *execution {
		return &execution{Planner: planner, source: &r.Source, db: r.ClickHouse, mayTakeRaw: mayTakeRaw, groupNumbers: map[string]uint32{}}
	}
	e, explained, mark := begin(), r.explain(planner), r.Turn.Mark()
	err := e.fromHot(ctx)
	// The hot store first has the newest time, if it can, and then none.
	for _, usesHot := range [...]bool{true, false} {
		if errors.Is(err, errNotHot) || errors.Is(err, hot.ErrMoved) {
			r.Turn.Rewind(mark)
			e = begin()
			if e.isCold, r.Stats.Cold = true, true; usesHot {
				e.newer = e.newestTime()
			}
			if explained != nil {
				explained.Reason, e.db = err.Error(), recorder{r.ClickHouse, explained}
			}
			err = e.fromClickHouse(ctx)
		}
	}
	if err == nil {
		err = e.checkResumed(ctx)
	}
	if err != nil {
		return nil, err
	}
	e.noteUse()
	for _, warning := range e.warnings {
		r.Warn("%s", warning)
	}
	if r.Stats.Series += int64(len(e.series)); explained != nil {
		explained.describe(e)
	}
	return e.groups, nil
}

func (e *execution) fromClickHouse(ctx context.Context) error {
	through := e.coldThrough()
	if e.Query.Exemplars > 0 {
		through = schema.QueryLimit // The buffer knows an entry only by the times of its points.
	}
	if err := e.source.Sync(ctx, e.Project, through); err != nil {
		return err
	}
	err := explainRegexp(e.selectCold(ctx))
	if err = cmp.Or(err, e.checkWhole()); err != nil {
		return err
	}
	if err = e.chooseReadings(ctx); err != nil {
		return err
	}
	if err = e.evaluate(ctx); err == nil && e.widen() {
		err = e.evaluate(ctx)
	}
	if err != nil {
		return err
	}
	for _, g := range e.groups {
		if e.FoldsGroups(g.metric) {
			g.Slide(e.Query.Grid)
		}
	}
	return e.readTraces(ctx)
}

// explainRegexp is for patterns that were parsed, as ClickHouse allows them less memory than Go does.
func explainRegexp(err error) error {
	if ch.IsErr(err, proto.ErrCannotCompileRegexp) {
		return fmt.Errorf("%w: a filter's regular expression is too big for ClickHouse; use smaller repeat counts", ErrTooLarge)
	}
	return err
}

func (e *execution) hasIncrements() bool {
	return slices.ContainsFunc(e.metrics, func(m *plan.Metric) bool { return m.Reading.Increments })
}

func (e *execution) checkWhole() error {
	from := e.Query.Grid.From()
	if e.hasIncrements() {
		from = e.Horizon - 1 // A predecessor may be of any time.
	}
	return e.source.CheckWhole(e.Project, from, e.Query.Grid.To())
}

// evaluate fills the groups afresh.
func (e *execution) evaluate(ctx context.Context) error {
	for _, g := range e.groups {
		e.clear(g)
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
