// Package series holds a series' points in memory, in the one form that the
// hot store keeps, that ClickHouse's rows are read into, and that evaluators read.
package series

import (
	"math"
	"slices"
	"unsafe"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Lane is one number of each point of a run.
//
// A packed lane keeps the last number, and each one's difference from the one
// before in as few bytes as the largest needs. It is read backwards, so the
// newest numbers are the cheapest. Appending never changes what a copy of the
// lane can see, so a copy may be read without a lock.
type Lane struct {
	words []int64
	last  int64
	count int32
	// stride is 0 in a packed lane. A plain one has its numbers that far apart in words.
	stride  uint16
	packing packing
	form    schema.Form
}

// Plain returns a lane that reads every stride'th number in place.
func Plain(numbers []int64, stride int, form schema.Form) Lane {
	return Lane{words: numbers, count: int32((len(numbers) + stride - 1) / stride), stride: uint16(stride), form: form}
}

// packing is the type of a lane's differences.
type packing uint8

// The packings, narrowest first. The unsigned ones are of numbers that never fall.
const (
	level packing = iota
	rise8
	change8
	rise16
	change16
	rise32
	change32
	change64
)

var packings = [...]struct {
	least, most int64
	bytes       int
}{
	level: {}, rise8: {0, math.MaxUint8, 1}, change8: {math.MinInt8, math.MaxInt8, 1},
	rise16: {0, math.MaxUint16, 2}, change16: {math.MinInt16, math.MaxInt16, 2},
	rise32: {0, math.MaxUint32, 4}, change32: {math.MinInt32, math.MaxInt32, 4}, change64: {math.MinInt64, math.MaxInt64, 8},
}

// holds also minds a difference that overflows.
func (p packing) holds(before, next int64) bool {
	d := next - before
	return d >= packings[p].least && d <= packings[p].most && (d < 0) == (next < before) || p == change64
}

type difference interface {
	uint8 | int8 | uint16 | int16 | uint32 | int32 | int64
}

// as returns the first n differences. They lie in words so as to be aligned.
func as[T difference](words []int64, n int32) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(words))), n)
}

// push appends a stored number, and returns the bytes by which the lane grew.
func (l *Lane) push(stored int64) (grown int) {
	if l.count == 0 {
		l.last = stored
	}
	if !l.packing.holds(l.last, stored) {
		return l.repack(append(l.all(), stored))
	}
	if needed := (int(l.count)+1)*packings[l.packing].bytes + 7; needed/8 > len(l.words) {
		old := l.words
		l.words = make([]int64, max(2*len(old), 2))
		grown = 8 * (len(l.words) - copy(l.words, old))
	}
	l.put(stored)
	return grown
}

func (l *Lane) put(stored int64) {
	at, d := l.count, stored-l.last
	switch l.count, l.last = at+1, stored; packings[l.packing].bytes {
	case 1:
		as[int8](l.words, l.count)[at] = int8(d)
	case 2:
		as[int16](l.words, l.count)[at] = int16(d)
	case 4:
		as[int32](l.words, l.count)[at] = int32(d)
	case 8:
		l.words[at] = d
	}
}

// pushFloat appends a float64's bits, as a scaled integer while all of them fit one form.
func (l *Lane) pushFloat(bits int64) (grown int) {
	if stored, exact := l.form.Scale(bits); exact {
		return l.push(stored)
	}
	floats := make([]int64, l.count, l.count+1)
	l.bits(floats, 0)
	var scaled []int64
	scaled, l.form = schema.AppendScaled(make([]int64, 0, cap(floats)), append(floats, bits), l.form)
	return l.repack(scaled)
}

func (l *Lane) all() []int64 {
	stored := make([]int64, l.count, l.count+1)
	l.Integers(stored, 0)
	return stored
}

// repack replaces the lane's numbers, in new memory.
func (l *Lane) repack(stored []int64) (grown int) {
	before := l.bytes()
	*l = Lane{form: l.form, last: stored[0]}
	for i := 1; i < len(stored); i++ {
		if !l.packing.holds(stored[i-1], stored[i]) {
			l.packing, i = l.packing+1, 0
		}
	}
	if l.packing != level {
		l.words = slices.Grow([]int64(nil), max((len(stored)*packings[l.packing].bytes+7)/8, 2))
		l.words = l.words[:cap(l.words)]
	}
	for _, next := range stored {
		l.put(next)
	}
	return l.bytes() - before
}

func (l *Lane) bytes() int { return 8 * len(l.words) }

// Integers fills dst with the stored numbers that begin at an index.
func (l *Lane) Integers(dst []int64, from int) { unpack(l, dst, from, 1) }

// bits does the same with the bits of the floats that they stand for.
func (l *Lane) bits(dst []int64, from int) {
	l.Integers(dst, from)
	for i, stored := range dst {
		dst[i] = int64(math.Float64bits(l.form.Float(stored)))
	}
}

// Floats fills dst with the numbers that begin at an index.
func (l *Lane) Floats(dst []float64, from int) {
	if l.IsDecimal() {
		unpack(l, dst, from, l.form.Divisor())
	} else {
		l.Integers(unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst)), from)
	}
}

// Form returns how the stored numbers are scaled.
func (l *Lane) Form() schema.Form { return l.form }

// Bound is no less than the size of any stored number.
func (l *Lane) Bound() float64 {
	if l.stride != 0 {
		var least, most int64
		for _, n := range l.words {
			least, most = min(least, n), max(most, n)
		}
		return max(-float64(least), float64(most))
	}
	return math.Abs(float64(l.last)) + float64(l.count)*(float64(packings[l.packing].most)+1)
}

// Rises reports whether the lane is known to have finite numbers that never fall.
func (l *Lane) Rises() bool { return l.stride == 0 && packings[l.packing].least == 0 && l.IsDecimal() }

// IsDecimal reports whether the lane cannot hold a NaN or an infinity.
func (l *Lane) IsDecimal() bool { return l.form != schema.FloatBits }

func unpack[N int64 | float64](l *Lane, dst []N, from int, divisor N) {
	if l.stride != 0 {
		words, stride := l.words, int(l.stride)
		for i, at := 0, from*stride; i < len(dst); i, at = i+1, at+stride {
			if dst[i] = N(words[at]); divisor != 1 {
				dst[i] /= divisor
			}
		}
		return
	}
	switch l.packing {
	case level:
		value := N(l.last) / divisor
		for i := range dst {
			dst[i] = value
		}
	case rise8:
		undo(dst, as[uint8](l.words, l.count)[from:], l.last, divisor)
	case change8:
		undo(dst, as[int8](l.words, l.count)[from:], l.last, divisor)
	case rise16:
		undo(dst, as[uint16](l.words, l.count)[from:], l.last, divisor)
	case change16:
		undo(dst, as[int16](l.words, l.count)[from:], l.last, divisor)
	case rise32:
		undo(dst, as[uint32](l.words, l.count)[from:], l.last, divisor)
	case change32:
		undo(dst, as[int32](l.words, l.count)[from:], l.last, divisor)
	case change64:
		undo(dst, l.words[from:l.count], l.last, divisor)
	}
}

// undo walks back from the last number. The differences begin where dst does.
func undo[N int64 | float64, T difference](dst []N, differences []T, last int64, divisor N) {
	for _, d := range differences[len(dst):] {
		last -= int64(d)
	}
	differences = differences[:len(dst)]
	if divisor == 1 {
		for i := len(dst) - 1; i >= 0; i-- {
			dst[i] = N(last)
			last -= int64(differences[i])
		}
		return
	}
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = N(last) / divisor
		last -= int64(differences[i])
	}
}
