package index

import (
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Metric identifies one. It never changes.
type Metric struct {
	ID                         schema.MetricID
	Type                       schema.MetricType
	Name, PrometheusName, Unit string
	// Naming is how PromQL shows its attributes.
	Naming Naming
}

// TargetInfo is the metric that PromQL has for resources. Its series have a
// resource's Info and no attributes of their own.
var TargetInfo = &Metric{Type: schema.Gauge, Name: "target_info", PrometheusName: "target_info", Naming: Translated}

// NewMetric takes what identifies a metric.
func NewMetric(id schema.MetricID, m schema.Metric, prometheusName string) *Metric {
	naming := Translated
	if m.Verbatim {
		naming = AsSent
	}
	return &Metric{ID: id, Type: m.Type, Name: m.Name, PrometheusName: prometheusName, Unit: m.Unit, Naming: naming}
}

// IsOfName reports whether a label is one that PromQL drops with a metric's name.
func IsOfName(label string) bool {
	return label == model.MetricNameLabel || label == model.MetricTypeLabel || label == model.MetricUnitLabel
}

// Member is the series that one resource has of one metric.
type Member struct {
	Metric   *Metric
	Resource *Set
	// Stored is for the index's owner.
	Stored any

	listing *listing
	series  []*Series
}

// Series is a stored series. Its exported fields never change once it is in an index.
type Series struct {
	*Member
	Own *Set
	// Stored is for the index's owner.
	Stored any
}

// ID returns the series'.
func (s *Series) ID() schema.SeriesID {
	return schema.SeriesID{Metric: s.Metric.ID, Resource: s.Resource.ID, Attributes: s.Own.ID}
}

// listing is what an index has of a metric.
type listing struct {
	*Metric
	members []*Member
	series  int
	// origins has, for each key and each label, where the metric's series get it.
	origins [namings]map[string]origin
	// ambiguous says that two of the series may have the same labels in PromQL.
	ambiguous bool
}

type origin struct {
	key string
	// isOwn is set once any point has it.
	isOwn bool
}

func newListing(m *Metric) *listing {
	return &listing{Metric: m, origins: [namings]map[string]origin{{}, {}}, ambiguous: m == TargetInfo}
}

// learn notes the keys of a set. While each label comes from one key in one
// place, different series have different labels.
func (l *listing) learn(set *Set, isOwn bool) {
	set.Labels[AsSent].Range(func(a labels.Label) {
		if known, found := l.origins[AsSent][a.Name]; !found || known.isOwn != isOwn {
			l.note(AsSent, a.Name, origin{a.Name, isOwn})
			l.note(Translated, LabelName(a.Name), origin{a.Name, isOwn})
		}
	})
	set.Target.Range(func(target labels.Label) { l.note(Translated, target.Name, origin{}) })
}

func (l *listing) note(naming Naming, name string, from origin) {
	known, found := l.origins[naming][name]
	if found && known == from {
		return
	}
	isLost := name == "" || IsOfName(name) ||
		l.Type.IsDistribution() && (name == model.BucketLabel || name == model.QuantileLabel)
	l.ambiguous = l.ambiguous || naming == l.Naming && (found || isLost)
	l.origins[naming][name] = origin{from.key, from.isOwn || known.isOwn}
}
