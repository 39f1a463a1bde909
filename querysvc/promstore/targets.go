package promstore

import (
	"context"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// loadTargets gives target_info a run from a resource's first point of each hour to its last.
func (c *cold) loadTargets(ctx context.Context, all []*index.Series, into *series.Batch) error {
	places := map[schema.SetID]int{}
	var resources []schema.SetID
	for place, s := range all {
		if s != nil && s.Metric == index.TargetInfo {
			places[s.Resource.ID], resources = place, append(resources, s.Resource.ID)
		}
	}
	if len(resources) == 0 {
		return nil
	}
	var id proto.ColUInt128
	var first, last proto.ColInt64
	add := func(i int, first, last schema.UnixMilli) {
		run := series.Presence(first, last)
		into.Add(places[storage.SetID(id[i])], &run, c.From, c.To)
	}
	// Where only rollups are left, a resource is known to have reported on a day, but not until when.
	kept, horizons := c.Scan, c.store.Horizons(c.Project)
	if kept.From = max(c.From, horizons.Points.Hour().Start()); kept.From > c.From && horizons.Rollups < horizons.Points {
		var day proto.ColInt32
		expired := plan.Scan{Project: c.Project, From: c.From, To: min(c.To, kept.From-1)}
		err := c.each(ctx, expired.PresentDays(resources), func(i int) error {
			c.store.NoteCoarse()
			for hour := schema.Day(day[i]).FirstHour(); hour.Day() == schema.Day(day[i]) && hour.Start() <= expired.To; hour++ {
				if earliest, end := schema.UnixMilli(first[i]), (hour + 1).Start(); earliest < end {
					add(i, max(earliest, hour.Start()), end-1)
				}
			}
			return nil
		}, &id, &day, &first)
		if err != nil || kept.From > kept.To {
			return err
		}
	}
	hours := presence{}
	err := storage.EachRow(ctx, c.store.Archive.Summarising(kept, c.store.ClickHouse), kept.Presence(resources), func(i int) error {
		hours.add(storage.SetID(id[i]), schema.UnixMilli(first[i]), schema.UnixMilli(last[i]))
		return nil
	}, &id, &first, &last)
	if err == nil && c.Project.Side() == schema.Raw {
		err = c.store.EachRaw(ctx, c.Project, resources, max(kept.From.Hour().Start(), horizons.Points), min((c.To.Hour()+1).Start()-1, schema.QueryLimit), hours.addRuns)
	}
	for of, span := range hours {
		run := series.Presence(span[0], span[1])
		into.Add(places[of.resource], &run, c.From, c.To)
	}
	return err
}

// presence has the first and the last point of each resource and hour.
type presence map[resourceHour][2]schema.UnixMilli

type resourceHour struct {
	resource schema.SetID
	hour     schema.Hour
}

func (p presence) add(resource schema.SetID, first, last schema.UnixMilli) {
	of := resourceHour{resource, first.Hour()}
	if span, found := p[of]; found {
		first, last = min(first, span[0]), max(last, span[1])
	}
	p[of] = [2]schema.UnixMilli{first, last}
}

func (p presence) addRuns(s series.Stored, runs []series.Run) {
	for i := range runs {
		if r := &runs[i]; r.Flags&schema.Stale == 0 {
			p.add(s.Resource, r.First(), r.Last())
		}
	}
}
