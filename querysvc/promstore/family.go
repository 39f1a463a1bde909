package promstore

import (
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// part is what a Prometheus series shows of a stored one.
type part uint8

const (
	wholeNumber part = iota
	wholeHistogram
	countPart
	sumPart
	bucketPart
	quantilePart
	// targetInfo shows a resource, as 1 for as long as it reports.
	targetInfo
)

const targetInfoName = "target_info"

var (
	partsOf = map[schema.MetricType][]part{
		schema.Gauge: {wholeNumber}, schema.Counter: {wholeNumber}, schema.UpDownCounter: {wholeNumber},
		schema.Histogram:            {bucketPart, countPart, sumPart},
		schema.ExponentialHistogram: {wholeHistogram},
		schema.Summary:              {quantilePart, countPart, sumPart},
	}
	suffixOf = map[part]string{countPart: "_count", sumPart: "_sum", bucketPart: "_bucket"}
)

// family is one Prometheus name of a metric.
type family struct {
	part part
	name []labels.Label
}

func newFamily(p part, name string) *family {
	return &family{part: p, name: []labels.Label{{Name: model.MetricNameLabel, Value: name}}}
}

// selector is a selector's matchers, by when they can be judged.
type selector struct {
	name, attributes []*labels.Matcher
	// bounds are on le and quantile, which may come from a distribution's points.
	bounds []*labels.Matcher
	// mask and wanted pick rows by their flags.
	mask, wanted schema.Flags
}

func newSelector(matchers []*labels.Matcher) *selector {
	s := &selector{}
	for _, m := range matchers {
		asked := *m
		switch asked.Name = AskedName(m.Name); asked.Name {
		case model.MetricNameLabel:
			s.name = append(s.name, &asked)
		case model.BucketLabel, model.QuantileLabel:
			s.bounds = append(s.bounds, &asked)
		case deltaLabel:
			if s.mask = schema.Delta; m.Value == "true" {
				s.wanted = schema.Delta
			}
		default:
			s.attributes = append(s.attributes, &asked)
		}
	}
	return s
}

// accepts also takes another name of the family, if that is asked for exactly.
func (s *selector) accepts(translated, other string) bool {
	return !slices.ContainsFunc(s.name, func(m *labels.Matcher) bool {
		return !m.Matches(translated) && (m.Type != labels.MatchEqual || m.Value != other)
	})
}

func (s *selector) families(m *metric, bySentName bool) (families []*family) {
	other := m.prometheusName
	if bySentName {
		other = m.Name
	}
	for _, p := range partsOf[m.Type] {
		if name := m.prometheusName + suffixOf[p]; s.accepts(name, other+suffixOf[p]) {
			families = append(families, newFamily(p, name))
		}
	}
	return families
}
