package series

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Point is all of one point. Its Distribution counts only if the run's type has one.
type Point struct {
	schema.Point
	*schema.Distribution
}

func floatBits(f float64) int64    { return int64(math.Float64bits(f)) }
func bitsFloat(bits int64) float64 { return math.Float64frombits(uint64(bits)) }

func partsOf(kind schema.MetricType, d *schema.Distribution) int {
	if kind == schema.ExponentialHistogram {
		return exponentialParts
	}
	return len(d.Buckets) + len(d.Quantiles)
}

// Begin returns an empty run that a point fits. It shares its bounds with a
// like run if it can, and otherwise copies them.
func Begin(kind schema.MetricType, p Point, like *Run) Run {
	r := Run{Start: p.Start, Hour: p.Time.Milli().Hour(), Flags: p.Flags, Type: kind}
	if p.Flags&schema.Delta != 0 {
		r.Start, r.Details = 0, &Details{Lanes: make([]Lane, deltaLanes)}
	}
	if kind.IsDistribution() {
		r.Details = &Details{Lanes: make([]Lane, r.lanesBefore(schema.HasMax<<1)+partsOf(kind, p.Distribution))}
		if like != nil && like.Details != nil && slices.Equal(like.Bounds, p.Bounds) {
			r.Bounds = like.Bounds
		} else {
			r.Bounds = slices.Clone(p.Bounds)
		}
	}
	return r
}

// Fits reports whether a point of the run's hour may be in it.
func (r *Run) Fits(p *Point) bool {
	return r.Flags == p.Flags && (r.Start == p.Start || p.Flags&schema.Delta != 0) &&
		(!r.Type.IsDistribution() || slices.Equal(r.Bounds, p.Bounds) && len(r.Parts()) == partsOf(r.Type, p.Distribution))
}

// Push adds a point that fits to the lanes, and returns the bytes by which they
// grew. The caller adds its offset, since runs share those.
func (r *Run) Push(p *Point) (grown int) {
	if p.Flags&schema.Float != 0 {
		grown = r.Value.pushFloat(p.Value)
	} else {
		grown = r.Value.push(p.Value)
	}
	if r.Details == nil {
		return grown
	}
	if p.Flags&schema.Delta != 0 {
		grown += r.Lanes[nanosLane].push(int64(p.Time-p.Time.Milli().Nano())) + r.Lanes[spanLane].push(int64(p.Time-p.Start))
	}
	if r.Type.IsDistribution() {
		grown += r.pushDistribution(p.Distribution)
	}
	return grown
}

func (r *Run) pushDistribution(d *schema.Distribution) (grown int) {
	for i, value := range [...]float64{d.Sum, d.Min, d.Max} {
		if lane := r.Field(schema.HasSum << i); lane != nil {
			grown += lane.pushFloat(floatBits(value))
		}
	}
	parts := r.Parts()
	if r.Type != schema.ExponentialHistogram {
		var total int64
		for i, count := range d.Buckets {
			total += count
			grown += parts[i].push(total)
		}
		for i, value := range d.Quantiles {
			grown += parts[i].pushFloat(floatBits(value))
		}
		return grown
	}
	for i, n := range [...]int32{d.Scale, d.Negative.Offset, d.Negative.Width, d.Positive.Offset, int32(len(d.Buckets))} {
		grown += parts[i].push(int64(n))
	}
	isWhole := parts[bucketsPart].count%wholeEvery == 0 || len(r.counts) != len(d.Buckets)
	grown += parts[bucketsPart].push(int64(len(r.buckets))) - 8*cap(r.counts) - cap(r.buckets)
	for i, count := range d.Buckets {
		if !isWhole {
			count -= r.counts[i]
		}
		r.buckets = binary.AppendVarint(r.buckets, count)
	}
	r.counts = append(r.counts[:0], d.Buckets...)
	return grown + 8*cap(r.counts) + cap(r.buckets)
}

// Bytes is the memory of a packed run, without its offsets.
func (r *Run) Bytes() int {
	total := int(unsafe.Sizeof(*r)) + r.Value.bytes()
	if r.Details != nil {
		total += int(unsafe.Sizeof(*r.Details)) + 8*cap(r.counts) + cap(r.buckets)
		for i := range r.Lanes {
			total += int(unsafe.Sizeof(r.Lanes[i])) + r.Lanes[i].bytes()
		}
	}
	return total
}

// column returns a lane's numbers for the run's points: as stored, or as the bits of floats.
func (r *Run) column(lane *Lane, areFloats bool) []int64 {
	numbers := make([]int64, len(r.Offsets))
	if areFloats {
		lane.bits(numbers, int(r.Skip))
	} else {
		lane.Integers(numbers, int(r.Skip))
	}
	return numbers
}

