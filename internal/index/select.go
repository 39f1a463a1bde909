package index

import (
	"math/bits"
	"slices"
)

// Condition tests one label. A missing label is the empty text.
type Condition struct {
	// Names has the label's name in each naming.
	Names   [namings]string
	Matches func(value string) bool
	// Values is empty, or else holds all that match.
	Values []string
	// Operator and Operands say the same as Matches, for an index in another process.
	Operator string
	Operands []string
}

// Selector is the series of some metrics that pass all conditions.
type Selector struct {
	Metrics    []*Metric
	Conditions []Condition
	// ByKeys shows every metric's attributes as they were sent.
	ByKeys bool
	// ForPoints lets it leave out series that have no points in the time that is read.
	ForPoints bool
}

// Selection is what a selector finds.
type Selection struct {
	Series []*Series
	// Ambiguous has the metrics of which two series may have the same labels in PromQL.
	Ambiguous []*Metric
}

// scanAdvantage is how much quicker a series is met in its resource's order than through the inverted index.
const scanAdvantage = 8

// Select finds a selector's series, those of a member mostly together.
func (x *Index) Select(sel Selector) (found Selection) {
	var judges [namings]judge
	wanted := make(map[*listing]*test, len(sel.Metrics))
	var tests []*test
	total := 0
	for _, m := range sel.Metrics {
		l := x.listings[m.ID]
		if l == nil || wanted[l] != nil {
			continue
		}
		naming := l.Naming
		if sel.ByKeys {
			naming = AsSent
		}
		judges[naming].naming, judges[naming].conditions = naming, sel.Conditions
		wanted[l] = newTest(l, &judges[naming])
		if tests, total = append(tests, wanted[l]), total+l.series; l.ambiguous {
			found.Ambiguous = append(found.Ambiguous, l.Metric)
		}
	}
	uses, narrowed := x.narrowest(sel.Conditions, total/scanAdvantage)
	if narrowed {
		found.Series = throughUses(uses, wanted)
		return found
	}
	if len(sel.Conditions) == 0 {
		found.Series = make([]*Series, 0, total)
	}
	for _, t := range tests {
		for _, m := range t.members {
			found.Series = t.appendPassing(found.Series, m, m.series)
		}
	}
	return found
}

// narrowest returns the uses of the values of the condition that leaves the
// fewest members and series to look at, if those are fewer than a limit.
func (x *Index) narrowest(conditions []Condition, limit int) (best []*use, found bool) {
	for _, c := range conditions {
		if len(c.Values) == 0 || slices.Contains(c.Values, "") || x.uses == nil {
			continue
		}
		var uses []*use
		cost := 0
		for _, name := range slices.Compact(c.Names[:]) {
			for _, value := range c.Values {
				for _, u := range x.withLabel[name].uses(value) {
					if cost += len(u.members) + len(u.series); cost >= limit {
						break
					}
					uses = append(uses, u)
				}
			}
		}
		if cost < limit {
			best, limit, found = uses, cost, true
		}
	}
	return best, found
}

func throughUses(uses []*use, wanted map[*listing]*test) (found []*Series) {
	// A set may have several of the values, and a series may have them in both its sets.
	sets, whole := make(map[*Set]bool, len(uses)), map[*Member]bool{}
	uses = slices.DeleteFunc(uses, func(u *use) bool {
		again := sets[u.set]
		sets[u.set] = true
		return again
	})
	for _, u := range uses {
		for _, m := range u.members {
			if t := wanted[m.listing]; t != nil {
				found, whole[m] = t.appendPassing(found, m, m.series), true
			}
		}
	}
	for _, u := range uses {
		for i, s := range u.series {
			if t := wanted[s.listing]; t != nil && !whole[s.Member] {
				found = t.appendPassing(found, s.Member, u.series[i:i+1])
			}
		}
	}
	return found
}

// verdict has a bit for each of the first 64 conditions: whether a set has its label, and whether it fails.
type verdict struct{ has, fails uint64 }

// judge applies the conditions in one naming.
type judge struct {
	naming     Naming
	conditions []Condition
	own        Memo[verdict]
}

// test is a judge for one metric.
type test struct {
	*listing
	*judge
	// shared marks the conditions whose label a point may have.
	shared uint64
}

const maskBits = 64

func newTest(l *listing, j *judge) *test {
	t := &test{listing: l, judge: j}
	for i, c := range j.conditions[:min(len(j.conditions), maskBits)] {
		if l.origins[j.naming][c.Names[j.naming]].isOwn {
			t.shared |= 1 << i
		}
	}
	return t
}

func (j *judge) ofOwn(set *Set) (v verdict) {
	for i, c := range j.conditions[:min(len(j.conditions), maskBits)] {
		if value := set.Labels[j.naming].Get(c.Names[j.naming]); value != "" {
			if v.has |= 1 << i; !c.Matches(value) {
				v.fails |= 1 << i
			}
		}
	}
	return v
}

// appendPassing appends those of a member's series that pass.
func (t *test) appendPassing(dst []*Series, m *Member, series []*Series) []*Series {
	// open marks the conditions that a point's own label decides, and failed those that the resource fails.
	open, failed := t.shared, uint64(0)
	// The conditions that can rule out the whole resource come first.
	all := uint64(1)<<min(len(t.conditions), maskBits) - 1
	for _, group := range [...]uint64{all &^ t.shared, t.shared} {
		for ; group != 0; group &= group - 1 {
			i := bits.TrailingZeros64(group)
			value, wins := m.Resource.ofResource(t.naming, t.conditions[i].Names[t.naming])
			if wins {
				open &^= 1 << i
			}
			if !t.conditions[i].Matches(value) {
				if failed |= 1 << i; failed&^open != 0 {
					return dst
				}
			}
		}
	}
	rest := t.conditions[min(len(t.conditions), maskBits):]
	if open == 0 && len(rest) == 0 {
		return append(dst, series...)
	}
	ofOwn := t.ofOwn
	for _, s := range series {
		if own := t.own.Get(s.Own, ofOwn); own.fails&open|failed&^own.has == 0 && (len(rest) == 0 || s.passes(t.naming, rest)) {
			dst = append(dst, s)
		}
	}
	return dst
}

func (s *Series) passes(naming Naming, conditions []Condition) bool {
	return !slices.ContainsFunc(conditions, func(c Condition) bool { return !c.Matches(Get(naming, s.Resource, s.Own, c.Names[naming])) })
}

// ofResource returns a label, and whether it wins over a point's own.
func (s *Set) ofResource(naming Naming, name string) (value string, wins bool) {
	if naming == Translated {
		if value := s.Target.Get(name); value != "" {
			return value, true
		}
	}
	return s.Labels[naming].Get(name), false
}

// Get returns a label of the series that has two sets.
func Get(naming Naming, resource, own *Set, name string) string {
	value, wins := resource.ofResource(naming, name)
	if ofPoint := own.Labels[naming].Get(name); ofPoint != "" && !wins {
		return ofPoint
	}
	return value
}
