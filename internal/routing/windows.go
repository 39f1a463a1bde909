package routing

import (
	"slices"
	"sync"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// maxJudged bounds the metrics that a project's windows remember.
const maxJudged = 1 << 16

// A stored series does not tell by which route it came. So it is short if the routes of any project would make it
// so, which needs nothing but the configuration, and is the same after a restart.

func feedersOf(lists [][]Route) map[schema.Project][][]Route {
	feeders := map[schema.Project][][]Route{}
	for _, list := range lists {
		fed := map[schema.Project]bool{}
		for _, r := range list {
			if r.Window == Short && r.To != (schema.Project{}) && !fed[r.To] {
				fed[r.To], feeders[r.To] = true, append(feeders[r.To], list)
			}
		}
	}
	return feeders
}

// verdict is a route, as far as it concerns one project's window.
type verdict struct {
	*selection.Selection
	short bool
}

// windows has lists of which any may make one of a project's series short, by its first verdict that takes it.
type windows struct {
	lists [][]verdict

	mutex sync.Mutex
	// named has what is left of the lists for a metric's two names.
	named map[[2]string][][]verdict
}

func (s *state) windowsOf(project schema.Project) *windows {
	w := &windows{named: map[[2]string][][]verdict{}}
	add := func(origin schema.Project, routes []Route) {
		list := make([]verdict, len(routes))
		for i := range routes {
			r := &routes[i]
			list[i] = verdict{&r.Selection, r.Window == Short && r.destination(origin) == project}
		}
		w.lists = appendUseful(w.lists, list)
	}
	add(project, s.of(project))
	for _, routes := range s.feeders[project] {
		add(schema.Project{}, routes)
	}
	if len(w.lists) == 0 {
		return nil
	}
	return w
}

// appendUseful leaves out what follows the last short verdict.
func appendUseful(lists [][]verdict, list []verdict) [][]verdict {
	for len(list) > 0 && !list[len(list)-1].short {
		list = list[:len(list)-1]
	}
	if len(list) == 0 {
		return lists
	}
	return append(lists, list)
}

func (w *windows) naming(name, prometheusName string) [][]verdict {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	key := [2]string{name, prometheusName}
	lists, known := w.named[key]
	if known {
		return lists
	}
	for _, list := range w.lists {
		lists = appendUseful(lists, slices.DeleteFunc(slices.Clone(list), func(v verdict) bool { return !v.Names(name, prometheusName) }))
	}
	if len(w.named) >= maxJudged {
		clear(w.named)
	}
	w.named[key] = lists
	return lists
}

func (r *Router) windows(project schema.Project) *windows {
	s := r.state()
	if s == nil {
		return nil
	}
	return remembered(&s.windows, project.Owner(), func() *windows { return s.windowsOf(project.Owner()) })
}

// Shortens reports whether any series that a project stores may have the short window.
func (r *Router) Shortens(project schema.Project) bool { return r.windows(project) != nil }

// IsShort reports whether one has it.
func (r *Router) IsShort(project schema.Project, name, prometheusName string, resource, own labels.Labels) bool {
	w := r.windows(project)
	if w == nil {
		return false
	}
	var attributes selection.Attributes
	takes := func(v verdict) bool {
		if attributes == nil && len(v.Match) > 0 {
			attributes = selection.AttributesOfLabels(resource, own)
		}
		return v.Passes(attributes)
	}
	return slices.ContainsFunc(w.naming(name, prometheusName), func(list []verdict) bool {
		first := slices.IndexFunc(list, takes)
		return first >= 0 && list[first].short
	})
}
