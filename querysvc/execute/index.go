package execute

import (
	"cmp"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

type seriesKey struct {
	metric               schema.MetricID
	resource, attributes schema.SetID
}

func keyOf(s *plan.Series) seriesKey { return seriesKey{s.Metric.ID, s.Resource, s.Attributes} }

// seriesIndex finds the series that an earlier row named. A part's rows come
// in order, so it builds its map only once a row does not.
type seriesIndex struct {
	byKey map[seriesKey]*plan.Series
}

// find looks among all the series so far, a list that may only grow.
func (x *seriesIndex) find(key seriesKey, all []*plan.Series) *plan.Series {
	if x.byKey == nil {
		if len(all) == 0 {
			return nil
		}
		if last := keyOf(all[len(all)-1]); cmp.Or(cmp.Compare(key.metric, last.metric),
			key.resource.Compare(last.resource), key.attributes.Compare(last.attributes)) > 0 {
			return nil
		}
		x.byKey = make(map[seriesKey]*plan.Series, len(all))
	}
	for _, s := range all[len(x.byKey):] {
		x.byKey[keyOf(s)] = s
	}
	return x.byKey[key]
}
