package eval

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/prometheus/prometheus/model/histogram"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// spread is the observations of some histograms, for each bucket of a grid. To avoid confusion, a histogram's own
// buckets are called bins here.
//
// A cumulative point is added to its own bucket and taken from that of its successor, each time in its own
// layout. So merging the layouts of a window on what they share also gives the increments across a change of layout.
type spread struct {
	layouts []layout
	// exponentials is empty, or has one for each bucket.
	exponentials []Dense
}

// layout holds the histograms that have some explicit bounds.
type layout struct {
	bounds []float64
	// counts has, for one bucket after another, the observations up to each bound and then all of them.
	counts []float64
	// used marks the buckets that a histogram had a part in.
	used []bool
}

func (l *layout) of(bucket int) []float64 {
	width := len(l.bounds) + 1
	return l.counts[bucket*width:][:width]
}

func (s *spread) reset() {
	for i := range s.exponentials {
		s.exponentials[i].Reset()
	}
	s.layouts, s.exponentials = s.layouts[:0], s.exponentials[:0]
}

const denseBytes = int64(unsafe.Sizeof(Dense{}))

func (s *spread) bytes() (total int64) {
	for i := range s.layouts {
		total += 8 * int64(len(s.layouts[i].counts))
	}
	for i := range s.exponentials {
		total += denseBytes + 8*int64(s.exponentials[i].Buckets())
	}
	return total
}

func holdAny(int64) error { return nil }

// layoutOf finds or adds one, and calls hold before it takes new memory.
func (s *spread) layoutOf(bounds []float64, buckets int, hold func(bytes int64) error) (*layout, error) {
	for i := range s.layouts {
		if slices.Equal(s.layouts[i].bounds, bounds) {
			return &s.layouts[i], nil
		}
	}
	s.layouts = slices.Grow(s.layouts, 1)[:len(s.layouts)+1]
	l, size := &s.layouts[len(s.layouts)-1], buckets*(len(bounds)+1)
	if size > cap(l.counts) {
		if err := hold(8 * int64(size-cap(l.counts))); err != nil {
			s.layouts = s.layouts[:len(s.layouts)-1]
			return nil, err
		}
	}
	*l = layout{append(l.bounds[:0], bounds...), resized(l.counts, size), resized(l.used, buckets)}
	clear(l.counts)
	clear(l.used)
	return l, nil
}

func (s *spread) exponentialsOf(buckets int) []Dense {
	if len(s.exponentials) == 0 {
		s.exponentials = resized(s.exponentials, buckets)
	}
	return s.exponentials
}

func (s *spread) merge(other *spread) {
	for _, from := range other.layouts {
		into, _ := s.layoutOf(from.bounds, len(from.used), holdAny)
		addTo(into.counts, from.counts)
		for i, used := range from.used {
			into.used[i] = into.used[i] || used
		}
	}
	for i := range other.exponentials {
		s.exponentialsOf(len(other.exponentials))[i].absorb(&other.exponentials[i], 1, maxBins)
	}
}

func addTo(sums, more []float64) {
	sums = sums[:len(more)]
	for i, count := range more {
		sums[i] += count
	}
}

// maxBins is how many a side of merged exponential histograms may have before their scale is lowered.
const maxBins = 1024

// absorb is Add for exponential histograms that never fails. It takes the wider zero threshold, and the finest
// scale at which each side has at most some bins. A factor of 0 adds only the threshold and the scale.
func (d *Dense) absorb(other *Dense, times float64, most int64) {
	if !other.isSet {
		return
	}
	if !d.isSet {
		d.Scale, d.isSet = min(other.Scale, histogram.ExponentialSchemaMax), true
	}
	scale := min(d.Scale, other.Scale)
	for i := 0; times != 0 && i < len(d.Sides); i++ {
		for span(d.Sides[i], d.Scale-scale, other.Sides[i], other.Scale-scale) > most {
			scale--
		}
	}
	d.coarsen(scale)
	if d.Threshold = max(d.Threshold, other.Threshold); times != 0 {
		d.addCounts(other, times)
	}
}

// span counts the bins that two sides would cover, each made coarser by some steps.
func span(a Side, aSteps int32, b Side, bSteps int32) int64 {
	first, last := int64(math.MaxInt32), int64(math.MinInt32)
	for i, s := range [...]Side{a, b} {
		if steps := [...]int32{aSteps, bSteps}[i]; len(s.Counts) > 0 {
			first, last = min(first, int64(s.Offset)>>steps), max(last, (int64(s.Offset)+int64(len(s.Counts))-1)>>steps)
		}
	}
	return last - first + 1
}

// NewDense returns a point of an exponential histogram without its threshold or bounds. It appends the counts to a buffer.
func NewDense(buffer []float64, p schema.Point, d *schema.Distribution) (Dense, []float64) {
	first := len(buffer)
	buffer = slices.Grow(buffer, len(d.Buckets))[:first+len(d.Buckets)]
	counts := buffer[first:][:len(d.Buckets)]
	for i, stored := range d.Buckets {
		counts[i] = p.Flags.Number(stored)
	}
	positive := 1 + d.Negative.Width
	return Dense{Scale: d.Scale, Count: p.Flags.Number(p.Value), Sum: d.Sum, Zero: counts[0], isSet: true, Sides: [2]Side{
		{Offset: d.Negative.Offset, Counts: counts[1:positive]}, {Offset: d.Positive.Offset, Counts: counts[positive:]},
	}}, buffer
}

// sharedBounds keeps those of some that another list also has.
func sharedBounds(some, others []float64) []float64 {
	return slices.DeleteFunc(some, func(bound float64) bool {
		_, found := slices.BinarySearchFunc(others, bound, cmp.Compare)
		return !found
	})
}