// Points yields each point with its index. A point is valid until the next.
func (r *Run) Points() iter.Seq2[int, *Point] {
	return func(yield func(int, *Point) bool) {
		values := r.column(&r.Value, r.Flags&schema.Float != 0)
		var nanos, spans []int64
		if r.Flags&schema.Delta != 0 {
			nanos, spans = r.column(&r.Lanes[nanosLane], false), r.column(&r.Lanes[spanLane], false)
		}
		var p Point
		var fill func(point int)
		if r.Type.IsDistribution() {
			p.Distribution = &schema.Distribution{Bounds: r.Bounds}
			fill = r.distributions(p.Distribution)
		}
		for i := range r.Offsets {
			p.Point = schema.Point{Time: r.Time(i).Nano(), Start: r.Start, Flags: r.Flags, Value: values[i]}
			if nanos != nil {
				p.Time += schema.UnixNano(nanos[i])
				p.Start = p.Time - schema.UnixNano(spans[i])
			}
			if fill != nil {
				fill(i)
			}
			if !yield(i, &p) {
				return
			}
		}
	}
}

// distributions returns a function that fills d for each point in turn.
func (r *Run) distributions(d *schema.Distribution) func(point int) {
	var optional [3][]int64
	for i := range optional {
		if lane := r.Field(schema.HasSum << i); lane != nil {
			optional[i] = r.column(lane, true)
		}
	}
	var fillParts func(point int)
	if r.Type == schema.ExponentialHistogram {
		fillParts = r.exponentials(d)
	} else {
		fillParts = r.explicitParts(d)
	}
	return func(point int) {
		for i, field := range [...]*float64{&d.Sum, &d.Min, &d.Max} {
			if optional[i] != nil {
				*field = bitsFloat(optional[i][point])
			}
		}
		fillParts(point)
	}
}

func (r *Run) explicitParts(d *schema.Distribution) func(point int) {
	var columns [][]int64
	for i := range r.Parts() {
		columns = append(columns, r.column(&r.Parts()[i], r.Type == schema.Summary))
	}
	return func(point int) {
		d.Buckets, d.Quantiles = d.Buckets[:0], d.Quantiles[:0]
		var below int64
		for _, column := range columns {
			if r.Type == schema.Summary {
				d.Quantiles = append(d.Quantiles, bitsFloat(column[point]))
			} else {
				d.Buckets, below = append(d.Buckets, column[point]-below), column[point]
			}
		}
	}
}

func (r *Run) exponentials(d *schema.Distribution) func(point int) {
	parts := r.Parts()
	var columns [widthPart][]int64
	for i := range columns {
		columns[i] = r.column(&parts[i], false)
	}
	widths, first := parts[widthPart].all(), 0
	var next func(point int)
	if plain := parts[bucketsPart]; plain.stride != 0 {
		next = func(point int) { d.Buckets, plain.words = plain.words[:widths[point]], plain.words[widths[point]:] }
	} else {
		var start [1]int64
		first = int(r.Skip) / wholeEvery * wholeEvery
		parts[bucketsPart].Integers(start[:], first)
		rest := r.buckets[start[0]:]
		next = func(point int) {
			if width := int(widths[point]); point%wholeEvery == 0 || width != len(d.Buckets) {
				d.Buckets = append(d.Buckets[:0], make([]int64, width)...)
			}
			rest = addVarints(d.Buckets, rest)
		}
	}
	for point := first; point < int(r.Skip); point++ {
		next(point)
	}
	return func(point int) {
		next(int(r.Skip) + point)
		d.Scale, d.Positive.Offset = int32(columns[scalePart][point]), int32(columns[positiveOffsetPart][point])
		d.Negative = schema.Span{Offset: int32(columns[negativeOffsetPart][point]), Width: int32(columns[negativeWidthPart][point])}
		d.Positive.Width = max(int32(len(d.Buckets))-1-d.Negative.Width, 0)
	}
}

// addVarints adds one to each number, and returns the rest.
func addVarints(numbers []int64, encoded []byte) []byte {
	at := 0
	for i := range numbers {
		if b := encoded[at]; b < 0x80 {
			numbers[i], at = numbers[i]+(int64(b>>1)^-int64(b&1)), at+1
			continue
		}
		n, size := binary.Varint(encoded[at:])
		numbers[i], at = numbers[i]+n, at+size
	}
	return encoded[at:]
}

// Digest is a hash that two points of a series and a millisecond share only if they are twins.
func (p *Point) Digest(kind schema.MetricType) uint64 {
	numbers := append(make([]int64, 0, 64), int64(p.Flags), int64(p.Start), p.Value)
	if p.Flags&schema.Delta != 0 {
		numbers = append(numbers, int64(p.Time))
	}
	if kind.IsDistribution() {
		d := p.Distribution
		numbers = append(numbers, int64(d.Scale), int64(d.Negative.Offset), int64(d.Negative.Width), int64(d.Positive.Offset))
		numbers = append(numbers, d.Buckets...)
		for _, floats := range [...][]float64{{d.Sum, d.Min, d.Max}, d.Bounds, d.Quantiles} {
			for _, f := range floats {
				numbers = append(numbers, floatBits(f))
			}
		}
	}
	bytes := make([]byte, 0, 512)
	for _, n := range numbers {
		bytes = binary.LittleEndian.AppendUint64(bytes, uint64(n))
	}
	return xxh3.Hash(bytes)
}

// Has reports whether one of the run's points is the twin of another that fits.
func (r *Run) Has(point int, other *Point) bool {
	one := *r
	one.Keep(point, point+1)
	for _, p := range one.Points() {
		return p.Digest(r.Type) == other.Digest(r.Type)
	}
	return false
}
