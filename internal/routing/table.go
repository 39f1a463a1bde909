package routing

import (
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Place is one of a table's destinations.
type Place int32

// The first places of every table.
const (
	Origin Place = iota
	Dropped
)

// maxRemembered bounds the metrics of a table.
const maxRemembered = 1 << 18

// Destination is a project, with the line of the first route that names it.
type Destination struct {
	schema.Project
	Line int
}

// Table is the routes of one project's writes. Its users hold its lock, for as many points as they like.
type Table struct {
	// Destinations has each Place. It never changes.
	Destinations []Destination

	picker *selection.Picker
	routes []Route
	places []Place
	// taken has where the series of verbatim metrics have gone, by name.
	taken map[string][]Place
}

func newTable(origin schema.Project, routes []Route) *Table {
	t := &Table{Destinations: []Destination{Origin: {Project: origin}, Dropped: {}}, routes: routes, taken: map[string][]Place{}}
	selections, known := make([]*selection.Selection, len(routes)), map[schema.Project]Place{origin: Origin}
	for i := range routes {
		r, to := &routes[i], routes[i].destination(origin)
		place, found := known[to]
		if r.Drop {
			place = Dropped
		} else if !found {
			place, t.Destinations = Place(len(t.Destinations)), append(t.Destinations, Destination{to, r.Line})
			known[to] = place
		}
		selections[i], t.places = &r.Selection, append(t.places, place)
	}
	t.picker = selection.NewPicker(selections)
	return t
}

// Lock implements sync.Locker.
func (t *Table) Lock() { t.picker.Lock() }

// Unlock implements sync.Locker.
func (t *Table) Unlock() { t.picker.Unlock() }

// Class keeps a reference to the set.
func (t *Table) Class(id schema.SetID, set schema.Set) selection.Classed {
	return t.picker.Class(id, set)
}

// Metric is what a table says of one, for as long as its descriptor lives.
type Metric struct {
	table  *Table
	picked *selection.Metric
	// verbatim is its descriptor, or nil for one of OTLP. noted has where its series are known to go.
	verbatim schema.Descriptor
	noted    []Place
	// last is the place of the last series, if there was one, which had these classes.
	last          Place
	hasLast       bool
	resource, own uint64
}

// Metric returns what the routes say of one.
func (t *Table) Metric(id schema.MetricID, descriptor schema.Descriptor) Metric {
	m := Metric{table: t, picked: t.picker.Metric(id, descriptor)}
	if descriptor.Verbatim() {
		m.verbatim = descriptor
	}
	return m
}

// Place returns that of one of the metric's series.
func (m *Metric) Place(resource, own *selection.Classed) Place {
	if !m.hasLast || resource.Class != m.resource || own.Class != m.own {
		m.find(resource, own)
	}
	return m.last
}

func (m *Metric) find(resource, own *selection.Classed) {
	m.last, m.hasLast, m.resource, m.own = Origin, true, resource.Class, own.Class
	if taking := m.picked.Series(resource, own); len(taking) > 0 {
		m.last = m.table.places[taking[0]]
	}
	if m.verbatim != nil && !slices.Contains(m.noted, m.last) {
		m.noted = m.table.note(m.verbatim.Metric().Name, m.last)
	}
}

func (t *Table) note(name string, place Place) []Place {
	places := t.taken[name]
	if !slices.Contains(places, place) {
		if len(t.taken) >= maxRemembered {
			clear(t.taken)
		}
		places = append(places, place)
		t.taken[name] = places
	}
	return places
}

// memberSuffixes turn the name of a Prometheus family into those of its metrics.
var memberSuffixes = []string{"", "_total", "_bucket", "_count", "_sum", "_created", "_gcount", "_gsum", "_info"}

// Family returns the places of what remote write says of one: wherever its series have gone. If none
// has come, it is the place of a series that passes no matcher, so that no project learns of another's metrics.
func (t *Table) Family(name string) (places []Place) {
	members := make([]string, len(memberSuffixes))
	for i, suffix := range memberSuffixes {
		members[i] = name + suffix
		places = append(places, t.taken[members[i]]...)
	}
	if len(places) > 0 {
		slices.Sort(places)
		return slices.Compact(places)
	}
	for i := range t.routes {
		if r := &t.routes[i]; len(r.Match) == 0 && slices.ContainsFunc(members, func(member string) bool { return r.Names(member, member) }) {
			return []Place{t.places[i]}
		}
	}
	return []Place{Origin}
}
