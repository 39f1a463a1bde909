package rollup

import (
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// maxMergedBuckets bounds what exponential deltas may grow to as they are added up.
const maxMergedBuckets = 512

// kept is an end of a distribution's cell.
type kept struct {
	schema.Point
	schema.Distribution
	// count is how many points it stands for, and isLast says that it is the second of its cell.
	count  int64
	isLast bool
}

func (k *kept) set(p *series.Point, t schema.MetricType) {
	k.Point = p.Point
	// Without bounds a point may have no bucket either, and its count says all.
	if k.CopyFrom(p.Distribution); t == schema.Histogram && len(p.Bounds) == 0 {
		k.Buckets = nil
	}
}

func (d *Day) addDistribution(p *series.Point, alone, takingTurns bool) {
	k := kindOf(p.Point)
	alone = alone || p.Flags&(schema.Stale|schema.GaugeHistogram) != 0 || d.isAlone(int64(p.Time.Milli())) ||
		!isFinite(p.Sum+p.Min+p.Max+p.Flags.Number(p.Value)) || p.Flags&schema.Delta != 0 && (p.Flags&schema.Float != 0 || p.Value > schema.MaxExactInteger)
	if d.open != 0 && !alone {
		if in := &d.pieces[d.open-1]; in.kind == k && slices.Equal(in.bounds, p.Bounds) && d.extend(in, p) {
			return
		}
	}
	d.keep(d.pieceFor(k, p.Bounds, takingTurns), p, 1)
	if alone {
		d.open = 0
	}
}

func (d *Day) keep(in *piece, p *series.Point, count int64) *kept {
	in.kept = append(in.kept, kept{count: count})
	k := &in.kept[len(in.kept)-1]
	k.set(p, d.Type)
	d.cells += 3 + len(p.Buckets)/8
	return k
}

// extend makes a point the last of the piece's last cell, if it may follow.
func (d *Day) extend(in *piece, p *series.Point) bool {
	last, isDelta := &in.kept[len(in.kept)-1], p.Flags&schema.Delta != 0
	switch {
	case !isDelta && !last.leadsTo(p, d.Type):
		return false
	case !last.isLast:
		d.keep(in, p, 1).isLast = true
		return true
	case !isDelta:
		last.count++
	case !in.kept[len(in.kept)-2].absorb(last, d.Type):
		return false
	}
	last.set(p, d.Type)
	return true
}

// leadsTo reports whether no part of a cumulative point shows a reset, and its extremes only widen.
func (k *kept) leadsTo(p *series.Point, t schema.MetricType) bool {
	number := p.Flags.Number
	if p.Flags&schema.Float == 0 && p.Value < k.Value || number(p.Value) < number(k.Value) || p.Sum < k.Sum || p.Min > k.Min || p.Max < k.Max || p.Scale != k.Scale {
		return false
	}
	// Counts are never negative, so their bits order as they do.
	covers := func(before, after []int64, shift int) bool {
		for i, count := range before {
			if at := i + shift; count != 0 && (at < 0 || at >= len(after) || after[at] < count) {
				return false
			}
		}
		return true
	}
	if t != schema.ExponentialHistogram {
		return covers(k.Buckets, p.Buckets, 0)
	}
	before, after := sidesOf(&k.Distribution), sidesOf(p.Distribution)
	return k.Buckets[0] <= p.Buckets[0] && covers(before[0].counts, after[0].counts, before[0].offset-after[0].offset) &&
		covers(before[1].counts, after[1].counts, before[1].offset-after[1].offset)
}

type side struct {
	offset int
	counts []int64
}

func sidesOf(d *schema.Distribution) [2]side {
	positive := 1 + d.Negative.Width
	return [2]side{{int(d.Negative.Offset), d.Buckets[1:positive]}, {int(d.Positive.Offset), d.Buckets[positive:]}}
}

// absorb adds a later delta, and takes its time.
func (k *kept) absorb(later *kept, t schema.MetricType) bool {
	if k.Value > schema.MaxExactInteger || !isFinite(k.Sum+later.Sum) {
		return false
	}
	if t != schema.ExponentialHistogram {
		for i := range k.Buckets {
			k.Buckets[i] += later.Buckets[i]
		}
	} else if !k.absorbExponential(&later.Distribution) {
		return false
	}
	k.Time, k.Value, k.count = later.Time, k.Value+later.Value, k.count+later.count
	k.Sum, k.Min, k.Max = k.Sum+later.Sum, min(k.Min, later.Min), max(k.Max, later.Max)
	return true
}

func (k *kept) absorbExponential(later *schema.Distribution) bool {
	both, scale := [...]*schema.Distribution{&k.Distribution, later}, min(k.Scale, later.Scale)
	buckets := []int64{k.Buckets[0] + later.Buckets[0]}
	var spans [2]schema.Span
	for sign := range spans {
		first, end := 0, 0
		for _, d := range both {
			if s, finer := sidesOf(d)[sign], d.Scale-scale; len(s.counts) > 0 && first == end {
				first, end = s.offset>>finer, (s.offset+len(s.counts)-1)>>finer+1
			} else if len(s.counts) > 0 {
				first, end = min(first, s.offset>>finer), max(end, (s.offset+len(s.counts)-1)>>finer+1)
			}
		}
		if end-first > maxMergedBuckets {
			return false
		}
		spans[sign], buckets = schema.Span{Offset: int32(first), Width: int32(end - first)}, append(buckets, make([]int64, end-first)...)
		sums := buckets[len(buckets)-(end-first):]
		for _, d := range both {
			s := sidesOf(d)[sign]
			for i, count := range s.counts {
				sums[(s.offset+i)>>(d.Scale-scale)-first] += count
			}
		}
	}
	k.Scale, k.Negative, k.Positive, k.Buckets = scale, spans[0], spans[1], buckets
	return true
}
