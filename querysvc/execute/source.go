package execute

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights/usage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Ledger knows of acknowledged points that ClickHouse lacks.
type Ledger interface {
	// Sync returns once all that was acknowledged of the time up to through has left the buffer.
	Sync(ctx context.Context, project schema.Project, through schema.UnixMilli) error
	// CheckWhole fails if any of (from, to] left it and could not be inserted.
	CheckWhole(project schema.Project, from, to schema.UnixMilli) error
}

// Aggregator keeps aggregates up with their raw points.
type Aggregator interface {
	// SyncWindows returns once those of some metrics have all that was acknowledged, in the windows that end from one time to another.
	SyncWindows(ctx context.Context, metrics []*aggregation.Metric, from, through schema.UnixMilli) error
}

// Source is where one request reads. One goroutine uses it.
type Source struct {
	ClickHouse storage.Runner
	// Sharded says that ClickHouse is a cluster.
	Sharded bool
	Ledger  Ledger
	// Hot may be nil.
	Hot     hot.Source
	Archive archive.Archive
	// Aggregates may be nil, and otherwise needs the Aggregator.
	Aggregates *aggregation.Keeper
	Aggregator Aggregator
	// Deleted may be nil.
	Deleted plan.Deleted
	// Horizons are those of the request's start.
	Horizons func(schema.Project) schema.Horizons
	// Coarse is set once a read has taken rollups for points that have expired. It may be nil.
	Coarse *atomic.Bool
	// Turn counts what is read against the limits. It may be nil.
	Turn *admission.Turn
	// Usage records the metrics whose points are asked for.
	Usage usage.Reader

	synced map[schema.Project]schema.UnixMilli
}

// Sync comes before a read of ClickHouse. A request waits only once for a time.
func (s *Source) Sync(ctx context.Context, project schema.Project, through schema.UnixMilli) error {
	if synced, found := s.synced[project]; found && through <= synced {
		return nil
	}
	if err := s.Ledger.Sync(ctx, project, through); err != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	if s.synced == nil {
		s.synced = map[schema.Project]schema.UnixMilli{}
	}
	s.synced[project] = through
	return nil
}

// Each visits the rows of a statement.
func (s *Source) Each(ctx context.Context, statement storage.Statement, onRow func(i int), columns ...proto.ColResult) error {
	return storage.EachRow(ctx, s.ClickHouse, statement, func(i int) error {
		onRow(i)
		return nil
	}, columns...)
}

// SyncAggregates comes before a read of them.
func (s *Source) SyncAggregates(ctx context.Context, metrics []*aggregation.Metric, from, through schema.UnixMilli) error {
	if err := s.Turn.Await(ctx, func(ctx context.Context) error { return s.Aggregator.SyncWindows(ctx, metrics, from, through) }); err != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	clear(s.synced) // It may have written to the buffer.
	return nil
}

// WarningsOf returns what a reply must say of a path.
func (s *Source) WarningsOf(path aggregation.Stretch, metrics []*aggregation.Metric) (warnings []string) {
	if path.Path == aggregation.AsSeries {
		warnings = append(warnings, aggregation.AsSeriesWarning)
	}
	if horizons := s.Horizons(metrics[0].Project); path.LacksRaw && horizons.Earliest() < horizons.Points {
		warnings = append(warnings, fmt.Sprintf("this needs raw points, and those before %s have expired: only their aggregate is left", horizons.Points.Nano().RFC3339()))
	}
	return warnings
}

// Split returns the time from which a read that begins earlier takes a project from the hot store. That is on the
// hour, as rollups and the cache go, unless the buffer would then often have to be flushed.
func (s *Source) Split(project schema.Project, metrics ...string) schema.UnixMilli {
	const buffered = 30 * time.Minute
	since := s.HotSince(project, metrics...)
	if since <= -schema.QueryLimit || since >= schema.QueryLimit {
		return since
	}
	if whole := (since + schema.MillisPerHour - 1).Hour().Start(); time.Since(time.UnixMilli(int64(whole))) > buffered {
		return whole
	}
	return since
}

// CoarseWarning is what a reply says then.
const CoarseWarning = "some of the points have expired, and that part of the answer is approximated from hourly rollups: " +
	"sums, counts, extremes and increases are exact on windows that begin and end on the hour"

// Begin plans a read of some number of series from ClickHouse, which must follow a Sync.
func (s *Source) Begin(ctx context.Context, read archive.Read, series int) (*archive.Reading, error) {
	read.Horizons = s.Horizons(read.Project)
	reading, err := s.Archive.Begin(ctx, read, series)
	if err == nil && reading.IsCoarse && series > 0 {
		s.NoteCoarse()
	}
	return reading, err
}

// NoteCoarse makes the reply need CoarseWarning.
func (s *Source) NoteCoarse() {
	if s.Coarse != nil {
		s.Coarse.Store(true)
	}
}

// IsCoarse reports whether the reply needs CoarseWarning.
func (s *Source) IsCoarse() bool { return s.Coarse != nil && s.Coarse.Load() }

// CheckWhole fails if a read of (from, to] would be short.
func (s *Source) CheckWhole(project schema.Project, from, to schema.UnixMilli) error {
	if err := s.Ledger.CheckWhole(project, from, to); err != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	return nil
}

// HotSince returns from when the hot store has all of a project, or of its metrics of some names. It never has what is left only as rollups.
func (s *Source) HotSince(project schema.Project, metrics ...string) schema.UnixMilli {
	if s.Hot == nil || project.Side().IsStaged() {
		return hot.Never
	} else if horizons := s.Horizons(project); horizons.Earliest() < horizons.Points {
		return max(s.Hot.Since(project, metrics...), horizons.Points)
	}
	return s.Hot.Since(project, metrics...)
}
