// Package routing says what routes mean: which project takes a series, and how long it stays hot there.
package routing

import (
	"errors"
	"fmt"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Window is how long points stay in the hot store.
type Window string

// The windows. A route that names none has the long one.
const (
	Long  Window = "long"
	Short Window = "short"
)

// Route acts on some series. Compile comes before any use.
type Route struct {
	selection.Selection
	// To is zero for the project that was written to.
	To     schema.Project
	Drop   bool
	Window Window
	// Line is where the configuration has it. A sender is told that, and not the name of a project that is closed to it.
	Line int
}

// Compile checks the route. One without metrics takes them all.
func (r *Route) Compile() error {
	if r.Metrics == nil {
		r.Metrics = []string{"*"}
	}
	switch keeps := r.To != (schema.Project{}) || r.Window != ""; {
	case r.Drop && keeps:
		return errors.New("a route that drops cannot also have to or window")
	case !r.Drop && !keeps:
		return errors.New(`a route needs an action: "to: GROUP/PROJECT", "drop: true", "window: short" or "window: long"`)
	}
	return r.Selection.Compile()
}

// destination is where the route sends what was written to a project, unless it drops that.
func (r *Route) destination(origin schema.Project) schema.Project {
	if r.To == (schema.Project{}) {
		return origin
	}
	return r.To
}

// Settings are the configured routes. Of those that take a series the first counts: a project's, its tenant's, and then the shared.
type Settings struct {
	Projects map[schema.Project][]Route
	Tenants  map[schema.Tenant][]Route
	Shared   []Route
}

func (s *Settings) of(origin schema.Project) []Route {
	return slices.Concat(s.Projects[origin], s.Tenants[origin.Tenant], s.Shared)
}

// lists returns each section's routes, unless it has none.
func (s *Settings) lists() (all [][]Route) {
	for _, list := range s.Projects {
		all = append(all, list)
	}
	for _, list := range s.Tenants {
		all = append(all, list)
	}
	return slices.DeleteFunc(append(all, s.Shared), func(list []Route) bool { return len(list) == 0 })
}

// Summary has a line for each section with routes, in no order.
func (s *Settings) Summary() (lines []string) {
	add := func(owner string, list []Route) {
		if len(list) > 0 {
			lines = append(lines, fmt.Sprintf("routes of %s: %d", owner, len(list)))
		}
	}
	for project, list := range s.Projects {
		add("project "+project.String(), list)
	}
	for tenant, list := range s.Tenants {
		add("tenant "+string(tenant), list)
	}
	add("every project", s.Shared)
	return lines
}
