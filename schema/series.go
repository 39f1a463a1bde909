package schema

import "cmp"

// SeriesID identifies a series within its project.
type SeriesID struct {
	Metric               MetricID
	Resource, Attributes SetID
}

// Compare orders series as the tables do.
func (a SeriesID) Compare(b SeriesID) int {
	if a.Metric != b.Metric {
		return cmp.Compare(a.Metric, b.Metric)
	}
	if a.Resource != b.Resource {
		return a.Resource.Compare(b.Resource)
	}
	return a.Attributes.Compare(b.Attributes)
}
