package promstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var errTooManySeries = fmt.Errorf("%w: a selector's metrics have more than %d series", execute.ErrTooLarge, execute.MaxSeries)

// source is a stored series or, with no metric, a resource.
type source struct {
	plan.Series
	resource, own *set
	families      []*family
	verbatim      bool
}

// stream is one Prometheus series of one source.
type stream struct {
	*source
	*family
	// bound is a bucket's upper bound or a quantile's level, and below is the bound before it.
	bound, below float64
	boundLabel   []labels.Label
}

func (s *stream) layers() *layers {
	if s.part == targetInfo {
		return &layers{s.name, s.resource.target, s.resource.info}
	}
	if s.verbatim {
		return &layers{s.name, s.own.asSent, s.resource.asSent}
	}
	return &layers{s.name, s.boundLabel, s.resource.target, s.own.labels, s.resource.labels}
}

// streams returns those that a selector accepts, in the order of the tables.
// Numbers are known by the day, and may have no points in the range.
func (r *Range) streams(ctx context.Context, sel *selector) ([]stream, error) {
	if r.From > r.To {
		return nil, nil
	}
	sources, err := r.sources(ctx, sel)
	if err != nil {
		return nil, err
	}
	shapes, err := r.shapes(ctx, sources)
	if err != nil {
		return nil, err
	}
	var all []stream
	for _, src := range sources {
		for _, f := range src.families {
			start := len(all)
			all = appendStreams(all, stream{source: src, family: f}, shapes[src])
			kept := slices.DeleteFunc(all[start:], func(s stream) bool { return !s.layers().match(sel.bounds) })
			if all = all[:start+len(kept)]; len(all) > execute.MaxSeries {
				return nil, errTooManySeries
			}
		}
	}
	if sel.accepts(targetInfoName, targetInfoName) && sel.wanted == 0 {
		return r.appendTargets(ctx, all, sel)
	}
	return all, nil
}

// families returns those of each metric that a selector names. Names as they
// were sent count only if it finds nothing else, or sums would take in both.
func (r *Range) families(ctx context.Context, sel *selector) (map[schema.MetricID]source, error) {
	metrics, err := r.metrics(ctx)
	named := map[schema.MetricID]source{}
	for _, bySentName := range []bool{false, true} {
		for _, m := range metrics {
			if families := sel.families(m, bySentName); len(families) > 0 {
				named[m.ID] = source{Series: plan.Series{Metric: &m.Metric}, families: families, verbatim: m.verbatim}
			}
		}
		if len(named) > 0 {
			break
		}
	}
	return named, err
}

func (r *Range) sources(ctx context.Context, sel *selector) ([]*source, error) {
	named, err := r.families(ctx, sel)
	if err != nil || len(named) == 0 {
		return nil, err
	}
	var (
		metricID                 proto.ColUInt64
		resourceID, attributesID proto.ColUInt128
		traits                   proto.ColUInt8
		sources                  []*source
		resources, own           = sets{}, sets{}
		metrics                  = slices.Collect(maps.Keys(named))
	)
	err = r.each(ctx, r.Series(metrics), func(i int) error {
		if sel.wanted == schema.Delta && schema.Traits(traits[i])&schema.HasDeltas == 0 {
			return nil
		}
		src := named[schema.MetricID(metricID[i])]
		src.Resource, src.Attributes = storage.SetID(resourceID[i]), storage.SetID(attributesID[i])
		resources[src.Resource], own[src.Attributes] = nil, nil
		if sources = append(sources, &src); len(sources) > execute.MaxSeries {
			return errTooManySeries
		}
		return nil
	}, &metricID, &resourceID, &attributesID, &traits)
	if err == nil {
		err = r.fill(ctx, resources, true, r.ResourceSets)
	}
	if err == nil {
		err = r.fill(ctx, own, false, func(ids []schema.SetID) storage.Statement { return r.PointSets(metrics, ids) })
	}
	sources = slices.DeleteFunc(sources, func(src *source) bool {
		src.resource, src.own = resources[src.Resource], own[src.Attributes]
		return src.resource == nil || src.own == nil || !(&stream{source: src, family: src.families[0]}).layers().match(sel.attributes)
	})
	slices.SortFunc(sources, func(a, b *source) int {
		if a.Metric != b.Metric {
			return cmp.Compare(a.Metric.ID, b.Metric.ID)
		}
		return cmp.Or(a.Resource.Compare(b.Resource), a.Attributes.Compare(b.Attributes))
	})
	return sources, err
}

