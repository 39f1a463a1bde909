package hot

import (
	"math"
	"sync"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// source describes the point that is being written. It is asked only for what the store does not have.
type source interface {
	resource() *index.Set
	metric() *index.Metric
	own() *index.Set
	// description is that of the metric, if it is known. It is valid until the next point.
	description() (_ []byte, isKnown bool)
}

// writer adds one project's points. It holds the shard of its last resource until it is closed.
type writer struct {
	store   *Store
	project *project
	source  source
	floor   schema.UnixMilli
	// shortFloor is the latest of any metric.
	shortFloor schema.UnixMilli

	resource *resource
	member   *member
	arrival  arrival
	// noted says that the resource knows of the arrival's time.
	noted bool
	grown int
}

func (s *Store) writer(p *project, from source) writer {
	w := writer{store: s, project: p, source: from, floor: max(s.floor.get(), p.floor.get()), shortFloor: p.short.latest.get()}
	w.arrival.locate()
	return w
}

// close lets go of the shard, and keeps the budget.
func (w *writer) close() {
	w.leave(nil)
	w.store.keepBudget()
}

// leave ends the writing of a resource, and changes shards if the next is in another.
func (w *writer) leave(next *shard) {
	var held *shard
	if r := w.resource; r != nil {
		held, r.bytes = r.shard, r.bytes+w.grown
		w.store.count(w.project, w.grown)
	}
	w.resource, w.member, w.noted, w.grown = nil, nil, false, 0
	if held != next && held != nil {
		held.Unlock()
	}
	if held != next && next != nil {
		next.Lock()
	}
}

func (w *writer) add(resource schema.SetID, metric schema.MetricID, own schema.SetID, p series.Point) {
	a := &w.arrival
	moved := a.Time != p.Time
	if a.Point = p; moved {
		a.locate()
		w.noted = false
	}
	if a.time < w.floor {
		return
	}
	if w.resource == nil || w.resource.set.ID != resource {
		w.enterResource(resource)
	}
	r := w.resource
	if !w.noted {
		if r.earliest = min(r.earliest, a.time); p.Flags&schema.Stale == 0 {
			r.notePresence(a.time)
			w.noted = true
		}
	}
	if a.time < w.shortFloor && a.time < w.project.short.of(metric).floor {
		r.cut = max(r.cut, a.time)
		return
	}
	isFirst := w.member == nil || w.member.id != metric
	if isFirst {
		w.enterMember(metric)
	}
	m := w.member
	m.activity.note(a, isFirst, w.source)
	s := m.find(own)
	if s == nil {
		s = w.addSeries(own)
	}
	w.grown += s.add(a, &r.timelines)
}

func (w *writer) indexed(change func()) {
	w.project.mutex.Lock()
	defer w.project.mutex.Unlock()
	change()
}

func (w *writer) enterResource(id schema.SetID) {
	in := w.project.shardOf(id)
	w.leave(in)
	if w.resource = in.resources[id]; w.resource != nil {
		return
	}
	r := &resource{set: w.source.resource(), shard: in, members: map[schema.MetricID]*member{}, earliest: Never, cut: Always}
	if in.resources == nil {
		in.resources = map[schema.SetID]*resource{}
	}
	in.resources[id], w.resource, w.grown = r, r, resourceBytes+setBytes(r.set)
	if r.set.Info != nil {
		m := newMember(r, index.TargetInfo, r.set.Info)
		r.info = newStored(m, index.NoAttributes)
		w.indexed(func() {
			w.project.index.AddMember(&m.Member)
			w.project.index.Add(&r.info.Series)
		})
	}
}

func newMember(r *resource, metric *index.Metric, shown *index.Set) *member {
	m := &member{Member: index.Member{Metric: metric, Resource: shown}, resource: r, id: metric.ID}
	m.Stored = m
	return m
}

func newStored(m *member, own *index.Set) *stored {
	s := &stored{Series: index.Series{Member: &m.Member, Own: own}, place: int32(len(m.series))}
	s.Stored, m.series, m.ids = s, append(m.series, s), append(m.ids, own.ID)
	s.firstHour.Store(math.MaxInt32)
	s.lastHour.Store(math.MinInt32)
	return s
}

func (w *writer) enterMember(id schema.MetricID) {
	r := w.resource
	m := r.member(id)
	if m == nil {
		w.indexed(func() {
			metric := w.project.index.Metric(id)
			if metric == nil {
				metric = w.source.metric()
			}
			m = newMember(r, metric, r.set)
			w.project.index.AddMember(&m.Member)
			if m.activity = w.project.activities[id]; m.activity == nil {
				m.activity = newActivity()
				w.project.activities[id] = m.activity
			}
		})
		r.members[id], w.grown = m, w.grown+memberBytes
	}
	if r.last != nil && r.last.next != m {
		r.last.next = m
	}
	r.last, w.member = m, m
}

func (w *writer) addSeries(id schema.SetID) (s *stored) {
	p, m := w.project, w.member
	w.indexed(func() {
		own := p.sets[id]
		if own == nil {
			own = w.source.own()
			p.sets[id] = own
			w.store.count(p, setBytes(own))
		}
		s = newStored(m, own)
		p.index.Add(&s.Series)
	})
	if m.byID != nil {
		m.byID[id] = s
	}
	w.grown += seriesBytes
	if w.store.series.Add(1); w.store.shortens(p) && w.store.judge(p, s) {
		w.shortFloor = p.short.latest.get()
	}
	return s
}

// entrySource is the record at which a reader stands.
type entrySource struct {
	entry.Reader
	metricIDs []schema.MetricID
}

var entrySources = sync.Pool{New: func() any { return new(entrySource) }}

func (e *entrySource) resource() *index.Set {
	set := &e.Sets[e.Record.Resource]
	return index.NewResource(set.ID, index.Attributes(set.Set))
}

func (e *entrySource) own() *index.Set {
	set := &e.Sets[e.Record.Attributes]
	return index.NewSet(set.ID, index.Attributes(set.Set))
}

func (e *entrySource) metric() *index.Metric {
	m := e.Metrics[e.Record.Metric].Metric()
	return index.NewMetric(e.metricIDs[e.Record.Metric], m, m.PrometheusName())
}

func (e *entrySource) description() ([]byte, bool) {
	return e.Metrics[e.Record.Metric].Description(), true
}

func (e *entrySource) key(resource, metric, own uint32) schema.SeriesID {
	return schema.SeriesID{Metric: e.metricIDs[metric], Resource: e.Sets[resource].ID, Attributes: e.Sets[own].ID}
}

// Add takes in the points, exemplars and families of an entry, of which it keeps nothing. A nil store ignores them.
func (s *Store) Add(bytes []byte) error {
	if s == nil {
		return nil
	}
	e := entrySources.Get().(*entrySource)
	defer entrySources.Put(e)
	if err := e.Open(bytes); err != nil {
		return err
	}
	if len(e.Families) > 0 {
		s.addFamilies(s.findOrAdd(e.Header.Project), e.Families)
		defer s.keepBudget()
	}
	if e.Header.Points == 0 {
		return nil
	}
	e.metricIDs = e.metricIDs[:0]
	for _, descriptor := range e.Metrics {
		e.metricIDs = append(e.metricIDs, descriptor.ID())
	}
	p := s.findOrAdd(e.Header.Project)
	p.earliest.lower(e.Header.Earliest.Milli())
	p.latest.raise(e.Header.Latest.Milli())
	w := s.writer(p, e)
	defer w.close()
	for r := &e.Record; e.Next(); {
		w.add(e.Sets[r.Resource].ID, e.metricIDs[r.Metric], e.Sets[r.Attributes].ID, series.Point{Point: r.Point, Distribution: &r.Distribution})
		if len(r.Exemplars) > 0 {
			w.addExemplars(e.key(r.Resource, r.Metric, r.Attributes), r.Exemplars...)
		}
	}
	for _, stray := range e.Strays {
		w.addExemplars(e.key(stray.Resource, stray.Metric, stray.Attributes), stray.Exemplar)
	}
	return nil
}
