package eval

import (
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
)

// maxDenseBuckets bounds what one side of a sum may span.
const maxDenseBuckets = 1 << 15

// Dense is a native histogram whose buckets lie side by side, numbered as in OTLP.
type Dense struct {
	Scale            int32
	Count, Sum, Zero float64
	// Threshold and Bounds are what two histograms must share for us to add them.
	Threshold float64
	Bounds    []float64
	// Sides are the negative and the positive buckets.
	Sides [2]Side
	// isSet is false in a sum of nothing.
	isSet bool
}

// Side is a run of buckets.
type Side struct {
	Offset int32
	Counts []float64
}

// Reset empties a sum, and keeps its memory.
func (d *Dense) Reset() {
	*d = Dense{Sides: [2]Side{{Counts: d.Sides[0].Counts[:0]}, {Counts: d.Sides[1].Counts[:0]}}}
}

// IsSet reports whether anything was added.
func (d *Dense) IsSet() bool { return d.isSet }

// Buckets counts them.
func (d *Dense) Buckets() int { return len(d.Sides[0].Counts) + len(d.Sides[1].Counts) }

// Add adds a multiple of another, at the coarser of their scales. It reports
// false, and leaves the sum spoilt, where Prometheus would reconcile the two.
func (d *Dense) Add(other *Dense, times float64) bool {
	if !d.isSet {
		d.Scale, d.Threshold, d.Bounds, d.isSet = min(other.Scale, histogram.ExponentialSchemaMax), other.Threshold, other.Bounds, true
	}
	if d.Threshold != other.Threshold || !slices.Equal(d.Bounds, other.Bounds) ||
		histogram.IsCustomBucketsSchema(d.Scale) != histogram.IsCustomBucketsSchema(other.Scale) {
		return false
	}
	d.coarsen(min(d.Scale, other.Scale))
	return d.addCounts(other, times)
}

func (d *Dense) coarsen(scale int32) {
	if scale == d.Scale {
		return
	}
	for i, finer := range d.Sides {
		d.Sides[i] = Side{}
		d.Sides[i].add(finer, d.Scale-scale, 1)
	}
	d.Scale = scale
}

// addCounts takes another of the same scale or a finer one.
func (d *Dense) addCounts(other *Dense, times float64) bool {
	d.Count, d.Sum, d.Zero = d.Count+other.Count*times, d.Sum+other.Sum*times, d.Zero+other.Zero*times
	return d.Sides[0].add(other.Sides[0], other.Scale-d.Scale, times) && d.Sides[1].add(other.Sides[1], other.Scale-d.Scale, times)
}

// add takes buckets that are finer by some steps of scale.
func (s *Side) add(other Side, finer int32, times float64) bool {
	if len(other.Counts) == 0 {
		return true
	}
	first, last := other.Offset>>finer, (other.Offset+int32(len(other.Counts))-1)>>finer
	if len(s.Counts) == 0 {
		s.Offset = first
	}
	before, after := max(int(s.Offset)-int(first), 0), max(int(last)+1-int(s.Offset)-len(s.Counts), 0)
	if held := len(s.Counts); before+after > 0 {
		if before+held+after > maxDenseBuckets {
			return false
		}
		s.Counts, s.Offset = append(s.Counts, make([]float64, before+after)...), s.Offset-int32(before)
		copy(s.Counts[before:], s.Counts[:held])
		clear(s.Counts[:before])
	}
	if finer == 0 {
		into := s.Counts[first-s.Offset:][:len(other.Counts)]
		for i, count := range other.Counts {
			into[i] += count * times
		}
		return true
	}
	for i, count := range other.Counts {
		s.Counts[(other.Offset+int32(i))>>finer-s.Offset] += count * times
	}
	return true
}

// Native returns the sum as the result of a rate, in memory of its own.
func (d *Dense) Native() *histogram.FloatHistogram {
	h := &histogram.FloatHistogram{
		CounterResetHint: histogram.GaugeType, Schema: d.Scale, Count: d.Count, Sum: d.Sum,
		ZeroCount: d.Zero, ZeroThreshold: d.Threshold, CustomValues: d.Bounds,
	}
	// Prometheus numbers a bucket by its upper bound.
	spanOf := func(s Side) []histogram.Span {
		return []histogram.Span{{Offset: s.Offset + 1, Length: uint32(len(s.Counts))}}
	}
	h.NegativeSpans, h.NegativeBuckets = spanOf(d.Sides[0]), slices.Clone(d.Sides[0].Counts)
	h.PositiveSpans, h.PositiveBuckets = spanOf(d.Sides[1]), slices.Clone(d.Sides[1].Counts)
	return h.Compact(0)
}

// Histograms are a series of native ones. The samples' values are their counts.
type Histograms struct {
	Samples
	All       []Dense
	AreDeltas bool
}

// isReset reports whether a histogram cannot have followed from the one before, and whether that can be told.
func (a *Applier) isReset(before, h *Dense) (isReset, known bool) {
	rise := &a.change
	if rise.Reset(); !rise.Add(h, 1) || !rise.Add(before, -1) {
		return false, false
	}
	isNegative := func(count float64) bool { return count < 0 }
	return rise.Count < 0 || rise.Zero < 0 || rise.Scale < min(h.Scale, histogram.ExponentialSchemaMax) ||
		slices.ContainsFunc(rise.Sides[0].Counts, isNegative) || slices.ContainsFunc(rise.Sides[1].Counts, isNegative), true
}

// ApplyToHistograms is rate or increase. It visits each window that has a
// value, which is a change times a factor, until visit or an addition reports false.
func (a *Applier) ApplyToHistograms(h *Histograms, visit func(window int, change *Dense, factor float64) bool) bool {
	a.place(&h.Samples)
	falls := a.falls[:0]
	for i := 1; i < len(h.All) && !h.AreDeltas; i++ {
		isReset, known := a.isReset(&h.All[i-1], &h.All[i])
		if !known {
			return false
		} else if isReset {
			falls = append(falls, int32(i))
		}
	}
	a.falls = falls
	change := &a.change
	for i, w := range a.windows {
		for len(falls) > 0 && falls[0] <= w.first {
			falls = falls[1:]
		}
		change.Reset()
		ours, factor := true, a.factor(0, 1, 0)
		switch {
		case h.AreDeltas:
			for j := w.first; j < w.end; j++ {
				ours = ours && change.Add(&h.All[j], 1)
			}
		case w.end-w.first > 1:
			// A first sample that the second resets has no part in the change, not even by its scale.
			ours = change.Add(&h.All[w.end-1], 1) && (len(falls) > 0 && falls[0] == w.first+1 || change.Add(&h.All[w.first], -1))
			for _, fall := range falls {
				if fall >= w.end {
					break
				}
				ours = ours && (fall == w.first+1 || change.Add(&h.All[fall-1], 1))
			}
			factor = a.counterFactor(i, h.Values[w.first], change.Count)
		}
		if !ours || change.IsSet() && !visit(i, change, factor) {
			return false
		}
	}
	return true
}
