package insights

import (
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// maxListed bounds the series of one request.
	maxListed = 20_000_000
	// rosterMetrics is how many ids go into one statement.
	rosterMetrics = 512

	// About the memory of a series, with what is worked out for it, and of a set without its text.
	memberBytes = 48
	setBytes    = 160
)

// The layers of a series' attributes.
const (
	resourceLayer = iota
	ownLayer
	layers
)

// member is a series, by the places of its sets in a roster.
type member [layers]uint32

// roster has some metrics' series, with each set of attributes once.
type roster struct {
	// members are in order, and size counts them.
	size    int
	members map[schema.MetricID][]member
	ids     [layers][]schema.SetID
	sets    [layers][]labels.Labels
}

// readRoster has the series of a scan's days.
func (s *Survey) readRoster(ctx context.Context, scan plan.Scan, metrics []schema.MetricID) (*roster, error) {
	var (
		r      = &roster{members: map[schema.MetricID][]member{}}
		places = [layers]map[schema.SetID]uint32{{}, {}}
		metric proto.ColUInt64
		ids    [layers]proto.ColUInt128
	)
	err := storage.EachRow(ctx, s.ClickHouse, scan.Series(slices.Clone(metrics), nil), func(i int) error {
		var one member
		bytes := int64(memberBytes)
		for layer := range layers {
			id := storage.SetID(ids[layer][i])
			place, known := places[layer][id]
			if !known {
				place, bytes = uint32(len(r.ids[layer])), bytes+setBytes
				places[layer][id], r.ids[layer] = place, append(r.ids[layer], id)
			}
			one[layer] = place
		}
		r.members[schema.MetricID(metric[i])] = append(r.members[schema.MetricID(metric[i])], one)
		if s.listed++; s.listed > maxListed {
			return fmt.Errorf("%w: its metrics have more than %d series: name fewer", execute.ErrTooLarge, maxListed)
		}
		return s.Turn.Memory(bytes)
	}, &metric, &ids[resourceLayer], &ids[ownLayer])
	for layer, statement := range [layers]storage.Statement{scan.ResourceSets(r.ids[resourceLayer]), scan.PointSets(slices.Clone(metrics), r.ids[ownLayer])} {
		if err != nil {
			return nil, err
		}
		var id proto.ColUInt128
		attributes := stored.NewAttributes()
		r.sets[layer] = make([]labels.Labels, len(r.ids[layer]))
		err = storage.EachRow(ctx, s.ClickHouse, statement, func(i int) error {
			set := attributes.Row(i)
			r.sets[layer][places[layer][storage.SetID(id[i])]] = set
			return s.Turn.Memory(2 * int64(set.ByteSize()))
		}, &id, attributes.Keys, attributes.Values)
	}
	for id, all := range r.members {
		slices.SortFunc(all, func(a, b member) int { return slices.Compare(a[:], b[:]) })
		r.members[id] = slices.Compact(all)
		r.size += len(r.members[id])
	}
	return r, err
}

// eachRoster visits some metrics, and holds the series of only a few at a time.
func (s *Survey) eachRoster(ctx context.Context, scan plan.Scan, metrics []*Metric, visit func(*Metric, *roster) error) error {
	for some := range slices.Chunk(metrics, rosterMetrics) {
		var ids []schema.MetricID
		for _, m := range some {
			ids = append(ids, m.id)
		}
		mark := s.Turn.Mark()
		r, err := s.readRoster(ctx, scan, ids)
		for i := 0; err == nil && i < len(some); i++ {
			if err = context.Cause(ctx); err == nil {
				err = visit(some[i], r)
			}
		}
		if err != nil {
			return err
		}
		s.Turn.Rewind(mark)
	}
	return nil
}

func (r *roster) seriesID(m *Metric, one member) schema.SeriesID {
	return schema.SeriesID{Metric: m.id, Resource: r.ids[resourceLayer][one[resourceLayer]], Attributes: r.ids[ownLayer][one[ownLayer]]}
}

func (r *roster) setOf(one member, layer int) labels.Labels { return r.sets[layer][one[layer]] }

// ruleOf returns the first of some rules that takes a series, or nil. They all name its metric.
func (r *roster) ruleOf(one member, rules []*aggregation.Rule) *aggregation.Rule {
	var attributes selection.Attributes
	for _, rule := range rules {
		if attributes == nil && len(rule.Match) > 0 {
			attributes = selection.AttributesOfLabels(r.setOf(one, resourceLayer), r.setOf(one, ownLayer))
		}
		if rule.Passes(attributes) {
			return rule
		}
	}
	return nil
}

func naming(m *Metric, rules []*aggregation.Rule) []*aggregation.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(rule *aggregation.Rule) bool { return !rule.Names(m.Name, m.PrometheusName) })
}

// hashOf is such that the sum over what a rule keeps of a series tells its output from any other.
func hashOf(layer int, attribute labels.Label) uint64 {
	return xxh3.HashStringSeed(attribute.Value, xxh3.HashStringSeed(attribute.Name, uint64(layer)))
}

// storedPerOutput is how many series hold one of an aggregate. A gauge has one for each statistic.
func storedPerOutput(m *Metric) int64 {
	if m.kind.Monotonic() {
		return 1
	}
	return int64(len(schema.AggregateSides))
}
