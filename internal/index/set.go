// Package index finds a project's series by their attributes. The hot store
// keeps one, and a read of ClickHouse builds one of the series that it names.
package index

import (
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/otlptranslator"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Naming is how attributes are shown.
type Naming uint8

// The namings: by their keys, or as the labels that Prometheus makes of them.
const (
	AsSent Naming = iota
	Translated
	namings
)

// Set is the attributes of a resource or of a point. It never changes.
type Set struct {
	ID     schema.SetID
	Labels [namings]labels.Labels
	// Target is the job and instance that a resource translates to. They win over all other labels.
	Target labels.Labels
	// Info is a resource as target_info shows it, or nil if that does not.
	Info *Set
}

// NoAttributes is the empty set.
var NoAttributes = NewSet(schema.Set{}.ID(), labels.EmptyLabels())

// Attributes returns a set's keys and values, in memory of their own.
func Attributes(set schema.Set) labels.Labels {
	var b labels.ScratchBuilder
	for key, value := range set.All() {
		b.Add(string(key), string(value))
	}
	return b.Labels()
}

// NewSet returns a point's set.
func NewSet(id schema.SetID, attributes labels.Labels) *Set {
	return &Set{ID: id, Labels: [namings]labels.Labels{attributes, Translate(attributes)}}
}

// The resource attributes that make job and instance.
const (
	serviceNamespace = "service.namespace"
	serviceName      = "service.name"
	serviceInstance  = "service.instance.id"
)

// NewResource returns a resource's set.
func NewResource(id schema.SetID, attributes labels.Labels) *Set {
	s := NewSet(id, attributes)
	job := attributes.Get(serviceName)
	if namespace := attributes.Get(serviceNamespace); job != "" && namespace != "" {
		job = namespace + "/" + job
	}
	s.Target = labels.FromStrings(model.InstanceLabel, attributes.Get(serviceInstance), model.JobLabel, job).WithoutEmpty()
	if s.Target.IsEmpty() {
		return s // As is every resource of remote write.
	}
	if info := Translate(labels.NewBuilder(attributes).Del(serviceNamespace, serviceName, serviceInstance).Labels()); !info.IsEmpty() {
		s.Info = &Set{ID: id, Labels: [namings]labels.Labels{Translated: info}, Target: s.Target}
	}
	return s
}

// Has reports whether the set shows a label in any naming.
func (s *Set) Has(name string) bool {
	return s.Labels[AsSent].Has(name) || s.Labels[Translated].Has(name)
}

// With returns a copy that has a label in every naming or, if the value is empty, in none.
func (s *Set) With(name, value string) *Set {
	with := &Set{ID: s.ID, Target: s.Target}
	for naming, shown := range s.Labels {
		with.Labels[naming] = labels.NewBuilder(shown).Set(name, value).Labels()
	}
	return with
}

// Bytes is about the set's memory.
func (s *Set) Bytes() int {
	const overhead = 96
	total := overhead + int(s.Labels[AsSent].ByteSize()+s.Labels[Translated].ByteSize()+s.Target.ByteSize())
	if s.Info != nil {
		total += s.Info.Bytes()
	}
	return total
}

// LabelName returns the label that an attribute key becomes, or "" if there is none.
func LabelName(key string) string {
	if key != "" && key[0] != '_' && model.LegacyValidation.IsValidLabelName(key) {
		return key
	}
	//nolint:staticcheck // Deprecated, but still what Prometheus does by default.
	namer := otlptranslator.LabelNamer{UnderscoreLabelSanitization: true, PreserveMultipleUnderscores: true}
	name, _ := namer.Build(key)
	return name
}

// AskedName returns the translated label that a caller means, who may use an attribute's own key.
func AskedName(name string) string {
	if model.LegacyValidation.IsValidLabelName(name) {
		return name
	}
	return LabelName(name)
}

// MayShow reports whether an attribute may have a part in a label that a caller names, in either naming.
func MayShow(key, name string) bool {
	return key == name || LabelName(key) == AskedName(name) ||
		name == model.JobLabel && (key == serviceName || key == serviceNamespace) || name == model.InstanceLabel && key == serviceInstance
}

// Translate returns attributes as labels. The values of keys that become one label are joined.
func Translate(attributes labels.Labels) labels.Labels {
	var out []labels.Label
	changed := false
	attributes.Range(func(a labels.Label) {
		name := LabelName(a.Name)
		changed = changed || name != a.Name || name == ""
		if at := slices.IndexFunc(out, func(l labels.Label) bool { return l.Name == name }); at >= 0 {
			out[at].Value += ";" + a.Value
		} else if name != "" {
			out = append(out, labels.Label{Name: name, Value: a.Value})
		}
	})
	if !changed {
		return attributes
	}
	return labels.New(out...)
}

// Memo remembers something of each set. It is quickest when sets come again in
// the same order, as the series of one resource after another bring them.
type Memo[T any] struct {
	entries []memoEntry[T]
	places  map[*Set]int
	next    int
}

type memoEntry[T any] struct {
	set   *Set
	value T
}

// Get calls compute unless it remembers the set.
func (m *Memo[T]) Get(set *Set, compute func(*Set) T) T {
	if m.next < len(m.entries) && m.entries[m.next].set == set {
		m.next++
		return m.entries[m.next-1].value
	}
	return m.find(set, compute)
}

func (m *Memo[T]) find(set *Set, compute func(*Set) T) T {
	// Past this many, sets are seldom met twice.
	const most = 16 << 10
	if place, found := m.places[set]; found {
		m.next = place + 1
		return m.entries[place].value
	}
	value := compute(set)
	if m.places == nil {
		m.places = map[*Set]int{}
	}
	if len(m.entries) < most {
		m.places[set], m.entries = len(m.entries), append(m.entries, memoEntry[T]{set, value})
		m.next = len(m.entries)
	}
	return value
}

// SetOf undoes Attributes.
func SetOf(attributes labels.Labels) (set schema.Set) {
	attributes.Range(func(l labels.Label) { set = set.With(schema.Attribute{Key: []byte(l.Name), Value: []byte(l.Value)}) })
	return set
}
