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

// maxRemembered bounds the sets and the metrics of a table.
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
	// keys are those that any route looks at, and classes has the Class of sets.
	keys    map[string]bool
	classes map[schema.SetID]uint64
	// taken has where the series of verbatim metrics have gone, by name.
	taken map[string][]Place
}

func newTable(origin schema.Project, routes []Route) *Table {
	t := &Table{Destinations: []Destination{Origin: {Project: origin}, Dropped: {}}, routes: routes, taken: map[string][]Place{}}
	t.keys, t.classes = map[string]bool{}, map[schema.SetID]uint64{}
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
		for _, key := range r.Keys() {
			t.keys[key] = true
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

// Classed is a set of attributes with a hash of those that any route looks at. Series are judged by
// their classes, of which there are few, so a new pod or a million series add nothing to look through.
type Classed struct {
	set   schema.Set
	class uint64
}

// Class keeps a reference to the set.
func (t *Table) Class(id schema.SetID, set schema.Set) Classed {
	class, known := t.classes[id]
	if known || len(t.keys) == 0 {
		return Classed{set, class}
	}
	var relevant schema.Set
	for key, value := range set.All() {
		if t.keys[selection.Key(string(key))] {
			relevant = relevant.With(schema.Attribute{Key: key, Value: value})
		}
	}
	if len(t.classes) >= maxRemembered {
		clear(t.classes)
	}
	t.classes[id] = relevant.ID().Low
	return Classed{set, t.classes[id]}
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
func (m *Metric) Place(resource, own *Classed) Place {
	if !m.hasLast || resource.class != m.resource || own.class != m.own {
		m.find(resource, own)
	}
	return m.last
}

func (m *Metric) find(resource, own *Classed) {
	m.last, m.hasLast, m.resource, m.own = Origin, true, resource.class, own.class
	if taking := m.picked.Series(schema.SetID{Low: resource.class}, schema.SetID{Low: own.class}, resource.set, own.set); len(taking) > 0 {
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
