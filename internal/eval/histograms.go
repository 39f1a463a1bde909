package eval

import (
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const noBucket = -1

// term is a point's part in a spread.
type term struct {
	// own is its bucket, and next that of the point whose increment it is taken from. Either may be noBucket.
	own, next int32
	// counts is false for a baseline.
	counts bool
}

// factors returns how often the point is added to each of the two.
func (t term) factors() (own, next float64) {
	if t.counts {
		own = 1
	}
	if t.next == t.own {
		return own - 1, 0
	}
	return own, -1
}

func (f *Folder) foldHistograms(into *Folded, runs []series.Run, apart, areIntegers bool) error {
	s := &into.spread
	if !into.Pooled {
		s = &f.own
		s.reset()
	}
	for c := range f.chains.all(runs, apart, into.Reading, areIntegers) {
		whole, err := f.CountsWhole(c.Head)
		if err != nil {
			return err
		}
		terms := f.termsOf(c, whole)
		for i := range c.runs {
			r, add := &c.runs[i], f.addExplicit
			if r.Type == schema.ExponentialHistogram {
				add = f.addExponential
			}
			if err := add(s, r, terms[:len(r.Offsets)]); err != nil {
				return err
			}
			terms = terms[len(r.Offsets):]
		}
	}
	if !into.Pooled {
		f.values = resized(f.values, f.Grid.Windows)
		into.Unresolved = f.merger.percentiles(f.values, s, f.Grid, into.Level) || into.Unresolved
		into.addValues(f.values)
	}
	return nil
}

// termsOf returns one for each point of a chain's runs, in their order. A twin has no part.
func (f *Folder) termsOf(c *chain, whole bool) []term {
	points := 0
	for i := range c.runs {
		points += len(c.runs[i].Offsets)
	}
	f.terms = resized(f.terms, points)
	for i := range f.terms {
		f.terms[i] = term{own: noBucket, next: noBucket}
	}
	of := func(i int) *term {
		if len(c.origins) > 0 {
			i = int(c.origins[i])
		}
		return &f.terms[i]
	}
	first, _ := slices.BinarySearch(c.times, f.Grid.From()+1)
	f.places, f.placed = f.Grid.appendBuckets(f.places[:0], c.times[first:]), 0
	for i := first; i < len(c.times); i++ {
		t := of(i)
		t.own, t.counts = f.places[i-first], i > 0 || whole || c.IsDelta
		if i > 0 && !c.IsDelta && !c.cells[i].Value.less(c.cells[i-1].Value) {
			of(i - 1).next = t.own
		}
	}
	return f.terms
}

// posting adds a multiple of a point's count to a place in a layout.
type posting struct {
	point, place int32
	times        float64
}

func (f *Folder) addExplicit(s *spread, r *series.Run, terms []term) error {
	l, err := s.layoutOf(r.Bounds, f.Grid.Buckets(), f.Hold)
	if err != nil {
		return err
	}
	width, postings := len(r.Bounds)+1, f.postings[:0]
	post := func(point int, bucket int32, times float64) {
		if bucket == noBucket {
			return
		}
		if l.used[bucket] = true; times != 0 {
			postings = append(postings, posting{int32(point), bucket * int32(width), times})
		}
	}
	for i, t := range terms {
		own, next := t.factors()
		post(i, t.own, own)
		post(i, t.next, next)
	}
	f.postings = postings
	for bin := 0; bin < width && len(postings) > 0; bin++ {
		// Without bounds a point may have no bin either, and its count says all.
		lane := &r.Value
		if width > 1 {
			lane = &r.Parts()[bin]
		}
		f.counts = r.AppendFloats(f.counts[:0], lane)
		sums, counts := l.counts[bin:], f.counts
		for _, p := range postings {
			sums[p.place] += counts[p.point] * p.times
		}
	}
	return nil
}

func (f *Folder) addExponential(s *spread, r *series.Run, terms []term) error {
	for i, p := range r.Points() {
		t := terms[i]
		own, next := t.factors()
		d := Dense{Scale: p.Scale, isSet: true}
		if t.own != noBucket && own != 0 || t.next != noBucket && next != 0 || p.Scale == schema.CustomBuckets {
			d, f.counts = NewDense(f.counts[:0], p.Point, p.Distribution)
		}
		for j, bucket := range [...]int32{t.own, t.next} {
			if bucket == noBucket {
				continue
			}
			if err := f.addDense(s, int(bucket), &d, p.Bounds, [...]float64{own, next}[j]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Folder) addDense(s *spread, bucket int, d *Dense, bounds []float64, times float64) error {
	if d.Scale != schema.CustomBuckets {
		if cap(s.exponentials) == 0 {
			if err := f.Hold(denseBytes * int64(f.Grid.Buckets())); err != nil {
				return err
			}
		}
		into := &s.exponentialsOf(f.Grid.Buckets())[bucket]
		before := cap(into.Sides[0].Counts) + cap(into.Sides[1].Counts)
		d.Threshold = bounds[0]
		into.absorb(d, times, maxBins)
		if grown := cap(into.Sides[0].Counts) + cap(into.Sides[1].Counts) - before; grown != 0 {
			return f.Hold(8 * int64(grown))
		}
		return nil
	}
	l, err := s.layoutOf(bounds, f.Grid.Buckets(), f.Hold)
	if err != nil {
		return err
	}
	l.used[bucket] = true
	sums, below := l.of(bucket), 0.0
	for bin, count := range d.Sides[1].Counts[:len(sums)] {
		below += count
		sums[bin] += below * times
	}
	return nil
}
