package promstore

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
)

// face is a family or, if that has buckets or quantiles, one of those.
type face struct {
	family
	// bound is a bucket's upper bound or a quantile's level, and below is the bound before it.
	bound, below float64
	boundText    string
	// place is where a run is likely to have the bound.
	place int
	// number counts the faces of a selection.
	number int
}

// stream is one Prometheus series of one stored series.
type stream struct {
	*index.Series
	*face
}

func (s stream) label(name string) string {
	switch {
	case name == model.MetricNameLabel:
		return s.name
	case s.boundText != "" && name == boundLabelOf[s.part]:
		return s.boundText
	case s.Metric.Naming == index.Translated:
		name = index.AskedName(name)
	}
	return index.Get(s.Metric.Naming, s.Resource, s.Own, name)
}

// streams is those that a selector accepts. A stored series' are together. Some may have no points in the range.
type streams struct {
	all []stream
	// faces counts theirs.
	faces int
	// mayRepeat has the names of which two may have the same labels.
	mayRepeat map[string]bool
}

func (r *Range) streams(ctx context.Context, sel *selector, of named, forPoints bool) (streams, error) {
	if len(of.metrics) == 0 {
		return streams{}, nil
	}
	eval.Pause(ctx)
	from, onAttributes := r.tierFor(sel)
	onStreams := sel.bounds
	if !slices.ContainsFunc(of.metrics, hasShape) {
		onAttributes, onStreams = slices.Concat(onAttributes, onStreams), nil
	}
	found, err := from.Select(ctx, index.Selector{Metrics: of.metrics, Conditions: conditionsOf(onAttributes), ForPoints: forPoints})
	if err != nil {
		return streams{}, err
	}
	s, err := r.streamsOf(ctx, found.Series, of, onStreams)
	_, s.mayRepeat = of.names()
	for _, m := range found.Ambiguous {
		for _, f := range of.families[m.ID] {
			s.mayRepeat[f.name] = true
		}
	}
	return s, err
}

func (r *Range) streamsOf(ctx context.Context, found []*index.Series, of named, matchers []*labels.Matcher) (streams, error) {
	shapes, err := r.shapes(ctx, found, of)
	if err != nil {
		return streams{}, err
	}
	eval.Pause(ctx)
	var s streams
	grow := func(by int) error {
		if err := r.store.Turn.Memory(int64(by) * streamBytes); err != nil {
			return err
		}
		s.all = slices.Grow(s.all, by)
		return nil
	}
	var (
		metric *index.Metric
		shape  series.Shape
		faces  []*face
		plain  = map[*index.Metric][]*face{}
	)
	for place, one := range found {
		switch {
		case hasShape(one.Metric):
			if next := shapes[place]; one.Metric != metric || !next.Equal(shape) {
				shape, faces = next, s.newFaces(of.families[one.Metric.ID], next)
			}
		case one.Metric != metric:
			if plain[one.Metric] == nil {
				plain[one.Metric] = s.newFaces(of.families[one.Metric.ID], shape)
			}
			faces = plain[one.Metric]
		}
		if metric = one.Metric; cap(s.all)-len(s.all) < len(faces) {
			// The rest mostly have as many faces, but one with many more must not be taken for them all.
			const usualFaces = 32
			expected := (len(found) - place) * min(len(faces), usualFaces)
			if len(matchers) > 0 {
				expected = len(found) - place
			}
			if err := grow(max(expected, len(faces), len(s.all)/4)); err != nil {
				return streams{}, err
			}
		}
		for _, f := range faces {
			if next := (stream{one, f}); len(matchers) == 0 || next.passes(matchers) {
				s.all = append(s.all, next)
			}
		}
	}
	return s, nil
}

func (s stream) passes(matchers []*labels.Matcher) bool {
	return !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return !m.Matches(s.label(m.Name)) })
}

// shapes has those of the histograms and summaries among some series, in their places.
func (r *Range) shapes(ctx context.Context, found []*index.Series, of named) ([]series.Shape, error) {
	if len(found) == 0 || !slices.ContainsFunc(of.metrics, hasShape) {
		return nil, nil
	}
	shaped := slices.Clone(found)
	for place, s := range found {
		if !hasShape(s.Metric) {
			shaped[place] = nil
		}
	}
	shapes := make([]series.Shape, len(found))
	return shapes, r.tier.Shapes(ctx, shaped, shapes)
}

func (s *streams) newFaces(families []family, of series.Shape) (faces []*face) {
	add := func(f face) {
		f.number = s.faces
		faces, s.faces = append(faces, &f), s.faces+1
	}
	for _, f := range families {
		switch {
		case f.part == wholeNumber, f.part == wholeHistogram, f.part == countPart && of.HasPoints, f.part == sumPart && of.HasSum:
			add(face{family: f})
		case boundLabelOf[f.part] != "" && of.HasPoints:
			bounds, below := of.Bounds, math.Inf(-1)
			if f.part == bucketPart {
				bounds = slices.Compact(append(slices.Clip(bounds), math.Inf(1)))
			}
			for place, bound := range bounds {
				add(face{family: f, bound: bound, below: below, boundText: strconv.FormatFloat(bound, 'f', -1, 64), place: place})
				below = bound
			}
		}
	}
	return faces
}
