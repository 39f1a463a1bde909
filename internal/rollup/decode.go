package rollup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var errCorrupt = errors.New("a rollup is corrupt")

// Decoder reuses its memory.
type Decoder struct {
	kind
	count   int
	lanes   [numberLanes][]byte
	numbers [numberLanes][]int64
	corrupt bool
	row     series.Row
	shape   shape
}

// next reads the header of a piece, and returns what follows the piece.
func (d *Decoder) next(stored []byte, t schema.MetricType) []byte {
	uvarint := func() int {
		value, size := binary.Uvarint(stored)
		if d.corrupt = d.corrupt || size <= 0 || value > uint64(len(stored)-size); d.corrupt {
			return 0
		}
		stored = stored[size:]
		return int(value)
	}
	start, size := binary.Varint(stored[min(2, len(stored)):])
	if d.corrupt = size <= 0; d.corrupt {
		return nil
	}
	d.kind, stored = kind{schema.UnixNano(start), schema.Flags(stored[0]), schema.Form(stored[1])}, stored[2+size:]
	d.count = uvarint()
	lanes := numberLanes
	if t.IsDistribution() {
		lanes = distributionLanes
	}
	for i := range lanes {
		length := uvarint()
		d.lanes[i], stored = stored[:length], stored[length:]
	}
	return stored
}

// read returns a lane's residuals, of which there must be some number. A negative one is for all that there are.
func (d *Decoder) read(lane, count int) []int64 {
	encoded := d.lanes[lane]
	numbers := slices.Grow(d.numbers[lane][:0], max(count, len(encoded)))[:len(encoded)]
	n := 0
	for at := 0; at < len(encoded); n++ {
		zigzag := uint64(encoded[at])
		if at++; zigzag >= 0x80 {
			zigzag &= 0x7f
			for shift, more := 7, true; more && at < len(encoded); shift, at = shift+7, at+1 {
				zigzag, more = zigzag|uint64(encoded[at]&0x7f)<<(shift&63), encoded[at] >= 0x80
			}
		}
		numbers[n] = int64(zigzag>>1) ^ -int64(zigzag&1)
	}
	if d.numbers[lane] = numbers; count >= 0 && n != count {
		d.corrupt, n = true, count
	}
	return numbers[:n]
}

func (d *Decoder) summed(lane int) []int64 {
	numbers := d.read(lane, d.count)
	for i := 1; i < len(numbers); i++ {
		numbers[i] += numbers[i-1]
	}
	return numbers
}

func (d *Decoder) times() []int64 {
	var s steps
	times := d.read(timesLane, d.count)
	for i, residual := range times {
		times[i] = s.advance(residual)
	}
	return times
}

func (d *Decoder) ends() (firsts, lasts []int64) {
	firsts, lasts = d.read(firstsLane, d.count), d.read(lastsLane, d.count)
	var before int64
	for i := range firsts {
		firsts[i] += before
		before = firsts[i] + lasts[i]
		lasts[i] = before
	}
	return firsts, lasts
}

// values returns those of a view that has one point for each cell.
func (d *Decoder) values(view View, firsts, lasts, counts []int64) []int64 {
	if view == Lasts {
		return lasts
	}
	values := d.read([...]int{Sums: sumsLane, Mins: leastLane, Maxes: greatestLane}[view], d.count)
	for i := range values {
		switch view {
		case Sums:
			values[i] += likelySum(firsts[i], lasts[i], counts[i])
		case Mins:
			values[i] += min(firsts[i], lasts[i])
		default:
			values[i] += max(firsts[i], lasts[i])
		}
	}
	return values
}

