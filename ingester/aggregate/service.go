// Package aggregate keeps the aggregates that rules ask for.
//
// Points that come in order are added up in memory as they are acknowledged. Whatever that cannot judge, such as
// a late point or a restart, marks its windows dirty, and the same code then adds those up anew from the stored raw
// points. Either way a window is written as a revision, which replaces the earlier ones. So memory holds nothing
// that could be lost, and any step may run twice.
package aggregate

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/control"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// publishEvery is also how long a window waits for stragglers, unless a query asks for it.
	publishEvery = 10 * time.Second
	sweepEvery   = time.Minute
)

// Source reads a staged side, with all that it shows.
type Source interface {
	// Series visits those that a metric has on the days of some time, in the order of their ids.
	Series(ctx context.Context, side schema.Project, metric schema.MetricID, from, to schema.UnixMilli, visit func(id schema.SeriesID, resource, own schema.Set)) error
	Load(ctx context.Context, side schema.Project, all []series.Stored, from, to schema.UnixMilli, into *series.Batch) error
	// Earliest returns the first point of those of some resources that have one.
	Earliest(ctx context.Context, side schema.Project, resources []schema.SetID, from schema.UnixMilli) (map[schema.SetID]schema.UnixMilli, error)
	// Find fills in the first or the last point of each of some chains.
	Find(ctx context.Context, side schema.Project, all []*series.Sought, wantsLast bool) error
}

// Deletes is what aggregates must know of them.
type Deletes interface {
	Generation(project schema.Project) uint32
	// Load comes before LostBefore is believed.
	Load(ctx context.Context) error
	// LostBefore reports whether a chain has lost a point that was earlier than some time.
	LostBefore(project schema.Project, id schema.SeriesID, start schema.UnixNano, at schema.UnixMilli) bool
}

// Ingester is that of this process, or those of a cluster. Its methods are ingester.Service's.
type Ingester interface {
	WriteAggregates(whole entry.Part) error
	Between(ctx context.Context, project schema.Project, run func() error) error
	Ahead(project schema.Project, sides ...schema.Side) schema.UnixMilli
	RawSeries(project schema.Project) (own, shared int64)
	Sync(ctx context.Context, project schema.Project, through schema.UnixMilli) error
	Settle(ctx context.Context, project schema.Project) error
	CheckWhole(project schema.Project, from, to schema.UnixMilli) error
	Flush(ctx context.Context) error
	FlushRecovered(ctx context.Context) error
	CloseRound(latestSeen int64) int64
}

// Config is what a Service runs with.
type Config struct {
	Keeper     *aggregation.Keeper
	Control    *control.Store
	Ingester   Ingester
	ClickHouse storage.Runner
	Source     Source
	Deletes    Deletes
	Horizons   func(schema.Project, time.Time) schema.Horizons
	// OnDisk returns the earliest time that a longer retention could bring back.
	OnDisk     func(schema.Project, time.Time) schema.UnixMilli
	Logger     *slog.Logger
	Registerer prometheus.Registerer

	// In a cluster, each ingester's service only divides, and gives Relay what must be added up.
	// The owner's has Pull, which returns once it has Taken all of a project that was acknowledged.
	Relay func(encoded []byte)
	Pull  func(ctx context.Context, project schema.Project) error
}

// Service is safe for any number of goroutines.
type Service struct {
	Config
	started  schema.UnixMilli
	projects sync.Map // of schema.Project to *project
	progress progress

	// wanted are the settings that were last given, and configured says that they have once been put in force.
	wanted      atomic.Pointer[map[schema.Project]aggregation.Settings]
	configured  atomic.Bool
	configuring sync.Mutex
	inForce     *map[schema.Project]aggregation.Settings

	// knowsDeletes says that those of earlier runs have been read.
	knowsDeletes atomic.Bool
	recovered    atomic.Bool
	recovering   *semaphore.Weighted

	repairs, points prometheus.Counter
}