// shape is what the points of a histogram or a summary have between them.
type shape struct {
	hasSum bool
	bounds []float64
}

func (r *Range) shapes(ctx context.Context, sources []*source) (map[*source]*shape, error) {
	sources = slices.DeleteFunc(slices.Clone(sources), func(src *source) bool {
		return src.Metric.Type != schema.Histogram && src.Metric.Type != schema.Summary
	})
	shapes := map[*source]*shape{}
	if len(sources) == 0 {
		return shapes, nil
	}
	var place proto.ColUInt32
	var flags proto.ColUInt8
	bounds := new(proto.ColFloat64).Array()
	return shapes, r.each(ctx, r.Bounds(seriesOf(sources)), func(i int) error {
		s := shapes[sources[place[i]]]
		if s == nil {
			s = &shape{}
			shapes[sources[place[i]]] = s
		}
		s.hasSum = s.hasSum || schema.Flags(flags[i])&schema.HasSum != 0
		s.bounds = bounds.RowAppend(i, s.bounds)
		slices.Sort(s.bounds)
		s.bounds = slices.Compact(s.bounds)
		return nil
	}, &place, &flags, bounds)
}

func seriesOf(sources []*source) []*plan.Series {
	series := make([]*plan.Series, len(sources))
	for i, src := range sources {
		series[i] = &src.Series
	}
	return series
}

// appendStreams appends a stream, or one like it for each bucket or quantile.
func appendStreams(dst []stream, s stream, of *shape) []stream {
	switch {
	case s.part == wholeNumber, s.part == wholeHistogram:
		return append(dst, s)
	case of == nil, s.part == sumPart && !of.hasSum:
		return dst
	case s.part == sumPart, s.part == countPart:
		return append(dst, s)
	}
	name, bounds := model.QuantileLabel, of.bounds
	if s.part == bucketPart {
		name, bounds = model.BucketLabel, slices.Compact(append(slices.Clip(bounds), math.Inf(1)))
	}
	s.bound = math.Inf(-1)
	for _, bound := range bounds {
		s.below, s.bound = s.bound, bound
		s.boundLabel = []labels.Label{{Name: name, Value: strconv.FormatFloat(bound, 'f', -1, 64)}}
		dst = append(dst, s)
	}
	return dst
}

func (r *Range) appendTargets(ctx context.Context, dst []stream, sel *selector) ([]stream, error) {
	var id proto.ColUInt128
	resources := sets{}
	err := r.each(ctx, r.Resources(), func(i int) error {
		if resources[storage.SetID(id[i])] = nil; len(resources) > execute.MaxSeries {
			return errTooManySeries
		}
		return nil
	}, &id)
	if err == nil {
		err = r.fill(ctx, resources, true, r.ResourceSets)
	}
	if err != nil {
		return nil, err
	}
	info := newFamily(targetInfo, targetInfoName)
	for _, id := range slices.SortedFunc(maps.Keys(resources), schema.SetID.Compare) {
		s := stream{source: &source{Series: plan.Series{Resource: id}, resource: resources[id]}, family: info}
		if s.resource != nil && len(s.resource.info) > 0 && s.layers().match(sel.attributes) && s.layers().match(sel.bounds) {
			dst = append(dst, s)
		}
	}
	return dst, nil
}
