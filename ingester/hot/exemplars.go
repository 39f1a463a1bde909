package hot

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"sort"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// maxPage bounds the work of putting a late exemplar in place.
	maxPage = 256

	// About what each thing takes, beside its text.
	exemplarBytes   = 56
	pageBytes       = 24
	pagesBytes      = 112
	attributesBytes = 32
)

type exemplar struct {
	time    schema.UnixNano
	value   int64
	traceID [16]byte
	spanID  [8]byte
	// attributes is nil for none. Its bytes never change, and equal neighbours share them.
	attributes *schema.Set
	flags      schema.Flags
}

// compareExemplars goes by the key of ClickHouse's table, so that both take the same ones for twins.
func compareExemplars(a, b exemplar) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	return cmp.Or(cmp.Compare(a.flags, b.flags), cmp.Compare(a.value, b.value),
		bytes.Compare(a.traceID[:], b.traceID[:]), bytes.Compare(a.spanID[:], b.spanID[:]))
}

// pages holds a series' exemplars in order. No page is empty.
type pages [][]exemplar

// exemplars is a series' pages, with the bytes that the budget has counted for them.
type exemplars struct {
	pages
	counted int
}

// add keeps no reference to e, and returns the bytes by which the pages grew.
func (all *pages) add(e *schema.Exemplar) (grown int) {
	added := exemplar{time: e.Time, value: e.Value, traceID: e.TraceID, spanID: e.SpanID, flags: e.Flags}
	if len(*all) == 0 {
		*all, grown = pages{nil}, pagesBytes+pageBytes
	}
	at := sort.Search(len(*all)-1, func(i int) bool { return compareExemplars((*all)[i+1][0], added) > 0 })
	page := (*all)[at]
	place, isTwin := slices.BinarySearchFunc(page, added, compareExemplars)
	if isTwin {
		return page[place].setAttributes(e.Attributes, page[place].attributes)
	}
	if len(page) > 0 {
		added.attributes = page[max(place-1, 0)].attributes
	}
	grown += added.setAttributes(e.Attributes, added.attributes)
	room := cap(page)
	(*all)[at] = slices.Insert(page, place, added)
	if page = (*all)[at]; len(page) > maxPage {
		first, second := slices.Clone(page[:maxPage/2]), slices.Clone(page[maxPage/2:])
		*all = slices.Replace(*all, at, at+1, first, second)
		return grown + pageBytes + exemplarBytes*(cap(first)+cap(second)-room)
	}
	return grown + exemplarBytes*(cap(page)-room)
}

// setAttributes returns the bytes that it allocated, which is none if the likely ones are the same.
func (e *exemplar) setAttributes(to schema.Set, likely *schema.Set) int {
	switch {
	case len(to) == 0:
		e.attributes = nil
	case likely != nil && bytes.Equal(*likely, to):
		e.attributes = likely
	default:
		e.attributes = new(slices.Clone(to))
		return attributesBytes + len(to)
	}
	return 0
}

// from returns the first page that has an exemplar at or after a time, and its place there.
func (all pages) from(t schema.UnixMilli) (page, place int) {
	page = sort.Search(len(all), func(i int) bool { return all[i][len(all[i])-1].time.Milli() >= t })
	if page < len(all) {
		place = sort.Search(len(all[page]), func(i int) bool { return all[page][i].time.Milli() >= t })
	}
	return page, place
}

// drop forgets those from before a time.
func (all *pages) drop(before schema.UnixMilli) {
	page, place := all.from(before)
	if *all = slices.Delete(*all, 0, page); place > 0 {
		(*all)[0] = slices.Clone((*all)[0][place:])
	}
}

func (all pages) bytes() int {
	total := pagesBytes
	var last *schema.Set
	for _, page := range all {
		total += pageBytes + exemplarBytes*cap(page)
		for i := range page {
			if attributes := page[i].attributes; attributes != nil && attributes != last {
				total, last = total+attributesBytes+len(*attributes), attributes
			}
		}
	}
	return total
}

// addExemplars takes some of one series, which the store need not have.
func (w *writer) addExemplars(key schema.SeriesID, all ...schema.Exemplar) {
	in := w.project.shardOf(key.Resource)
	if w.resource == nil || w.resource.shard != in {
		w.leave(in)
		defer in.Unlock()
	}
	kept, grown := in.exemplars[key], 0
	for i := range all {
		at := all[i].Time.Milli()
		w.project.earliest.lower(at)
		if w.project.latest.raise(at); at < w.floor {
			continue
		}
		if kept == nil {
			if kept = (&exemplars{}); in.exemplars == nil {
				in.exemplars = map[schema.SeriesID]*exemplars{}
			}
			in.exemplars[key] = kept
		}
		grown += kept.add(&all[i])
	}
	if grown != 0 {
		kept.counted += grown
		w.store.count(w.project, grown)
	}
}

// sweepExemplars drops those from before a time, and counts the bytes afresh.
func (s *Store) sweepExemplars(p *project, in *shard, floor schema.UnixMilli) {
	in.RLock()
	keys := slices.Collect(maps.Keys(in.exemplars))
	in.RUnlock()
	for some := range slices.Chunk(keys, turn) {
		in.Lock()
		for _, key := range some {
			kept := in.exemplars[key]
			before := kept.counted
			if kept.drop(max(floor, p.short.of(key.Metric).floor)); len(kept.pages) == 0 {
				kept.counted = 0
				delete(in.exemplars, key)
			} else {
				kept.counted = kept.bytes()
			}
			s.count(p, kept.counted-before)
		}
		in.Unlock()
	}
}

func (v *view) Exemplars(all []*index.Series, visit func(place int, e *schema.Exemplar)) error {
	type found struct {
		exemplar
		place int
	}
	var copies []found
	var shown schema.Exemplar
	for first := 0; first < len(all); first += turn {
		copies = copies[:0]
		err := v.each(all[first:min(first+turn, len(all))], func(place int, r *resource, s *stored) {
			kept := r.shard.exemplars[schema.SeriesID{Metric: s.Metric.ID, Resource: r.set.ID, Attributes: s.Own.ID}]
			if kept == nil {
				return
			}
			for page, at := kept.from(v.From); page < len(kept.pages); page, at = page+1, 0 {
				for _, e := range kept.pages[page][at:] {
					if e.time.Milli() > v.To {
						return
					}
					copies = append(copies, found{e, first + place})
				}
			}
		})
		if err != nil {
			return err
		}
		for i := range copies {
			e := &copies[i]
			shown = schema.Exemplar{Time: e.time, Flags: e.flags, Value: e.value, TraceID: e.traceID, SpanID: e.spanID}
			if e.attributes != nil {
				shown.Attributes = *e.attributes
			}
			visit(e.place, &shown)
		}
	}
	return v.Check()
}