// Rows shows each piece of a stored day in a view. The row's times count from the day's first hour, and it is valid only during the call.
func (d *Decoder) Rows(stored []byte, day schema.Day, t schema.MetricType, view View, visit func(*series.Row)) error {
	for len(stored) > 0 {
		if stored = d.next(stored, t); d.corrupt {
			return errCorrupt
		}
		r := &d.row
		r.Type, r.Hour, r.Start, r.Flags, r.Form = t, day.FirstHour(), d.start, d.flags, d.form
		if t.IsDistribution() {
			d.fillDistributions(r)
		} else {
			d.fillNumbers(r, view)
		}
		if d.corrupt {
			return errCorrupt
		}
		counts := r.Counts
		if view == Samples {
			r.Counts = nil
		}
		visit(r)
		r.Counts = counts
	}
	return nil
}

func narrowed(dst []int32, numbers []int64) []int32 {
	dst = slices.Grow(dst[:0], len(numbers))[:len(numbers)]
	for i, n := range numbers {
		dst[i] = int32(n)
	}
	return dst
}

// shape is what a piece of numbers shows apart from its values. Series that report together have the same, and their
// rows lie together, so the last one is kept.
type shape struct {
	// lanes are the first three, as stored.
	lanes [firstsLane][]byte
	// isBoth says that the row shows both ends of each cell.
	isBoth bool
	counts []int64
}

// fillShape sets the row's times and counts, unless it has them already.
func (d *Decoder) fillShape(r *series.Row, isBoth bool) {
	s := &d.shape
	if r.Version != 0 && s.isBoth == isBoth && len(s.counts) == d.count && slices.EqualFunc(s.lanes[:], d.lanes[:firstsLane], bytes.Equal) {
		return
	}
	times, counts, lengths := d.times(), d.summed(countsLane), d.summed(lengthsLane)
	if r.Version, s.isBoth, s.counts = 0, isBoth, s.counts[:0]; d.corrupt {
		return
	}
	for i := range s.lanes {
		s.lanes[i] = append(s.lanes[i][:0], d.lanes[i]...)
	}
	r.Version = series.NewVersion()
	s.counts, r.Times, r.Counts = append(s.counts, counts...), r.Times[:0], r.Counts[:0]
	for i, count := range counts {
		if isBoth && count > 1 {
			r.Times, r.Counts = append(r.Times, int32(times[i]-lengths[i])), append(r.Counts, 1)
			count--
		}
		r.Times, r.Counts = append(r.Times, int32(times[i])), append(r.Counts, count)
	}
}

func (d *Decoder) fillNumbers(r *series.Row, view View) {
	if d.flags&schema.Delta != 0 {
		r.Nanos, r.Spans = narrowed(r.Nanos, d.read(nanosLane, d.count)), append(r.Spans[:0], d.summed(spansLane)...)
		// A gauge's aggregate is flagged as a delta, but is a level.
		if view <= Samples && d.flags&schema.Revisable == schema.Revisable && !r.Type.Monotonic() {
			view = Lasts
		} else if view <= Samples {
			view = Sums
		}
	}
	d.fillShape(r, view <= Samples)
	firsts, lasts := d.ends()
	if d.corrupt {
		return
	} else if view > Samples {
		r.Values = append(r.Values[:0], d.values(view, firsts, lasts, d.shape.counts)...)
		return
	}
	// A cell of one point has the same two ends, so the second may overwrite the first.
	values, n := slices.Grow(r.Values[:0], len(r.Times))[:len(r.Times)], 0
	for i, count := range d.shape.counts {
		if values[n] = firsts[i]; count > 1 {
			n++
		}
		values[n] = lasts[i]
		n++
	}
	r.Values = values
}

