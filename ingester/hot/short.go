package hot

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// ShortWindow is that of a metric of which a route makes any series short. A read goes by the names of its
// metrics, so it could make no use of older points of such a metric's other series, and those are not kept either.
const ShortWindow = 30 * time.Minute

// Routes says which series are short.
type Routes interface {
	// Shortens reports whether any of a project's may be.
	Shortens(project schema.Project) bool
	IsShort(project schema.Project, name, prometheusName string, resource, own labels.Labels) bool
	// Changed receives once the answers may differ.
	Changed() <-chan struct{}
}

// shortened has those of a project's metrics that lack points which its floor would keep.
type shortened struct {
	// latest is no earlier than any of their floors, and Always while there are none.
	latest moment

	// mutex may be taken while any other is held.
	mutex   sync.RWMutex
	metrics map[schema.MetricID]*shortMetric
	floors  map[string]schema.UnixMilli
}

type shortMetric struct {
	*index.Metric
	// floor rises before anything is dropped. It stands still once the metric has no short series.
	floor    schema.UnixMilli
	hasShort bool
}

// raise notes that a metric has a short series.
func (s *shortened) raise(metric *index.Metric, floor schema.UnixMilli) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.metrics == nil {
		s.metrics, s.floors = map[schema.MetricID]*shortMetric{}, map[string]schema.UnixMilli{}
	}
	if old := s.metrics[metric.ID]; old != nil {
		floor = max(floor, old.floor)
	}
	m := &shortMetric{metric, floor, true}
	s.metrics[metric.ID] = m
	s.list(m)
	s.latest.raise(floor)
}

func (s *shortened) list(m *shortMetric) {
	for _, name := range [...]string{m.Name, m.PrometheusName} {
		if known, found := s.floors[name]; !found || known < m.floor {
			s.floors[name] = m.floor
		}
	}
}

// of returns a copy, whose floor is Always if the metric is not among them.
func (s *shortened) of(id schema.MetricID) shortMetric {
	if s.latest.get() != Always {
		s.mutex.RLock()
		defer s.mutex.RUnlock()
		if m := s.metrics[id]; m != nil {
			return *m
		}
	}
	return shortMetric{floor: Always}
}

// floorOf returns the latest floor of the metrics that have one of some names, or of all if there are none.
func (s *shortened) floorOf(names []string) schema.UnixMilli {
	if latest := s.latest.get(); latest == Always || len(names) == 0 {
		return latest
	}
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	latest := Always
	for _, name := range names {
		if floor, found := s.floors[name]; found {
			latest = max(latest, floor)
		}
	}
	return latest
}

// reopen takes no metric to have a short series, and forgets those whose floor the project's has passed.
func (s *shortened) reopen(projectFloor schema.UnixMilli) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.metrics, func(_ schema.MetricID, m *shortMetric) bool { return m.floor <= projectFloor })
	clear(s.floors)
	latest := Always
	for _, m := range s.metrics {
		m.hasShort, latest = false, max(latest, m.floor)
		s.list(m)
	}
	s.latest.set(latest)
}

func (s *Store) shortens(p *project) bool {
	return s.cfg.Routes != nil && s.cfg.Window > ShortWindow && s.cfg.Routes.Shortens(p.name)
}

// judge shortens a series' metric if it must. The caller holds its shard.
func (s *Store) judge(p *project, one *stored) (isShort bool) {
	m := one.Metric
	if p.short.of(m.ID).hasShort {
		return true
	}
	if isShort = s.cfg.Routes.IsShort(p.name, m.Name, m.PrometheusName, one.Resource.Labels[index.AsSent], one.Own.Labels[index.AsSent]); isShort {
		p.short.raise(m, s.ago(ShortWindow+slack))
	}
	return isShort
}

// review raises the floors of the metrics that still have short series. A series was judged when it
// came, so other metrics are looked at only if the routes have changed. It reports whether a sweep has any to cut.
func (s *Store) review(p *project, routesChanged bool) bool {
	hadAny := p.short.latest.get() != Always
	if hadAny {
		p.short.reopen(max(s.floor.get(), p.floor.get()))
	}
	if !hadAny && !routesChanged || !s.shortens(p) {
		return p.short.latest.get() != Always
	}
	for i := range p.shards {
		in := &p.shards[i]
		for _, r := range in.all() {
			in.RLock()
			for id, m := range r.members {
				if routesChanged || p.short.of(id).floor != Always {
					_ = slices.ContainsFunc(m.series, func(one *stored) bool { return s.judge(p, one) })
				}
			}
			in.RUnlock()
		}
	}
	return p.short.latest.get() != Always
}

// followRoutes frees at once what new routes make short.
func (s *Store) followRoutes() {
	for _, p := range s.all() {
		s.sweeping.Lock()
		if s.review(p, true) {
			s.sweep(p, false)
		}
		s.sweeping.Unlock()
	}
}
