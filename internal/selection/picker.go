package selection

import (
	"fmt"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// A picker forgets all that it has found once it knows this many metrics, sets or kinds of series.
const (
	maxMetrics = 1 << 18
	maxSets    = 1 << 18
	maxSeries  = 1 << 22
)

// Picker finds which of a list of selections take a series. It tests each metric and each series once, so a point
// costs a look-up however long the list is. Its users hold its lock, for as many points as they like.
type Picker struct {
	sync.Mutex
	all []*Selection
	// byName has the places of the selections that name a metric outright, and patterned those with a pattern.
	byName    map[string][]int32
	patterned []int32

	// keys are those that any selection looks at, and classes has the Class of sets.
	keys    map[string]bool
	classes map[schema.SetID]uint64

	metrics map[schema.MetricID]*Metric
	series  int
	// answers has each list of places once, so that those of many series stay in a core's cache.
	answers map[string][]int32
}

// NewPicker takes selections that have been compiled.
func NewPicker(all []*Selection) *Picker {
	p := &Picker{all: all, byName: map[string][]int32{}, metrics: map[schema.MetricID]*Metric{}}
	p.keys, p.classes, p.answers = map[string]bool{}, map[schema.SetID]uint64{}, map[string][]int32{}
	for place, s := range all {
		for _, key := range s.Keys() {
			p.keys[key] = true
		}
		for _, name := range s.names {
			p.byName[name] = append(p.byName[name], int32(place))
		}
		if s.patterns != nil {
			p.patterned = append(p.patterned, int32(place))
		}
	}
	return p
}

// Classed is a set of attributes with a hash of those that any selection looks at. Series are judged by
// their classes, of which there are few, so a new pod or a million series add nothing to look through.
type Classed struct {
	Set   schema.Set
	Class uint64
}

// Class keeps a reference to the set.
func (p *Picker) Class(id schema.SetID, set schema.Set) Classed {
	class, known := p.classes[id]
	if known || len(p.keys) == 0 {
		return Classed{set, class}
	}
	var relevant schema.Set
	for key, value := range set.All() {
		if p.keys[Key(string(key))] {
			relevant = relevant.With(schema.Attribute{Key: key, Value: value})
		}
	}
	if len(p.classes) >= maxSets {
		clear(p.classes)
	}
	p.classes[id] = relevant.ID().Low
	return Classed{set, p.classes[id]}
}

// Taking is Series for one alone. It takes the lock itself.
func (p *Picker) Taking(id schema.SeriesID, descriptor schema.Descriptor, resource, own schema.Set) []int32 {
	p.Lock()
	defer p.Unlock()
	return p.Metric(id.Metric, descriptor).Series(new(p.Class(id.Resource, resource)), new(p.Class(id.Attributes, own)))
}

// Metric is what a picker has found of one.
type Metric struct {
	// Named has the places of the selections that name it, in order.
	Named []int32

	picker *Picker
	// byValue has those that need an attribute to have one value, and others the rest.
	byValue map[labels.Label][]int32
	others  []int32
	// series is nil if none of them has a matcher.
	series map[[2]uint64][]int32
}

// Metric returns what the selections say of one.
func (p *Picker) Metric(id schema.MetricID, descriptor schema.Descriptor) *Metric {
	if len(p.metrics) > maxMetrics || p.series > maxSeries {
		p.metrics, p.series, p.answers = map[schema.MetricID]*Metric{}, 0, map[string][]int32{}
	}
	m := p.metrics[id]
	if m == nil {
		said := descriptor.Metric()
		m = p.find(said.Name, said.PrometheusName())
		p.metrics[id] = m
	}
	return m
}

func (p *Picker) find(name, prometheusName string) *Metric {
	named := slices.Concat(p.byName[name], p.byName[prometheusName], p.patterned)
	slices.Sort(named)
	named = slices.DeleteFunc(slices.Compact(named), func(place int32) bool { return !p.all[place].Names(name, prometheusName) })
	m := &Metric{picker: p, Named: slices.Clone(named)}
	for _, place := range m.Named {
		matchers := p.all[place].matchers
		if len(matchers) > 0 && m.series == nil {
			m.series, m.byValue = map[[2]uint64][]int32{}, map[labels.Label][]int32{}
		}
		if at := slices.IndexFunc(matchers, func(m *labels.Matcher) bool { return m.Type == labels.MatchEqual && m.Value != "" }); at >= 0 {
			needed := labels.Label{Name: matchers[at].Name, Value: matchers[at].Value}
			m.byValue[needed] = append(m.byValue[needed], place)
		} else {
			m.others = append(m.others, place)
		}
	}
	return m
}

// IsWhole reports whether each selection that names the metric takes all its series.
func (m *Metric) IsWhole() bool { return m.series == nil }

// Series returns the places of the selections that take one of the metric's series, in order. The caller must not change them.
func (m *Metric) Series(resource, own *Classed) []int32 {
	if m.series == nil {
		return m.Named
	}
	key := [2]uint64{resource.Class, own.Class}
	taking, known := m.series[key]
	if known {
		return taking
	}
	attributes := AttributesOf(resource.Set, own.Set)
	add := func(places []int32) {
		for _, place := range places {
			if m.picker.all[place].Passes(attributes) {
				taking = append(taking, place)
			}
		}
	}
	add(m.others)
	for name, value := range attributes {
		add(m.byValue[labels.Label{Name: name, Value: value}])
	}
	slices.Sort(taking)
	if text := fmt.Sprint(taking); m.picker.answers[text] == nil {
		m.picker.answers[text] = taking
	} else {
		taking = m.picker.answers[text]
	}
	m.series[key] = taking
	m.picker.series++
	return taking
}
