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
	stride uint16
	// width is the bytes of a difference: 0, 1, 2, 4 or 8.
	width uint8
	form  schema.Form
}

// Plain returns a lane that reads every stride'th number in place.
func Plain(numbers []int64, stride int, form schema.Form) Lane {
	return Lane{words: numbers, count: int32((len(numbers) + stride - 1) / stride), stride: uint16(stride), form: form}
}

type difference interface{ int8 | int16 | int32 | int64 }

// as returns the first n differences. They lie in words so as to be aligned.
func as[T difference](words []int64, n int32) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(words))), n)
}

func widthOf(d int64) uint8 {
	switch {
	case d == 0:
		return 0
	case d == int64(int8(d)):
		return 1
	case d == int64(int16(d)):
		return 2
	case d == int64(int32(d)):
		return 4
	}
	return 8
}

// push appends a stored number, and returns the bytes by which the lane grew.
func (l *Lane) push(stored int64) (grown int) {
	if l.count == 0 {
		l.last = stored
	}
	d := stored - l.last
	if width := widthOf(d); width > l.width {
		return l.repack(append(l.all(), stored))
	}
	if needed := (int(l.count)+1)*int(l.width) + 7; needed/8 > len(l.words) {
		old := l.words
		l.words = make([]int64, max(2*len(old), 2))
		grown = 8 * (len(l.words) - copy(l.words, old))
	}
	l.put(d)
	l.last = stored
	return grown
}

func (l *Lane) put(d int64) {
	at := l.count
	switch l.count++; l.width {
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
		l.width = max(l.width, widthOf(stored[i]-stored[i-1]))
	}
	if l.width > 0 {
		l.words = slices.Grow([]int64(nil), max((len(stored)*int(l.width)+7)/8, 2))
		l.words = l.words[:cap(l.words)]
	}
	for _, next := range stored {
		l.put(next - l.last)
		l.last = next
	}
	return l.bytes() - before
}

func (l *Lane) bytes() int { return 8 * len(l.words) }

// Integers fills dst with the stored numbers that begin at an index.
func (l *Lane) Integers(dst []int64, from int) { unpack(l, dst, from) }

// bits does the same with the bits of the floats that they stand for.
func (l *Lane) bits(dst []int64, from int) {
	unpack(l, dst, from)
	for i, stored := range dst {
		dst[i] = int64(math.Float64bits(l.form.Float(stored)))
	}
}

// Floats fills dst with the numbers that begin at an index.
func (l *Lane) Floats(dst []float64, from int) {
	switch l.form {
	case 0:
		unpack(l, dst, from)
	case schema.FloatBits:
		unpack(l, unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst)), from)
	default:
		unpack(l, dst, from)
		divisor := l.form.Divisor()
		for i := range dst {
			dst[i] /= divisor
		}
	}
}

// IsDecimal reports whether the lane cannot hold a NaN or an infinity.
func (l *Lane) IsDecimal() bool { return l.form != schema.FloatBits }

func unpack[N int64 | float64](l *Lane, dst []N, from int) {
	if l.stride != 0 {
		words, stride := l.words, int(l.stride)
		for i, at := 0, from*stride; i < len(dst); i, at = i+1, at+stride {
			dst[i] = N(words[at])
		}
		return
	}
	switch l.width {
	case 0:
		for i := range dst {
			dst[i] = N(l.last)
		}
	case 1:
		undo(dst, as[int8](l.words, l.count)[from:], l.last)
	case 2:
		undo(dst, as[int16](l.words, l.count)[from:], l.last)
	case 4:
		undo(dst, as[int32](l.words, l.count)[from:], l.last)
	default:
		undo(dst, l.words[from:l.count], l.last)
	}
}

// undo walks back from the last number. The differences begin where dst does.
func undo[N int64 | float64, T difference](dst []N, differences []T, last int64) {
	for _, d := range differences[len(dst):] {
		last -= int64(d)
	}
	differences = differences[:len(dst)]
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = N(last)
		last -= int64(differences[i])
	}
}