func (d *Decoder) fillDistributions(r *series.Row) {
	r.Version = 0
	r.Bounds, r.Times, r.Counts = r.Bounds[:0], r.Times[:0], append(r.Counts[:0], d.read(countsLane, d.count)...)
	for _, bits := range d.read(boundsLane, -1) {
		r.Bounds = append(r.Bounds, floatOf(bits))
	}
	var times [2]steps
	for i, residual := range d.read(timesLane, d.count) {
		r.Times = append(r.Times, int32(times[i%2].advance(residual)))
	}
	all := d.read(scalarsLane, d.count*scalars)
	for i := scalars; i < len(all); i++ {
		all[i] += all[i-scalars]
	}
	r.Values, r.Spans = column(r.Values, all, valueScalar, identity), column(r.Spans, all, spanScalar, identity)
	for scalar, into := range [...]*[]float64{sumScalar: &r.Sums, minScalar: &r.Mins, maxScalar: &r.Maxes} {
		if into != nil {
			*into = column(*into, all, scalar, floatOf)
		}
	}
	for scalar, into := range [...]*[]int32{
		nanosScalar: &r.Nanos, widthScalar: &r.Widths, scaleScalar: &r.Scales,
		negativeOffsetScalar: &r.NegativeOffsets, negativeWidthScalar: &r.NegativeWidths, positiveOffsetScalar: &r.PositiveOffsets,
	} {
		if into != nil {
			*into = column(*into, all, scalar, func(n int64) int32 { return int32(n) })
		}
	}
	parts, at := d.read(partsLane, -1), 0
	for i, width := range r.Widths {
		if d.corrupt = d.corrupt || width < 0 || at+int(width) > len(parts); d.corrupt {
			return
		}
		for j := at; i > 0 && width == r.Widths[i-1] && j < at+int(width); j++ {
			parts[j] += parts[j-int(width)]
		}
		at += int(width)
	}
	if r.Buckets, r.Quantiles = parts, r.Quantiles[:0]; r.Type == schema.Summary {
		for _, bits := range parts {
			r.Quantiles = append(r.Quantiles, floatOf(bits))
		}
	}
}

func identity(n int64) int64 { return n }

func column[T any](dst []T, all []int64, scalar int, convert func(int64) T) []T {
	dst = dst[:0]
	for at := scalar; at < len(all); at += scalars {
		dst = append(dst, convert(all[at]))
	}
	return dst
}

// Copy adds some hours of a stored day to another of the same series. Hours that come in order are joined.
func (d *Decoder) Copy(into *Day, stored []byte, hours schema.DayMask) error {
	if into.Type.IsDistribution() {
		return d.copyDistributions(into, stored, hours)
	}
	for len(stored) > 0 {
		if stored = d.next(stored, into.Type); d.corrupt {
			return errCorrupt
		}
		times, counts, lengths := d.times(), d.summed(countsLane), d.summed(lengthsLane)
		firsts, lasts := d.ends()
		sums, least, greatest := d.values(Sums, firsts, lasts, counts), d.values(Mins, firsts, lasts, counts), d.values(Maxes, firsts, lasts, counts)
		var nanos, spans []int64
		if d.flags&schema.Delta != 0 {
			nanos, spans = d.read(nanosLane, d.count), d.summed(spansLane)
		}
		if d.corrupt {
			return errCorrupt
		}
		for i, time := range times {
			if !hours.Has(int(time / schema.MillisPerHour)) {
				continue
			}
			c := cell{
				first: firsts[i], last: lasts[i], sum: sums[i], least: least[i], greatest: greatest[i],
				firstTime: int32(time - lengths[i]), time: int32(time), count: int32(counts[i]),
			}
			if nanos != nil {
				c.nanos, c.span = int32(nanos[i]), spans[i]
			}
			p := into.pieceFor(d.kind, nil, false)
			p.cells, into.cells = append(p.cells, c), into.cells+1
		}
	}
	return nil
}

func (d *Decoder) copyDistributions(into *Day, stored []byte, hours schema.DayMask) error {
	batch := series.NewBatch()
	defer batch.Release()
	return d.Rows(stored, into.Day, into.Type, Ends, func(row *series.Row) {
		batch.Reset()
		batch.AddRowWithin(0, row, hours.AppendSpans(nil, into.Day), -schema.QueryLimit, schema.QueryLimit)
		batch.Sort(1)
		runs, _ := batch.Of(0)
		for i := range runs {
			counts := runs[i].AppendCounts(nil)
			for j, p := range runs[i].Points() {
				into.keep(into.pieceFor(kindOf(p.Point), p.Bounds, false), p, counts[j])
			}
		}
	})
}
