package routing

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// forgetEvery bounds what is remembered of series and projects that have gone.
const forgetEvery = time.Hour

// Router holds the routes in force. A nil one has none.
type Router struct {
	// current is nil while there are none.
	current atomic.Pointer[state]
	changed chan struct{}
}

// state is some settings, with what has been worked out from them.
type state struct {
	*Settings
	// feeders has, for a project, the lists in which a route sends series there for the short window.
	feeders map[schema.Project][][]Route
	began   time.Time
	tables  sync.Map // of schema.Project to *Table
	windows sync.Map // of schema.Project to *windows
}

// NewRouter takes routes that have been compiled.
func NewRouter(settings Settings) *Router {
	r := &Router{changed: make(chan struct{}, 1)}
	r.Configure(settings)
	return r
}

// Configure puts other routes in force.
func (r *Router) Configure(settings Settings) {
	var next *state
	if lists := settings.lists(); len(lists) > 0 {
		next = &state{Settings: &settings, feeders: feedersOf(lists), began: time.Now()}
	}
	if r.current.Swap(next) == next {
		return
	}
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Changed tells one receiver that other routes are in force.
func (r *Router) Changed() <-chan struct{} {
	if r == nil {
		return nil
	}
	return r.changed
}

func (r *Router) state() *state {
	if r == nil {
		return nil
	}
	s := r.current.Load()
	if s != nil && time.Since(s.began) > forgetEvery {
		r.current.CompareAndSwap(s, &state{Settings: s.Settings, feeders: s.feeders, began: time.Now()})
	}
	return s
}

// Table returns nil unless a route may drop some of what is written to a project, or send it elsewhere.
func (r *Router) Table(origin schema.Project) *Table {
	s := r.state()
	if s == nil {
		return nil
	}
	return remembered(&s.tables, origin, func() *Table {
		routes := s.of(origin)
		if !slices.ContainsFunc(routes, func(r Route) bool { return r.Drop || r.destination(origin) != origin }) {
			return nil
		}
		return newTable(origin, routes)
	})
}

func remembered[T any](in *sync.Map, project schema.Project, create func() *T) *T {
	found, known := in.Load(project)
	if !known {
		found, _ = in.LoadOrStore(project, create())
	}
	return found.(*T)
}
