package aggregate

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/control"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	progressKind control.Kind = "aggregation-progress"
	// behindKind has, for each project that failed to settle, the first round that its aggregates may lack some of.
	behindKind    control.Kind = "aggregation-behind"
	revisionLease              = int64(10 * time.Minute)
)

// The keys of progressKind.
const (
	settledKey  = "settled-round"
	revisionKey = "revision-lease"
)

// progress is all that one run tells the next.
type progress struct {
	store *control.Store
	// settled is the first round that the aggregates may lack some of, but for the projects that are behind.
	settled atomic.Int64
	// settling is held to raise it, or to keep it still.
	settling sync.Mutex
	// leased is later than every revision so far, so that they rise whatever the clock does.
	leased atomic.Int64

	mutex           sync.Mutex
	revision, saved int64
}

func (p *progress) follow(store *control.Store) {
	p.store = store
	store.Watch(progressKind, func(key, value string) {
		number, _ := strconv.ParseInt(value, 10, 64) // Anything else is as good as nothing.
		if into := map[string]*atomic.Int64{settledKey: &p.settled, revisionKey: &p.leased}[key]; into != nil {
			into.Store(max(into.Load(), number))
		}
	})
}

func (p *progress) save(key string, value int64) error {
	p.store.Set(progressKind, key, strconv.FormatInt(value, 10))
	return p.store.Save()
}

// settle moves some projects on to a round, but for those that failed.
func (p *progress) settle(round int64, all []schema.Project, failed map[schema.Project]error) error {
	p.settling.Lock()
	defer p.settling.Unlock()
	for _, name := range all {
		if failed[name] == nil {
			p.store.Swap(behindKind, name.String(), "")
		} else {
			p.store.Add(behindKind, name.String(), strconv.FormatInt(p.settled.Load(), 10))
		}
	}
	return p.save(settledKey, round)
}

// settledOf returns the first round that a project's aggregates may lack some of.
func (p *progress) settledOf(name string) int64 {
	round := p.settled.Load()
	if value, _ := p.store.Get(behindKind, name); value != "" {
		round, _ = strconv.ParseInt(value, 10, 64)
	}
	return round
}

func (p *progress) nextRevision() (schema.UnixNano, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.revision == 0 {
		p.revision = p.leased.Load()
	}
	if p.revision = max(p.revision+1, time.Now().UnixNano()); p.revision >= p.saved {
		if err := p.save(revisionKey, p.revision+revisionLease); err != nil {
			return 0, err
		}
		p.saved = p.revision + revisionLease
	}
	return schema.UnixNano(p.revision), nil
}

// horizon returns the first time from which all of a rule's raw points are still stored.
func (s *Service) horizon(name schema.Project, rule *aggregation.Timed) schema.UnixMilli {
	horizon := s.Horizons(name, time.Now()).Points
	if settled := s.progress.settledOf(name.String()); rule.Discard && settled > 0 {
		// Rounds are dropped only just after they have settled. Half of the spare time is left for senders' clocks.
		return max(horizon, schema.UnixMilli(time.UnixMicro(settled).Add(-(aggregation.DiscardedHold+aggregation.DiscardedLateness)/2).UnixMilli()))
	}
	return horizon
}

// recover marks as dirty, once, all that earlier runs staged and did not settle.
func (s *Service) recover(ctx context.Context) error {
	if s.recovered.Load() {
		return nil
	}
	if s.recovering.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer s.recovering.Release(1)
	if s.recovered.Load() {
		return nil
	}
	if err := s.Ingester.FlushRecovered(ctx); err != nil {
		return err
	}
	err := s.markUnsettled(ctx, "")
	s.recovered.Store(err == nil)
	return err
}

// markUnsettled goes by the sides whose keys begin in some way.
func (s *Service) markUnsettled(ctx context.Context, only string) error {
	var (
		key                proto.ColStr
		id                 proto.ColUInt64
		first, last, round proto.ColInt64
	)
	from := s.progress.settled.Load()
	for _, name := range s.Control.Keys(behindKind) {
		from = min(from, s.progress.settledOf(name))
	}
	rowsOf := func(table string) string {
		return fmt.Sprintf("SELECT project, metric_id, hour, round, arrayMin(times) AS first, arrayMax(times) AS last FROM %s WHERE round >= %d AND startsWith(project, {only:String})", table, from)
	}
	sql := fmt.Sprintf(`SELECT CAST(project AS String), metric_id, toInt64(hour) * %[1]d + min(first), toInt64(hour) * %[1]d + max(last), max(round)
		FROM (%s UNION ALL %s) GROUP BY project, metric_id, hour`, schema.MillisPerHour, rowsOf(schema.StagedPointsTable), rowsOf(schema.StagedDistributionsTable))
	return storage.EachRow(ctx, s.ClickHouse, storage.Statement{SQL: sql, Parameters: map[string]any{"only": only}}, func(i int) error {
		side, err := schema.ParseStored(key.Row(i))
		known := s.Keeper.Metric(side.Owner(), schema.MetricID(id[i]))
		if known != nil && side.Side() != schema.Copied && round[i] >= s.progress.settledOf(side.Owner().String()) {
			s.touch(known, schema.UnixMilli(first[i]), schema.UnixMilli(last[i]), true)
		}
		return err
	}, &key, &id, &first, &last, &round)
}

// touch marks as dirty the windows that have some time. With ofEarlierRuns it leaves out what memory knows all of.
func (s *Service) touch(known *aggregation.Metric, from, to schema.UnixMilli, ofEarlierRuns bool) {
	p := s.projectOf(known.Project)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	m := s.metricOf(p, known.ID, known.Descriptor)
	if ofEarlierRuns {
		to = min(to, m.floor)
	}
	for _, r := range known.Rules() {
		if first, last := max(from, r.After+1), min(to, r.Through); first <= last {
			m.mark(span{r.End(first), r.End(last)}, true)
		}
	}
}

// Rebuild follows a change to the stored raw points of some of a project's metrics, from one time to another. No
// aggregate is written while change runs, which should also remove those of the time. The next Sync or Settle makes
// them anew where the raw points are left.
func (s *Service) Rebuild(ctx context.Context, name schema.Project, metrics []*aggregation.Metric, from, to schema.UnixMilli, change func() error) error {
	p := s.projectOf(name)
	var all []*metric
	p.mutex.Lock()
	for _, known := range metrics {
		all = append(all, s.metricOf(p, known.ID, known.Descriptor))
	}
	p.mutex.Unlock()
	_, release, err := takeTurns(ctx, all, true)
	defer release()
	if err != nil {
		return err
	}
	err = change()
	for _, known := range metrics {
		p.mutex.Lock()
		m := p.metrics[known.ID]
		m.forget(max(m.floor, m.latest, p.missed), longestInterval(known.Rules()))
		latest := m.floor
		p.mutex.Unlock()
		s.touch(known, max(from, s.Horizons(name, time.Now()).Points), min(to, latest), false)
	}
	return err
}
