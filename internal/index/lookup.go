package index

import (
	"slices"
)

// Directory lists what PromQL shows of all the series of an inverted index
// that are present. For each thing it stops at the first series that has it.
type Directory struct {
	*Index
	IsPresent func(*Series) bool
}

// LabelNames returns those that come from attributes, in no order.
func (d Directory) LabelNames() (names []string) {
	for name, byValue := range d.withLabel {
		if !d.mayShow(name) {
			continue
		}
		for value, uses := range byValue {
			if d.shows(name, value, uses) {
				names = append(names, name)
				break
			}
		}
	}
	return names
}

// mayShow tells a label from the key that it is translated from.
func (d Directory) mayShow(name string) bool {
	for _, l := range d.listings {
		if _, found := l.origins[l.Naming][name]; found {
			return true
		}
	}
	return false
}

// LabelValues returns those that come from attributes, in no order.
func (d Directory) LabelValues(name string) (values []string) {
	for value, uses := range d.withLabel[name] {
		if d.shows(name, value, uses) {
			values = append(values, value)
		}
	}
	return values
}

func (d Directory) shows(name, value string, uses []*use) bool {
	isWitness := func(s *Series) bool { return d.IsPresent(s) && Get(s.Metric.Naming, s.Resource, s.Own, name) == value }
	return slices.ContainsFunc(uses, func(u *use) bool {
		return slices.ContainsFunc(u.series, isWitness) ||
			slices.ContainsFunc(u.members, func(m *Member) bool { return slices.ContainsFunc(m.series, isWitness) })
	})
}

// Examples returns a series of each metric.
func (d Directory) Examples() (examples []*Series) {
	for _, l := range d.listings {
		for _, m := range slices.Backward(l.members) {
			if at := slices.IndexFunc(m.series, d.IsPresent); at >= 0 {
				examples = append(examples, m.series[at])
				break
			}
		}
	}
	return examples
}
