package archive

import (
	"cmp"
	"context"
	"slices"
	"unique"
	"unsafe"

	"gitlab.com/gaugehouse/gaugehouse/internal/rollup"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// entry is what the cache has of a series.
type entry struct {
	*holding
	// runs are in the order of their first points, and none reaches over more than a day.
	runs  []series.Run
	sizes []int32
	size  int64
}

const entryBytes = int64(unsafe.Sizeof(entry{}))

func (e *entry) bytes() int64 {
	if cap(e.runs) == 0 {
		return 0 // It is shared.
	}
	return entryBytes + e.size
}

// holding is shared by the entries that were loaded together.
type holding struct {
	// hours are those that it has all of, as they were at a snapshot's stamp.
	hours schema.Hours
	stamp int64
	// widest is the most hours from the first to the last that a read has asked of it.
	widest schema.Hour
}

var noEntry = &entry{holding: &holding{}}

// standing is what a holding is worth to a fetch.
type standing struct {
	// valid are its hours that have not changed since, and lacking those of the fetch that it does not have.
	valid, lacking schema.Hours
	// next is the entry of those that have no points once they lack nothing.
	next *entry
}

// throughCache loads only the hours that some of the series lack, and only of those series.
func (f *fetch) throughCache(ctx context.Context, all []series.Stored, into *series.Batch) error {
	on := unique.Make(shelf{project: f.Project, view: f.view, tails: f.tails})
	keyOf := func(i int) key { return key{on, all[i].SeriesID} }
	entries := make([]*entry, len(all))
	for {
		f.cache.get(len(all), keyOf, func(i int, it item) {
			found, _ := it.(*entry)
			entries[i] = cmp.Or(found, noEntry)
		})
		standings, short, lacking := map[*holding]*standing{}, []series.Stored(nil), schema.Hours(nil)
		for i, e := range entries {
			s := standings[e.holding]
			if s == nil {
				s = &standing{valid: e.hours.Without(f.book.ChangedSince(f.Project, e.stamp))}
				s.lacking = f.hours.Without(s.valid)
				standings[e.holding], lacking = s, lacking.Union(s.lacking)
			}
			if len(s.lacking) > 0 {
				short = append(short, series.Stored{SeriesID: all[i].SeriesID, Type: all[i].Type, Place: i})
			}
		}
		if short == nil {
			break
		}
		if f.view != rollup.None {
			// A row has its whole day, and a range that moves on will want the rest.
			lacking = lacking.WholeDays().Within(f.snapshot.Rolled)
		}
		// Shards give the same series in any order.
		least := slices.MinFunc(short, func(a, b series.Stored) int { return a.Compare(b.SeriesID) })
		end, err := f.cache.lead(ctx, keyOf(least.Place))
		if err != nil {
			return err
		} else if end == nil {
			continue
		}
		err = f.complete(ctx, short, lacking, entries, standings)
		for i := 0; err == nil && i < len(short); i++ {
			f.cache.put(keyOf(short[i].Place), entries[short[i].Place])
		}
		if end(); err != nil {
			return err
		}
		break
	}
	runs := 0
	for i, e := range entries {
		runs += e.share(all[i].Place, f.hours, f.From, f.To, into)
	}
	f.count("cache", runs)
	return nil
}

// complete replaces the entries of some series by new ones, which also have some hours.
func (f *fetch) complete(ctx context.Context, short []series.Stored, lacking schema.Hours, entries []*entry, standings map[*holding]*standing) error {
	loaded := series.NewBatch()
	defer loaded.Release()
	if err := f.fromClickHouse(ctx, short, lacking, -schema.QueryLimit, schema.QueryLimit, loaded); err != nil {
		return err
	}
	loaded.Sort(len(entries))
	first, end := f.hours[0].First, f.hours[len(f.hours)-1].End
	var like []series.Run
	for _, one := range short {
		old := entries[one.Place]
		s := standings[old.holding]
		if s.next == nil {
			// A window that slides on leaves its past behind.
			widest := max(old.widest, end-first)
			s.valid = s.valid.Without(lacking).Within(schema.Hours{{First: first - 2*widest, End: end + 2*widest}})
			s.next = &entry{holding: &holding{s.valid.Union(lacking), f.snapshot.Stamp, widest}}
		}
		fresh, _ := loaded.Of(one.Place)
		if len(old.runs)+len(fresh) == 0 {
			entries[one.Place] = s.next
			continue
		}
		e := old.keeping(s.valid, len(fresh))
		kept := len(e.runs)
		for i := range fresh {
			var other *series.Run
			if i < len(like) {
				other = &like[i]
			}
			packed, size := fresh[i].Packed(other)
			e.add(packed, int32(size))
		}
		like = slices.Clone(e.runs[kept:])
		e.sort()
		e.holding, entries[one.Place] = s.next.holding, e
	}
	return nil
}

func (e *entry) add(r series.Run, size int32) {
	e.runs, e.sizes, e.size = append(e.runs, r), append(e.sizes, size), e.size+int64(size)
}

// keeping returns a copy with only some hours, and room for some more runs.
func (e *entry) keeping(hours schema.Hours, more int) *entry {
	kept := &entry{runs: make([]series.Run, 0, len(e.runs)+more), sizes: make([]int32, 0, len(e.runs)+more)}
	for i, r := range e.runs {
		for _, span := range hours.After(r.First().Hour()) {
			if span.From() > r.Last() {
				break
			}
			if part, first, end := r, r.Before(span.From()), r.Before(span.To()+1); first < end {
				part.Keep(first, end)
				kept.add(part, e.sizes[i])
			}
		}
	}
	return kept
}

func byFirst(a, b series.Run) int { return cmp.Compare(a.First(), b.First()) }

func (e *entry) sort() {
	if slices.IsSortedFunc(e.runs, byFirst) {
		return
	}
	order := make([]int, len(e.runs))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return byFirst(e.runs[a], e.runs[b]) })
	sorted := entry{}
	for _, i := range order {
		sorted.add(e.runs[i], e.sizes[i])
	}
	e.runs, e.sizes = sorted.runs, sorted.sizes
}

// share adds what the entry has of some hours to a batch, and counts the runs that it looked at.
func (e *entry) share(place int, hours schema.Hours, from, to schema.UnixMilli, into *series.Batch) (count int) {
	at, _ := slices.BinarySearchFunc(e.runs, hours[0].First.Day().FirstHour(), func(r series.Run, day schema.Hour) int { return cmp.Compare(r.Hour, day) })
	for ; at < len(e.runs); at, count = at+1, count+1 {
		r := &e.runs[at]
		first, last := r.First(), r.Last()
		for len(hours) > 0 && hours[0].To() < first {
			hours = hours[1:]
		}
		if len(hours) == 0 {
			break
		}
		for i := 0; i < len(hours) && hours[i].From() <= last; i++ {
			into.Share(place, r, max(from, hours[i].From()), min(to, hours[i].To()))
		}
	}
	return count
}