// project is what memory has of one.
type project struct {
	name schema.Project
	// mutex guards the rest, and all of each metric.
	mutex   sync.Mutex
	metrics map[schema.MetricID]*metric
	// missed is no earlier than any point that was acknowledged and will not be taken.
	missed schema.UnixMilli
	// taken has the checksums of the latest entries, and of those before them. A retry is passed over by that.
	taken [2]map[uint64]struct{}
	// wholeFrom is the least start for which the present entry's heads may be judged as they come, by deletes.
	wholeFrom schema.UnixMilli
	deletes   Deletes
	// chains counts those of all metrics.
	chains, mostChains int
	reduced            map[reducedKey]*entry.NamedSet
	scratch            []float64
}

// New returns a service. Configure comes before the first write.
func New(cfg Config) *Service {
	with := promauto.With(cfg.Registerer)
	s := &Service{
		Config: cfg, started: now(), recovering: semaphore.NewWeighted(1),
		repairs: with.NewCounter(prometheus.CounterOpts{
			Name: "gaugehouse_aggregate_repairs_total", Help: "Stretches of a metric's aggregate that were added up anew from raw points, after late points or a restart.",
		}),
		points: with.NewCounter(prometheus.CounterOpts{Name: "gaugehouse_aggregate_points_total", Help: "Points of aggregates that were written, with their revisions."}),
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "gaugehouse_aggregate_inputs", Help: "Raw series whose last point is held in memory."}, func() (inputs float64) {
		s.eachProject(func(p *project) { inputs += float64(p.chains) })
		return inputs
	})
	s.progress.follow(cfg.Control)
	s.recovered.Store(cfg.Pull != nil) // Its first call does that for each project.
	return s
}

func now() schema.UnixMilli { return schema.UnixMilli(time.Now().UnixMilli()) }

func millis(d time.Duration) schema.UnixMilli { return schema.UnixMilli(d.Milliseconds()) }

func (s *Service) projectOf(name schema.Project) *project {
	found, known := s.projects.Load(name)
	if !known {
		found, _ = s.projects.LoadOrStore(name, &project{name: name, missed: aggregation.Always, metrics: map[schema.MetricID]*metric{}, taken: [2]map[uint64]struct{}{{}, {}}})
	}
	return found.(*project)
}

// eachProject visits them under their locks.
func (s *Service) eachProject(visit func(*project)) {
	for _, found := range s.projects.Range {
		p := found.(*project)
		p.mutex.Lock()
		visit(p)
		p.mutex.Unlock()
	}
}

// metricOf needs the project's lock. Of a metric that an earlier run took, memory knows only what is later than that run.
func (s *Service) metricOf(p *project, id schema.MetricID, descriptor schema.Descriptor) *metric {
	m := p.metrics[id]
	if m == nil {
		m = newMetric(p, id, descriptor)
		if known := s.Keeper.Metric(p.name, id); known != nil {
			m.forget(max(s.started, p.missed, s.Ingester.Ahead(p.name, schema.Raw, schema.Discarded)), longestInterval(known.Rules()))
		}
		p.metrics[id] = m
	}
	return m
}

func longestInterval(rules []*aggregation.Timed) (longest schema.UnixMilli) {
	for _, r := range rules {
		longest = max(longest, r.Millis())
	}
	return longest
}

// Sync returns once the aggregates of some metrics have all that was acknowledged, in the windows that end by some time.
func (s *Service) Sync(ctx context.Context, metrics []*aggregation.Metric, through schema.UnixMilli) error {
	return s.SyncWindows(ctx, metrics, aggregation.Always, through)
}

// SyncWindows is Sync for only the windows that end from some time on, so that a repair of others can neither delay it nor fail it.
func (s *Service) SyncWindows(ctx context.Context, metrics []*aggregation.Metric, from, through schema.UnixMilli) error {
	if err := s.recover(ctx); err != nil {
		return err
	}
	for i, known := range metrics {
		if s.Pull != nil && (i == 0 || known.Project != metrics[i-1].Project) {
			if err := s.Pull(ctx, known.Project); err != nil {
				return err
			}
		}
		p := s.projectOf(known.Project)
		p.mutex.Lock()
		m := p.metrics[known.ID]
		p.mutex.Unlock()
		if m != nil {
			if err := s.settle(ctx, m, span{from, through}); err != nil {
				return err
			}
		}
	}
	return nil
}

// settle waits for the metric's turn, and so for whatever is being written of it.
func (s *Service) settle(ctx context.Context, m *metric, needed span) error {
	if m.isSettled(needed) {
		return nil
	} else if err := s.mend(ctx, m, needed); err != nil {
		return err
	}
	return s.publishTogether(ctx, m.project, []*metric{m}, needed.last, true)
}

