package rollup

import (
	"cmp"
	"math"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Day holds the cells of one series and day.
type Day struct {
	Day  schema.Day
	Type schema.MetricType

	pieces []piece
	// open is the piece whose last cell may take the next point, counted from 1.
	open  int
	cells int
	// aloneUntil is the last millisecond of each hour at which a point is a cell of its own.
	aloneUntil int64
}

// kind is what the cells of a piece share.
type kind struct {
	start schema.UnixNano
	flags schema.Flags
	form  schema.Form
}

// piece is cells in order of time. Those of numbers are whole, and those of distributions are kept as their ends.
type piece struct {
	kind
	bounds []float64
	cells  []cell
	kept   []kept
}

// cell has its numbers as a row of the piece's form does, and its times in milliseconds into the day.
type cell struct {
	first, last, sum, least, greatest int64
	// span and nanos are those of the last delta, which tell it from others of its millisecond.
	span                          int64
	firstTime, time, count, nanos int32
}

// Cells counts them, and each of a distribution's buckets as a part of one.
func (d *Day) Cells() int { return d.cells }

func (d *Day) origin() schema.UnixMilli { return d.Day.FirstHour().Start() }

// Builder adds points to days, and reuses its memory.
type Builder struct {
	numbers, nanos, spans []int64
	points                []loose
	tails                 []series.Run
}

// Add takes all of a series' runs of one hour, which must be later than any that the day has.
func (b *Builder) Add(d *Day, runs []series.Run, apart bool) {
	if d.aloneUntil > 0 {
		b.tails = appendTails(b.tails[:0], runs)
		runs = b.tails
	}
	if d.open = 0; !apart {
		b.addOverlapping(d, runs)
		return
	}
	for i := range runs {
		r := &runs[i]
		if !d.Type.IsDistribution() {
			b.addNumbers(d, r)
			continue
		}
		for _, p := range r.Points() {
			d.addDistribution(p, false, false)
		}
	}
}

func (b *Builder) addNumbers(d *Day, r *series.Run) {
	read := func(dst []int64, lane *series.Lane) []int64 {
		dst = slices.Grow(dst[:0], len(r.Offsets))[:len(r.Offsets)]
		lane.Integers(dst, int(r.Skip))
		return dst
	}
	b.numbers = read(b.numbers, &r.Value)
	nanos, spans := r.DeltaLanes()
	if nanos != nil {
		b.nanos, b.spans = read(b.nanos, nanos), read(b.spans, spans)
	}
	k, hour := kind{r.Start, r.Flags, r.Value.Form()}, int32(r.Hour.Start()-d.origin())
	for i := 0; i < len(r.Offsets); i++ {
		c := d.addNumber(k, hour+r.Offsets[i], b.numbers[i], false, false)
		if d.open != 0 && k.form != schema.FloatBits {
			i += c.takeIntegers(b.numbers[i+1:], d.Type.Monotonic() && nanos == nil)
			c.time = hour + r.Offsets[i]
		}
		if nanos != nil {
			c.nanos, c.span = int32(b.nanos[i]), b.spans[i]
		}
	}
}

// loose is a point of runs that overlap.
type loose struct {
	series.Point
	digest uint64
}

func (b *Builder) addOverlapping(d *Day, runs []series.Run) {
	points := b.points[:0]
	for i := range runs {
		for _, p := range runs[i].Points() {
			next := loose{series.Point{Point: p.Point}, p.Digest(d.Type)}
			if p.Distribution != nil {
				next.Distribution = new(schema.Distribution)
				next.CopyFrom(p.Distribution)
			}
			points = append(points, next)
		}
	}
	order := func(a, b loose) int {
		return cmp.Or(cmp.Compare(a.Time.Milli(), b.Time.Milli()), cmp.Compare(a.digest, b.digest))
	}
	slices.SortFunc(points, order)
	b.points = slices.CompactFunc(points, func(a, b loose) bool { return order(a, b) == 0 })
	for i, p := range b.points {
		at := p.Time.Milli()
		alone := i > 0 && b.points[i-1].Time.Milli() == at || i+1 < len(b.points) && b.points[i+1].Time.Milli() == at
		if d.Type.IsDistribution() {
			d.addDistribution(&p.Point, alone, true)
			continue
		}
		c := d.addNumber(kindOf(p.Point.Point), int32(at-d.origin()), p.Value, alone, true)
		if p.Flags&schema.Delta != 0 {
			c.nanos, c.span = int32(p.Time-at.Nano()), int64(p.Time-p.Start)
		}
	}
}

func kindOf(p schema.Point) kind {
	k := kind{start: p.Start, flags: p.Flags}
	if p.Flags&schema.Delta != 0 {
		k.start = 0
	}
	if p.Flags&schema.Float != 0 {
		k.form = schema.FloatBits
	}
	return k
}

// pieceFor finds or adds one for a new cell, and opens it. Pieces follow one another unless writers take turns.
func (d *Day) pieceFor(k kind, bounds []float64, takingTurns bool) *piece {
	const mostWriters = 8
	for d.open = len(d.pieces); d.open > 0; d.open-- {
		if p := &d.pieces[d.open-1]; p.kind == k && slices.Equal(p.bounds, bounds) {
			return p
		} else if !takingTurns || len(d.pieces)-d.open == mostWriters {
			break
		}
	}
	d.pieces = append(d.pieces, piece{kind: k, bounds: slices.Clone(bounds)})
	d.open = len(d.pieces)
	return &d.pieces[d.open-1]
}

func isFinite(f float64) bool { return f-f == 0 }

// addNumber returns the cell that took the point. It leaves that open if another may follow.
func (d *Day) addNumber(k kind, time int32, value int64, alone, takingTurns bool) *cell {
	alone = alone || k.flags&schema.Stale != 0 || d.isAlone(int64(time)) || !isFinite(k.form.Float(value))
	if d.open != 0 && !alone && d.pieces[d.open-1].kind == k {
		cells, rises := d.pieces[d.open-1].cells, d.Type.Monotonic() && k.flags&schema.Delta == 0
		c := &cells[len(cells)-1]
		if k.form == schema.FloatBits && c.takeFloat(value, rises) || k.form != schema.FloatBits && c.takeIntegers([]int64{value}, rises) == 1 {
			c.time = time
			return c
		}
	}
	p := d.pieceFor(k, nil, takingTurns)
	p.cells = append(p.cells, cell{first: value, last: value, sum: value, least: value, greatest: value, firstTime: time, time: time, count: 1})
	if d.cells++; alone {
		d.open = 0
	}
	return &p.cells[len(p.cells)-1]
}

// takeIntegers adds values up to one that falls where none may, or whose sum would overflow. It returns how many.
func (c *cell) takeIntegers(values []int64, rises bool) (taken int) {
	last, sum, least, greatest := c.last, c.sum, c.least, c.greatest
	for ; taken < len(values); taken++ {
		v := values[taken]
		if rises && v < last || (sum+v < sum) != (v < 0) {
			break
		}
		last, sum, least, greatest = v, sum+v, min(least, v), max(greatest, v)
	}
	c.last, c.sum, c.least, c.greatest, c.count = last, sum, least, greatest, c.count+int32(taken)
	return taken
}

func floatOf(bits int64) float64 { return math.Float64frombits(uint64(bits)) }
func bitsOf(f float64) int64     { return int64(math.Float64bits(f)) }

func (c *cell) takeFloat(bits int64, rises bool) bool {
	v := floatOf(bits)
	sum := floatOf(c.sum) + v
	if rises && v < floatOf(c.last) || !isFinite(sum) {
		return false
	}
	c.last, c.sum, c.count = bits, bitsOf(sum), c.count+1
	c.least, c.greatest = bitsOf(min(floatOf(c.least), v)), bitsOf(max(floatOf(c.greatest), v))
	return true
}
