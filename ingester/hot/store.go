// Package hot keeps the newest points of every project in memory, for reads.
//
// A project's resources are spread over a shard for each core, which takes one
// writer at a time. Readers hold a shard only while they copy the headers of a
// few series' runs, and evaluate those without a lock.
package hot

import (
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Always and Never are the ends of time, with room to add to and subtract from them.
const (
	Always schema.UnixMilli = math.MinInt64 / 2
	Never  schema.UnixMilli = math.MaxInt64 / 2
)

// slack keeps points beyond the window for longer than a query may run.
const slack = 3 * time.Minute

// Config is what a Store runs with.
type Config struct {
	Window time.Duration
	// Budget is the memory, in bytes, past which windows are shortened.
	Budget int64
	// Ahead has, for the projects that already have points from now or later, the time of the last.
	Ahead map[schema.Project]schema.UnixMilli
	// Routes may be nil, for none.
	Routes Routes
	// Held is nil if the store is for all points. Otherwise it returns the low halves of the ids of the resources to refill.
	Held func() map[schema.Project][]uint64
}

// moment is a time that many goroutines read and write.
type moment struct{ atomic.Int64 }

func (m *moment) get() schema.UnixMilli  { return schema.UnixMilli(m.Load()) }
func (m *moment) set(t schema.UnixMilli) { m.Store(int64(t)) }

func (m *moment) raise(t schema.UnixMilli) {
	for old := m.Load(); int64(t) > old && !m.CompareAndSwap(old, int64(t)); {
		old = m.Load()
	}
}

func (m *moment) lower(t schema.UnixMilli) {
	for old := m.Load(); int64(t) < old && !m.CompareAndSwap(old, int64(t)); {
		old = m.Load()
	}
}

// Store holds all that is added to it, back to its window. What was
// acknowledged before it began, it holds once Refill has read that.
type Store struct {
	cfg    Config
	now    func() time.Time
	shards int

	// floor is the time before which points are dropped.
	floor moment
	// began is when the store did. From filled on it has the points of earlier runs.
	began  schema.UnixMilli
	filled moment
	// unread is the time of the first exemplar that the refill left in the object store. It may be any project's.
	unread moment
	bytes  atomic.Int64
	series atomic.Int64

	mutex    sync.RWMutex
	projects map[schema.Project]*project
	// sweeping lets one goroutine at a time drop points.
	sweeping sync.Mutex
	// These keep a refill from bringing back what Forget drops, and are taken first: refilling alone by that of
	// the whole store, and shared by all that then take one project's turn.
	refilling sync.RWMutex
	turns     sync.Map // of schema.Project to *sync.Mutex
}

// New returns an empty store.
func New(cfg Config) *Store { return newStore(cfg, time.Now) }

func newStore(cfg Config, now func() time.Time) *Store {
	s := &Store{cfg: cfg, now: now, shards: runtime.GOMAXPROCS(0), projects: map[schema.Project]*project{}}
	s.began = s.ago(0)
	s.floor.set(s.ago(cfg.Window + slack))
	s.filled.set(Never)
	s.unread.set(Never)
	return s
}

func (s *Store) ago(d time.Duration) schema.UnixMilli {
	return schema.UnixMilli(s.now().Add(-d).UnixMilli())
}

// project is one's share of the store.
type project struct {
	name   schema.Project
	shards []shard
	// floor is later than the store's where the budget has shortened the window.
	floor moment
	// filled is Always, but for the time between Forget and its refill.
	filled moment
	// earliest is the first point that the project has anywhere, once the store is filled.
	earliest, latest moment
	bytes            atomic.Int64
	short            shortened
	families         families

	// mutex guards the rest. A shard's may be held when it is taken, but not the other way round.
	mutex      sync.RWMutex
	index      *index.Index
	sets       map[schema.SetID]*index.Set
	activities map[schema.MetricID]*activity
}

func (s *Store) find(name schema.Project) *project {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.projects[name]
}

func (s *Store) findOrAdd(name schema.Project) *project {
	if p := s.find(name); p != nil {
		return p
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.projects[name] == nil {
		s.projects[name] = newProject(name, s.shards)
	}
	return s.projects[name]
}

func newProject(name schema.Project, shards int) *project {
	p := &project{
		name: name, shards: make([]shard, shards), index: index.New(true),
		sets: map[schema.SetID]*index.Set{}, activities: map[schema.MetricID]*activity{},
		families: families{said: map[string]*schema.Family{}},
	}
	p.floor.set(Always)
	p.filled.set(Always)
	p.earliest.set(Never)
	p.latest.set(Always)
	p.short.latest.set(Always)
	return p
}

func (s *Store) count(p *project, bytes int) {
	p.bytes.Add(int64(bytes))
	s.bytes.Add(int64(bytes))
}

// held returns the time from which the store has all of a project's points.
func (s *Store) held(name schema.Project) schema.UnixMilli {
	filled := s.filled.get()
	since := max(s.floor.get(), min(filled, max(s.began, s.cfg.Ahead[name])+1))
	earliest := Never
	if p := s.find(name); p != nil {
		own := p.filled.get()
		since, earliest, filled = max(since, p.floor.get(), own), p.earliest.get(), max(filled, own)
	}
	if filled == Always && min(earliest, s.unread.get()) >= since {
		return Always
	}
	return since
}

// shortFloor returns the time before which some metrics of a project lack points for the sake of the short window.
func (s *Store) shortFloor(name schema.Project, metrics []string) schema.UnixMilli {
	if p := s.find(name); p != nil {
		return p.short.floorOf(metrics)
	}
	return Always
}

// Since returns the time from which the store answers for a project's metrics of some names, or for all
// if none is given. That is Always if the project has nothing older, and Never for a nil store.
func (s *Store) Since(name schema.Project, metrics ...string) schema.UnixMilli {
	if s == nil {
		return Never
	}
	// The short floor is read first, since it is forgotten only once the project's has passed it.
	short, since := s.shortFloor(name, metrics), s.held(name)
	if short != Always {
		// While it rises this is the short window, and after that the window grows back.
		since = max(since, short, min(short+schema.UnixMilli((slack+sweepEvery).Milliseconds()), s.ago(ShortWindow)))
	}
	if since == Always {
		return Always
	}
	return max(since, s.ago(s.cfg.Window))
}

// IsFilled reports whether Refill has succeeded. A nil store never is.
func (s *Store) IsFilled() bool { return s != nil && s.filled.get() == Always }

// Usage is what a store holds.
type Usage struct {
	Bytes, Series int64
	// Window is the shortest of any project.
	Window time.Duration
	Filled bool
}

// Usage returns what the store holds.
func (s *Store) Usage() Usage {
	since := min(s.filled.get(), s.began)
	filled := s.filled.get()
	for _, p := range s.all() {
		since, filled = max(since, p.floor.get(), p.filled.get()), max(filled, p.filled.get())
	}
	window := time.Duration(max(s.ago(0)-max(since, s.ago(s.cfg.Window)), 0)) * time.Millisecond
	return Usage{Bytes: s.bytes.Load(), Series: s.series.Load(), Window: window, Filled: filled == Always}
}

func (s *Store) all() []*project {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return slices.Collect(maps.Values(s.projects))
}
