package hot

import (
	"slices"
	"sort"
	"sync/atomic"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// maxRun bounds the work of putting a late point in place.
	maxRun = 512
	// maxOverlap is how many runs back a point looks for one that it fits.
	maxOverlap = 4
)

// stored is a series with its runs, which are in the order of their first points.
type stored struct {
	index.Series
	// newest is empty only while there is no run. Most writes and reads touch nothing else.
	newest series.Run
	older  []series.Run
	// firstHour and lastHour are read without the shard's lock.
	firstHour, lastHour atomic.Int32
	// place is its index among its member's series.
	place int32
}

func (s *stored) runs() int {
	if len(s.newest.Offsets) == 0 {
		return 0
	}
	return len(s.older) + 1
}

func (s *stored) run(i int) *series.Run {
	if i == len(s.older) {
		return &s.newest
	}
	return &s.older[i]
}

// replace puts some runs in the place of those from one index up to another.
func (s *stored) replace(first, end int, with ...series.Run) {
	all := with
	if s.runs() > 0 {
		all = slices.Replace(append(s.older, s.newest), first, end, with...)
	}
	switch s.newest, s.older = (series.Run{}), nil; len(all) {
	case 0:
	case 1:
		s.newest = all[0]
	default:
		last := len(all) - 1
		s.newest, s.older, all[last] = all[last], all[:last], series.Run{}
	}
}

// cover widens the series' hours.
func (s *stored) cover(hour schema.Hour) {
	s.firstHour.Store(min(s.firstHour.Load(), int32(hour)))
	s.lastHour.Store(max(s.lastHour.Load(), int32(hour)))
}

// arrival is a point with where it falls.
type arrival struct {
	series.Point
	time   schema.UnixMilli
	hour   schema.Hour
	offset int32
}

func (a *arrival) locate() {
	a.time = a.Time.Milli()
	a.hour = a.time.Hour()
	a.offset = int32(a.time - a.hour.Start())
}

// add stores a point, and returns the bytes by which the series grew.
func (s *stored) add(a *arrival, t *timelines) int {
	if r := &s.newest; r.Hour == a.hour && canFollow(r, a) && r.Fits(&a.Point) {
		return push(r, a, t)
	}
	place := sort.Search(s.runs(), func(i int) bool { return s.run(i).First() > a.time })
	// Going on with a run from before a stale marker would make the two overlap, which slows reads.
	interrupted := false
	for i := place - 1; i >= max(place-maxOverlap, 0) && s.run(i).Hour == a.hour; i-- {
		switch r := s.run(i); {
		case !r.Fits(&a.Point):
			interrupted = interrupted || r.Start == a.Start && r.Last() < a.time
		case r.Last() < a.time:
			if !interrupted && canFollow(r, a) {
				return push(r, a, t)
			}
		case r.Time(r.Before(a.time)) != a.time:
			return s.rebuild(i, a, Always, t)
		case r.Has(r.Before(a.time), &a.Point):
			return 0
		}
	}
	r := series.Begin(s.Metric.Type, a.Point, s.sibling())
	grown := r.Bytes() + push(&r, a, t)
	if place < s.runs() && len(s.run(place).Offsets) == 1 {
		grown += s.coalesce(place, t)
	}
	s.replace(place, place, r)
	s.cover(a.hour)
	return grown
}

// coalesce spares points that come newest first from having a run each. It joins
// a run with the next while that is no longer, so a point is packed few times.
func (s *stored) coalesce(i int, t *timelines) (grown int) {
	for i+1 < s.runs() && canJoin(s.run(i), s.run(i+1)) {
		var joined series.Run
		for _, r := range [...]*series.Run{s.run(i), s.run(i + 1)} {
			for _, p := range r.Points() {
				a := arrival{Point: *p}
				if a.locate(); joined.Offsets == nil {
					joined = series.Begin(r.Type, a.Point, r)
					grown += joined.Bytes()
				}
				grown += push(&joined, &a, t)
			}
			grown -= r.Bytes()
		}
		s.replace(i, i+2, joined)
	}
	return grown
}

func canJoin(r, next *series.Run) bool {
	if n, more := len(r.Offsets), len(next.Offsets); n >= more && n+more <= maxRun && r.Hour == next.Hour && r.Last() < next.First() {
		for _, p := range next.Points() {
			return r.Fits(p)
		}
	}
	return false
}

func canFollow(r *series.Run, a *arrival) bool {
	n := len(r.Offsets)
	return n > 0 && n < maxRun && r.Offsets[n-1] < a.offset
}

func push(r *series.Run, a *arrival, t *timelines) (grown int) {
	r.Offsets, grown = t.extend(r.Offsets, a.offset)
	return grown + r.Push(&a.Point)
}

// sibling returns a run that is likely to have the same bounds.
func (s *stored) sibling() *series.Run { return &s.Member.Stored.(*member).series[0].newest }

// rebuild packs a run afresh, from a time on and with any late point that falls within it.
func (s *stored) rebuild(i int, late *arrival, from schema.UnixMilli, t *timelines) (grown int) {
	old := *s.run(i)
	limit := maxRun
	if late != nil && len(old.Offsets) == maxRun {
		limit = maxRun/2 + 1
	}
	var built []series.Run
	put := func(a *arrival) {
		if len(built) == 0 || len(built[len(built)-1].Offsets) == limit {
			built = append(built, series.Begin(old.Type, a.Point, &old))
		}
		r := &built[len(built)-1]
		r.Offsets = append(r.Offsets, a.offset)
		r.Push(&a.Point)
	}
	for _, p := range old.Points() {
		a := arrival{Point: *p}
		if a.locate(); late != nil && late.time < a.time {
			put(late)
			late = nil
		}
		if a.time >= from {
			put(&a)
		}
	}
	s.replace(i, i+1)
	for _, r := range built {
		last := len(r.Offsets) - 1
		var shared int
		r.Offsets, shared = t.share(r.Offsets[:last], r.Offsets[last])
		grown += r.Bytes() + shared
		place := sort.Search(s.runs(), func(i int) bool { return s.run(i).First() > r.First() })
		s.replace(place, place, r)
	}
	return grown - old.Bytes()
}

// drop forgets the runs that end before a time. To trim is to cut those that it falls in too.
func (s *stored) drop(before schema.UnixMilli, trim bool, t *timelines) {
	for i := sort.Search(s.runs(), func(i int) bool { return s.run(i).First() >= before }); i > 0; {
		end := i
		for i > 0 && s.run(i-1).Last() < before {
			i--
		}
		if i < end {
			s.replace(i, end)
		} else if i--; trim {
			s.rebuild(i, nil, before, t)
		}
	}
	if s.runs() > 0 {
		s.firstHour.Store(int32(s.run(0).Hour))
	}
}
