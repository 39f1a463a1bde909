package execute

import (
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// seriesIndex finds the series that an earlier row named. A part's rows come
// in order, so it builds its map only once a row does not.
type seriesIndex struct {
	byKey map[schema.SeriesID]*plan.Series
}

// find looks among all the series so far, a list that may only grow.
func (x *seriesIndex) find(key schema.SeriesID, all []*plan.Series) *plan.Series {
	if x.byKey == nil {
		if len(all) == 0 {
			return nil
		}
		if key.Compare(all[len(all)-1].ID()) > 0 {
			return nil
		}
		x.byKey = make(map[schema.SeriesID]*plan.Series, len(all))
	}
	for _, s := range all[len(x.byKey):] {
		x.byKey[s.ID()] = s
	}
	return x.byKey[key]
}