func (m *metric) isSettled(needed span) bool {
	if !m.turn.TryAcquire(1) {
		return false
	}
	defer m.turn.Release(1)
	m.project.mutex.Lock()
	defer m.project.mutex.Unlock()
	_, isDirty := m.firstMark(aggregation.Always, needed)
	return !isDirty && !slices.ContainsFunc(m.changed, func(w *window) bool { return needed.has(w.end) })
}

func (p *project) all() []*metric {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Collect(maps.Values(p.metrics))
}

// Settle makes the aggregates whole for all that is staged, so that no restart needs the rounds so far. It returns why
// that failed for each project that still needs its own. After an error all do.
func (s *Service) Settle(ctx context.Context) (map[schema.Project]error, error) {
	if err := s.recover(ctx); err != nil {
		return nil, err
	}
	round := s.Ingester.CloseRound(s.progress.settled.Load())
	all, failed := s.Keeper.Projects(), map[schema.Project]error{}
	for _, name := range all {
		if err := s.settleProject(ctx, name); err != nil {
			failed[name] = err
		}
	}
	if ctx.Err() != nil || len(all) == 0 {
		return nil, context.Cause(ctx)
	}
	return failed, s.progress.settle(round, all, failed)
}

func (s *Service) settleProject(ctx context.Context, name schema.Project) (failed error) {
	// A point may be staged before it has been added up.
	if s.Pull != nil {
		failed = s.Pull(ctx, name)
	} else {
		failed = s.Ingester.Between(ctx, name, func() error { return nil })
	}
	p := s.projectOf(name)
	all := p.all()
	for i := 0; i < len(all) && ctx.Err() == nil; i++ {
		failed = errors.Join(failed, s.mend(ctx, all[i], span{aggregation.Always, aggregation.Forever}))
	}
	return errors.Join(failed, s.publishTogether(ctx, p, all, schema.QueryLimit, true))
}

// publishTogether takes the metrics' turns. Unless it waits for them, it leaves out those that are busy.
func (s *Service) publishTogether(ctx context.Context, p *project, all []*metric, through schema.UnixMilli, waits bool) error {
	held, release, err := takeTurns(ctx, all, waits)
	defer release()
	if err != nil {
		return err
	}
	return s.publish(ctx, p, held, through)
}

// publishQuiet writes the windows that are over, up to the first of each metric that points are still coming into.
func (s *Service) publishQuiet(ctx context.Context, p *project) (failed error) {
	over, byEnd := now()-millis(publishEvery), map[schema.UnixMilli][]*metric{}
	p.mutex.Lock()
	for _, m := range p.metrics {
		through := over
		for _, w := range m.changed {
			if w.isBusy {
				through, w.isBusy = min(through, w.end-1), false
			}
		}
		byEnd[through] = append(byEnd[through], m)
	}
	p.mutex.Unlock()
	for through, all := range byEnd {
		failed = errors.Join(failed, s.publishTogether(ctx, p, all, through, false))
	}
	return failed
}

// takeTurns goes in one order, so that two callers cannot wait for each other.
func takeTurns(ctx context.Context, all []*metric, waits bool) (held []*metric, release func(), err error) {
	slices.SortFunc(all, (*metric).compare)
	for _, m := range all {
		if m.turn.TryAcquire(1) || waits && m.turn.Acquire(ctx, 1) == nil {
			held = append(held, m)
		}
	}
	return held, func() {
		for _, m := range held {
			m.turn.Release(1)
		}
	}, context.Cause(ctx)
}

// Run writes the windows that are over, and frees memory, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for publishing, sweeping := time.Tick(publishEvery), time.Tick(sweepEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-sweeping:
			s.eachProject((*project).sweep)
		case <-publishing:
			err := s.Enforce(ctx)
			for _, found := range s.projects.Range {
				err = errors.Join(err, s.publishQuiet(ctx, found.(*project)))
			}
			if err != nil && ctx.Err() == nil && !errors.Is(err, storage.ErrUnavailable) {
				s.Logger.Warn("aggregates fell behind, and will be tried again", "error", err)
			}
		}
	}
}
