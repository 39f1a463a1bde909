package eval

import (
	"math"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Accrual adds up numbers, or the increments of a counter's or a distribution's points, to be stored as points again.
// It is takeIncrements and the spread for one point at a time.
type Accrual struct {
	total           Number
	isSet, isFloats bool
	// piles has the distributions, apart where their bounds or their fields differ.
	piles []*pile
}

type pile struct {
	flags  schema.Flags
	bounds []float64
	// dense has the count and the sum. Explicit buckets are its positive side.
	dense      Dense
	isExplicit bool
	min, max   float64
}

func valueOf(p *schema.Point) Number {
	if p.Flags&schema.Float != 0 {
		return Number{Float: p.Flags.Number(p.Value)}
	}
	return numberOf(p.Value)
}

// AddValue adds a point's number as it is.
func (a *Accrual) AddValue(p *schema.Point) { a.add(valueOf(p), p.Flags) }

// AddFloat adds any number.
func (a *Accrual) AddFloat(f float64) { a.add(Number{Float: f}, schema.Float) }

func (a *Accrual) add(n Number, flags schema.Flags) {
	a.total, a.isSet, a.isFloats = a.total.plus(n), true, a.isFloats || flags&schema.Float != 0
}

// AddIncrement adds what a point rose by. before is nil if the point counts whole, and the point itself for a baseline.
func (a *Accrual) AddIncrement(kind schema.MetricType, p, before *series.Point, scratch *[]float64) {
	value := valueOf(&p.Point)
	if before != nil && value.less(valueOf(&before.Point)) {
		before = nil
	}
	switch {
	case kind.IsDistribution():
		a.addDistribution(kind, p, before, scratch)
	case before == nil:
		a.add(value, p.Flags)
	default:
		earlier := valueOf(&before.Point)
		a.add(value.plus(Number{-earlier.Float, -earlier.Rest}), p.Flags|before.Flags)
	}
}

func (a *Accrual) addDistribution(kind schema.MetricType, p, before *series.Point, scratch *[]float64) {
	isExplicit := kind != schema.ExponentialHistogram || p.Scale == schema.CustomBuckets
	flags, bounds := p.Flags&(schema.HasSum|schema.HasMin|schema.HasMax|schema.Float), p.Bounds
	if before != nil && kind == schema.ExponentialHistogram && isExplicit != (before.Scale == schema.CustomBuckets) {
		before = nil
	}
	if kind == schema.Summary {
		bounds = nil // Quantiles cannot be merged.
	} else if before != nil && isExplicit && !slices.Equal(bounds, before.Bounds) {
		bounds = sharedBounds(slices.Clone(bounds), before.Bounds)
	}
	if before != nil {
		flags = (flags | before.Flags&schema.Float) &^ (schema.HasSum &^ before.Flags)
	}
	into := a.pileOf(flags, bounds, isExplicit)
	sum, rise := into.dense.Sum, p.Sum
	if into.add(kind, p, 1, scratch); before != nil {
		into.add(kind, before, -1, scratch)
		rise -= before.Sum
	}
	into.dense.Sum, into.min, into.max = sum+rise, min(into.min, p.Min), max(into.max, p.Max)
}

func (a *Accrual) pileOf(flags schema.Flags, bounds []float64, isExplicit bool) *pile {
	for _, p := range a.piles {
		if p.flags == flags && p.isExplicit == isExplicit && slices.Equal(p.bounds, bounds) {
			return p
		}
	}
	p := &pile{flags: flags, bounds: slices.Clone(bounds), isExplicit: isExplicit, min: math.Inf(1), max: math.Inf(-1)}
	if isExplicit {
		p.dense.Sides[1].Counts = make([]float64, len(bounds)+1)
	}
	a.piles = append(a.piles, p)
	return p
}

func (into *pile) add(kind schema.MetricType, p *series.Point, times float64, scratch *[]float64) {
	if !into.isExplicit {
		var d Dense
		d, *scratch = NewDense((*scratch)[:0], p.Point, p.Distribution)
		into.dense.absorb(&d, times, maxBins)
		return
	}
	count, counts, buckets := p.Flags.Number(p.Value)*times, into.dense.Sides[1].Counts, p.Buckets
	if into.dense.Count += count; len(counts) == 1 {
		counts[0] += count
		return
	} else if kind == schema.ExponentialHistogram {
		buckets = buckets[1:]
	}
	bin := 0
	for i, stored := range buckets {
		if counts[bin] += p.Flags.Number(stored) * times; i < len(p.Bounds) && bin < len(into.bounds) && p.Bounds[i] == into.bounds[bin] {
			bin++
		}
	}
}

// Each shows the sum as the value, flags and distribution of one point or, for distributions of several layouts, of some.
func (a *Accrual) Each(kind schema.MetricType, p *schema.Point, d *schema.Distribution, visit func()) {
	const integerLimit = 1 << 63
	if a.isSet {
		if p.Flags, p.Value = 0, int64(a.total.Float)+int64(a.total.Rest); a.isFloats || math.Abs(a.total.Float) >= integerLimit {
			p.Flags, p.Value = schema.Float, int64(math.Float64bits(a.total.Float))
		}
		visit()
	}
	for _, from := range a.piles {
		from.show(kind, p, d)
		visit()
	}
}

func (from *pile) show(kind schema.MetricType, p *schema.Point, d *schema.Distribution) {
	stored := func(count float64) int64 {
		if from.flags&schema.Float != 0 {
			return int64(math.Float64bits(count))
		}
		return int64(count)
	}
	p.Flags, p.Value = from.flags, stored(from.dense.Count)
	*d = schema.Distribution{Sum: from.dense.Sum, Min: from.min, Max: from.max, Bounds: from.bounds, Buckets: d.Buckets[:0]}
	negative, positive := from.dense.Sides[0], from.dense.Sides[1]
	if kind == schema.ExponentialHistogram {
		if d.Scale, d.Buckets = from.dense.Scale, append(d.Buckets, stored(from.dense.Zero)); from.isExplicit {
			d.Scale, positive.Offset = schema.CustomBuckets, -1
		}
		d.Negative, d.Positive = schema.Span{Offset: negative.Offset, Width: int32(len(negative.Counts))}, schema.Span{Offset: positive.Offset, Width: int32(len(positive.Counts))}
	}
	for i := 0; kind != schema.Summary && i < len(from.dense.Sides); i++ {
		for _, count := range from.dense.Sides[i].Counts {
			d.Buckets = append(d.Buckets, stored(count))
		}
	}
}

// Extreme is the least or the greatest of some points' numbers, as it was sent.
type Extreme struct {
	cell  Cell
	flags schema.Flags
	value int64
}

// Take picks by Least or Greatest.
func (e *Extreme) Take(f Fold, p *schema.Point) {
	next := Cell{valueOf(p), 1}
	if e.cell.pick(f, &next); e.cell.Value == next.Value || e.cell.Value.isNaN() {
		e.flags, e.value = p.Flags&schema.Float, p.Value
	}
}

// Show gives a point the flags and the value.
func (e *Extreme) Show(p *schema.Point) { p.Flags, p.Value = e.flags, e.value }
