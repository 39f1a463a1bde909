package rollup

import (
	"encoding/binary"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// The stored form of a day is its pieces, one after another:
//
//	flags, form (a byte each); start (varint); cells or kept points (uvarint); lanes
//
// A lane is its length in bytes (uvarint) and then varints, so that a reader can pass over it. Each number is
// stored less what the numbers before it suggest, in wrapping arithmetic, and a float as its bits.

// The lanes of numbers.
const (
	timesLane = iota
	countsLane
	lengthsLane
	firstsLane
	lastsLane
	sumsLane
	leastLane
	greatestLane
	nanosLane
	spansLane
	numberLanes
)

// The lanes of distributions, after the same first two.
const (
	boundsLane = iota + countsLane + 1
	// scalarsLane has, for each point, what scalarsOf gives.
	scalarsLane
	partsLane
	distributionLanes
)

// Encoder reuses its memory.
type Encoder struct{ lanes [numberLanes][]byte }

func (e *Encoder) put(lane int, number int64) {
	e.lanes[lane] = binary.AppendVarint(e.lanes[lane], number)
}

// steps stores times by the change in their spacing.
type steps struct{ last, step int64 }

func (s *steps) residual(time int64) int64 {
	residual := time - s.last - s.step
	s.advance(residual)
	return residual
}

func (s *steps) advance(residual int64) (time int64) {
	s.step += residual
	s.last += s.step
	return s.last
}

// Append appends a day's stored form.
func (e *Encoder) Append(dst []byte, d *Day) []byte {
	for i := range d.pieces {
		p, lanes := &d.pieces[i], numberLanes
		if d.Type.IsDistribution() {
			lanes = distributionLanes
			e.putDistributions(p, d.origin())
		} else {
			e.putNumbers(p)
		}
		dst = binary.AppendVarint(append(dst, byte(p.flags), byte(p.form)), int64(p.start))
		dst = binary.AppendUvarint(dst, uint64(len(p.cells)+len(p.kept)))
		for j, lane := range e.lanes[:lanes] {
			dst, e.lanes[j] = append(binary.AppendUvarint(dst, uint64(len(lane))), lane...), lane[:0]
		}
	}
	return dst
}

// likelySum is that of values which go evenly from a cell's first to its last.
func likelySum(first, last, count int64) int64 { return count * (first + (last-first)/2) }

func (e *Encoder) putNumbers(p *piece) {
	var times steps
	var before cell
	for _, c := range p.cells {
		e.put(timesLane, times.residual(int64(c.time)))
		e.put(countsLane, int64(c.count-before.count))
		e.put(lengthsLane, int64((c.time-c.firstTime)-(before.time-before.firstTime)))
		e.put(firstsLane, c.first-before.last)
		e.put(lastsLane, c.last-c.first)
		e.put(sumsLane, c.sum-likelySum(c.first, c.last, int64(c.count)))
		e.put(leastLane, c.least-min(c.first, c.last))
		e.put(greatestLane, c.greatest-max(c.first, c.last))
		if p.flags&schema.Delta != 0 {
			e.put(nanosLane, int64(c.nanos))
			e.put(spansLane, c.span-before.span)
		}
		before = c
	}
}

// The scalars of a kept point.
const (
	valueScalar = iota
	sumScalar
	minScalar
	maxScalar
	nanosScalar
	spanScalar
	widthScalar
	scaleScalar
	negativeOffsetScalar
	negativeWidthScalar
	positiveOffsetScalar
	scalars
)

func scalarsOf(k *kept) [scalars]int64 {
	all := [scalars]int64{
		valueScalar: k.Value, sumScalar: bitsOf(k.Sum), minScalar: bitsOf(k.Min), maxScalar: bitsOf(k.Max),
		widthScalar: int64(len(k.Buckets) + len(k.Quantiles)), scaleScalar: int64(k.Scale),
		negativeOffsetScalar: int64(k.Negative.Offset), negativeWidthScalar: int64(k.Negative.Width), positiveOffsetScalar: int64(k.Positive.Offset),
	}
	if k.Flags&schema.Delta != 0 {
		all[nanosScalar], all[spanScalar] = int64(k.Time-k.Time.Milli().Nano()), int64(k.Time-k.Start)
	}
	return all
}

// putDistributions stores each part less the same of the point before, if that has as many.
func (e *Encoder) putDistributions(p *piece, origin schema.UnixMilli) {
	for _, bound := range p.bounds {
		e.put(boundsLane, bitsOf(bound))
	}
	var (
		times              [2]steps
		before             [scalars]int64
		parts, partsBefore []int64
	)
	for i := range p.kept {
		k := &p.kept[i]
		e.put(timesLane, times[i%2].residual(int64(k.Time.Milli()-origin)))
		e.put(countsLane, k.count)
		own := scalarsOf(k)
		for j := range own {
			e.put(scalarsLane, own[j]-before[j])
		}
		parts = append(parts[:0], k.Buckets...)
		for _, value := range k.Quantiles {
			parts = append(parts, bitsOf(value))
		}
		for j, part := range parts {
			if len(parts) == len(partsBefore) {
				part -= partsBefore[j]
			}
			e.put(partsLane, part)
		}
		before, parts, partsBefore = own, partsBefore, parts
	}
}
