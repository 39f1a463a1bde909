package execute

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// group gathers the series of one result.
type group struct {
	metric     *plan.Metric
	first      *plan.Series
	attributes []Attribute

	mutex sync.Mutex
	eval.Folded
	// rounded says that ClickHouse added floats to a size where they skip integers.
	rounded bool
	// pooled is how much of the memory of its tallies and histograms has been counted.
	pooled int64
	traces traces
}

func (g *group) isIntegers() bool { return g.Traits&schema.HasFloats == 0 && g.IsExact() }

// clear forgets a group's points, but not its series' traits.
func (e *execution) clear(g *group) {
	traits := g.Traits
	_ = e.source.Turn.Points(-g.Points)
	g.Reset(g.Reading, g.Across)
	g.Traits, g.rounded = traits, false
}

// change runs an addition of some points to a group, and counts them and any memory that they take.
func (e *execution) change(g *group, points int64, add func()) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	add()
	if grown := g.PoolBytes() - g.pooled; grown > 0 {
		g.pooled += grown
		if err := e.hold(grown); err != nil {
			return err
		}
	}
	return e.source.Turn.Points(points)
}

// groupOf returns the group of a series, given the labels of its resource and its own.
func (e *execution) groupOf(s *plan.Series, resource, own []string) uint32 {
	by := e.Query.GroupBy
	if by == nil {
		return e.addGroup(s, mergeAttributes(resource, own))
	}
	value := func(i int) string {
		if len(own) > 0 && own[i] != "" {
			return own[i]
		}
		return resource[i]
	}
	e.groupKey = binary.LittleEndian.AppendUint64(e.groupKey[:0], uint64(s.Metric.ID))
	for i := range by.Keys {
		e.groupKey = appendText(e.groupKey, value(i))
	}
	number, found := e.groupNumbers[string(e.groupKey)]
	if !found {
		var attributes []Attribute
		for i, key := range by.Keys {
			if value(i) != "" {
				attributes = append(attributes, Attribute{key, value(i)})
			}
		}
		number = e.addGroup(s, attributes)
		e.groupNumbers[string(e.groupKey)] = number
	}
	return number
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

// AppendKey appends bytes that differ for any other list of attributes.
func AppendKey(key []byte, attributes ...Attribute) []byte {
	for _, a := range attributes {
		key = appendText(appendText(key, a.Key), a.Value)
	}
	return key
}

func (e *execution) addGroup(first *plan.Series, attributes []Attribute) uint32 {
	e.groups = append(e.groups, &group{
		metric: first.Metric, first: first, attributes: attributes,
		Folded: eval.Folded{Reading: first.Metric.Reading, Across: cmp.Or(e.Query.Across(), eval.Sum)},
	})
	return uint32(len(e.groups) - 1)
}

// mergeAttributes takes keys and values in turn. A series' own value wins.
func mergeAttributes(resource, own []string) []Attribute {
	merged := make([]Attribute, 0, (len(resource)+len(own))/2)
	for _, labels := range [...][]string{own, resource} {
		for pair := range slices.Chunk(labels, 2) {
			merged = append(merged, Attribute{pair[0], pair[1]})
		}
	}
	return sortedOnce(merged)
}

// sortedOnce orders attributes by key, and keeps the first of each.
func sortedOnce(attributes []Attribute) []Attribute {
	slices.SortStableFunc(attributes, func(a, b Attribute) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(attributes, func(a, b Attribute) bool { return a.Key == b.Key })
}

// key is the same for groups of one metric that show the same.
func (g *group) key() string {
	return string(AppendKey(binary.LittleEndian.AppendUint64(nil, uint64(g.metric.ID)), g.attributes...))
}

// compare orders groups by what they show and then, as two may show the same, by their ids.
func (g *group) compare(other *group) int {
	if order := cmp.Or(strings.Compare(g.metric.Name, other.metric.Name), CompareAttributes(g.attributes, other.attributes)); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(g.metric.Unit, other.metric.Unit), cmp.Compare(g.metric.ID, other.metric.ID),
		g.first.Resource.Compare(other.first.Resource), g.first.Attributes.Compare(other.first.Attributes))
}

// CompareAttributes orders two lists.
func CompareAttributes(a, b []Attribute) int {
	return slices.CompareFunc(a, b, func(a, b Attribute) int {
		return cmp.Or(strings.Compare(a.Key, b.Key), strings.Compare(a.Value, b.Value))
	})
}
