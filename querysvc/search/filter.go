package search

import (
	"iter"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

// Filters must all hold.
type Filters []Filter

// Filter is a leaf or a choice. A leaf tests an attribute of the point or, if it has none of that key, of its resource.
type Filter struct {
	Key string
	eval.Matcher
	// Place numbers the leaves of a query.
	Place int
	// Any is nil in a leaf, and otherwise has the choices of which one must hold.
	Any []Filters
}

// LeafSet has a bit for the place of each leaf.
type LeafSet [(maxKeys + 63) / 64]uint64

// Add sets a leaf's bit.
func (s *LeafSet) Add(leaf *Filter) { s[leaf.Place/64] |= 1 << (leaf.Place % 64) }

// Has reports whether it is set.
func (s *LeafSet) Has(leaf *Filter) bool { return s[leaf.Place/64]>>(leaf.Place%64)&1 != 0 }

// Leaves yields them all.
func (all Filters) Leaves() iter.Seq[*Filter] {
	return func(yield func(*Filter) bool) { all.each(yield) }
}

func (all Filters) each(yield func(*Filter) bool) bool {
	for i := range all {
		f := &all[i]
		if f.Any == nil && !yield(f) || slices.ContainsFunc(f.Any, func(choice Filters) bool { return !choice.each(yield) }) {
			return false
		}
	}
	return true
}

// Hold reports whether they do, given the leaves that pass.
func (all Filters) Hold(passing *LeafSet) bool {
	for i := range all {
		if !all[i].holds(passing) {
			return false
		}
	}
	return true
}

func (f *Filter) holds(passing *LeafSet) bool {
	for _, choice := range f.Any {
		if choice.Hold(passing) {
			return true
		}
	}
	return f.Any == nil && passing.Has(f)
}

// Given returns what is left once a key is known to have a value, and whether that can still hold.
func (all Filters) Given(key, value string) (rest Filters, possible bool) {
	for _, f := range all {
		if f.Any == nil && f.Key == key {
			if !f.Accepts(value) {
				return nil, false
			}
			continue
		}
		choices := f.Any
		if f.Any = nil; choices != nil {
			for _, choice := range choices {
				if left, possible := choice.Given(key, value); possible {
					f.Any = append(f.Any, left)
				}
			}
			if f.Any == nil {
				return nil, false
			}
		}
		rest = append(rest, f)
	}
	return rest, true
}

// Names returns all the metric names that can pass, or nil if they cannot be listed.
func (all Filters) Names() []string {
	for _, f := range all {
		var names []string
		if f.Key == NameKey {
			names = f.Values()
		}
		for _, choice := range f.Any {
			own := choice.Names()
			if names = append(names, own...); own == nil {
				names = nil
				break
			}
		}
		if len(names) > 0 {
			return names
		}
	}
	return nil
}
