package eval

import (
	"math"
	"math/bits"
	"slices"
)

// Total64 is a sum of floats, with what rounding took from it kept apart.
type Total64 struct{ Sum, Lost float64 }

// Plus adds a value.
func (t Total64) Plus(v float64) Total64 {
	sum := t.Sum + v
	taken := sum - t.Sum
	return Total64{sum, t.Lost + ((t.Sum - (sum - taken)) + (v - taken))}
}

// Join adds another total.
func (t Total64) Join(other Total64) Total64 {
	return Total64{t.Sum, t.Lost + other.Lost}.Plus(other.Sum)
}

// Float rounds the total.
func (t Total64) Float() float64 {
	if math.IsInf(t.Sum, 0) {
		return t.Sum
	}
	return t.Sum + t.Lost
}

// sum, like extreme, reads each value twice however much windows overlap. A
// window is its values before a pivot, which were folded backwards, and those
// from the pivot on. Nothing is subtracted, so a NaN spoils only its own windows.
func (a *Applier) sum(out, values []float64) {
	a.totals = resized(a.totals, len(values))
	var pivot, reached int32
	var since Total64
	for i, w := range a.windows {
		if w.first == w.end {
			out[i] = Absent
			continue
		}
		if w.first >= pivot {
			var rest Total64
			for j := w.end - 1; j >= w.first; j-- {
				rest = rest.Plus(values[j])
				a.totals[j] = rest
			}
			pivot, reached, since = w.end, w.end, Total64{}
		}
		for ; reached < w.end; reached++ {
			since = since.Plus(values[reached])
		}
		out[i] = a.totals[w.first].Join(since).Float()
	}
}

func (a *Applier) mean(out, values []float64) {
	a.sum(out, values)
	for i, w := range a.windows {
		switch {
		case w.first == w.end:
		case out[i]-out[i] == 0:
			out[i] /= a.points(w)
		default:
			out[i] = meanOfParts(values[w.first:w.end], a.points(w))
		}
	}
}

// meanOfParts survives a sum that overflows.
func meanOfParts(values []float64, points float64) float64 {
	var mean Total64
	for _, v := range values {
		mean = mean.Plus(v / points)
	}
	return mean.Float()
}

func variance(values []float64) float64 {
	var offsets, squares float64
	// Measured from the first value, a level series has no variance at all.
	for _, v := range values {
		offsets += v - values[0]
	}
	mean := offsets / float64(len(values))
	for _, v := range values {
		squares += (v - values[0] - mean) * (v - values[0] - mean)
	}
	return squares / float64(len(values))
}

// Key returns an integer that orders as a float does, with NaN least. With a
// flip of -1 and not 0 it orders the other way round, and NaN is still least.
func Key(v float64, flip int64) int64 {
	if math.IsNaN(v) {
		return math.MinInt64
	}
	key := int64(math.Float64bits(v))
	return key ^ (key>>63)&math.MaxInt64 ^ flip
}

// FromKey undoes Key.
func FromKey(key, flip int64) float64 {
	if key == math.MinInt64 {
		return math.NaN()
	}
	key ^= flip
	return math.Float64frombits(uint64(key ^ (key>>63)&math.MaxInt64))
}

func (a *Applier) keysOf(values []float64, flip int64) []int64 {
	a.keys = resized(a.keys, len(values))
	keys := a.keys[:len(values)]
	for i, v := range values {
		keys[i] = Key(v, flip)
	}
	return keys
}

// extreme compares keys, since that takes no branch.
func (a *Applier) extreme(out, values []float64, flip int64) {
	keys := a.keysOf(values, flip)
	var pivot, reached int32
	var since int64
	for i, w := range a.windows {
		if w.first == w.end {
			out[i] = Absent
			continue
		}
		if w.first >= pivot {
			rest, folded := int64(math.MinInt64), keys[w.first:w.end]
			for j := len(folded) - 1; j >= 0; j-- {
				rest = max(rest, folded[j])
				folded[j] = rest
			}
			pivot, reached, since = w.end, w.end, math.MinInt64
		}
		for ; reached < w.end; reached++ {
			since = max(since, keys[reached])
		}
		out[i] = FromKey(max(keys[w.first], since), flip)
	}
}

func (a *Applier) quantile(out, values []float64) {
	a.overSorted(out, values, func(sorted []int64) float64 { return Quantile(a.parameter, sorted) })
}

func (a *Applier) distinct(out, values []float64) {
	a.overSorted(out, values, func(sorted []int64) float64 {
		if len(sorted) == 0 {
			return Absent
		}
		count := 1
		for i := 1; i < len(sorted); i++ {
			if FromKey(sorted[i-1], 0) != FromKey(sorted[i], 0) {
				count++
			}
		}
		return float64(count)
	})
}

// overSorted keeps the window's values in order as it moves, while few come and go.
func (a *Applier) overSorted(out, values []float64, f func(sorted []int64) float64) {
	const mostMoved = 32
	keys, sorted := a.keysOf(values, 0), a.moreKeys[:0]
	var held window
	for i, w := range a.windows {
		if w.first >= held.end || w.end-held.end > mostMoved {
			sorted = append(sorted[:0], keys[w.first:w.end]...)
			slices.Sort(sorted)
		} else {
			for _, key := range keys[held.first:w.first] {
				at, _ := slices.BinarySearch(sorted, key)
				sorted = sorted[:at+copy(sorted[at:], sorted[at+1:])]
			}
			for _, key := range keys[held.end:w.end] {
				at, _ := slices.BinarySearch(sorted, key)
				sorted = append(sorted, 0)
				copy(sorted[at+1:], sorted[at:])
				sorted[at] = key
			}
		}
		held, out[i] = w, f(sorted)
	}
	a.moreKeys = sorted
}

// Quantile interpolates among sorted keys, at a level from 0 to 1.
func Quantile(level float64, sorted []int64) float64 {
	if len(sorted) == 0 {
		return Absent
	}
	rank := level * float64(len(sorted)-1)
	below := int(rank)
	value, weight := FromKey(sorted[below], 0), rank-float64(below)
	if weight == 0 {
		return value
	}
	return value*(1-weight) + FromKey(sorted[below+1], 0)*weight
}

// QuantileOfAny does the same for keys in any order, which it changes.
func QuantileOfAny(level float64, keys []int64) float64 {
	// Only the two keys around the rank need be in their places. Each round narrows down where they are.
	below := int(level * float64(max(len(keys)-1, 0)))
	first, end := 0, len(keys)
	for rounds := 2 * bits.Len(uint(end)); end-first > 16 && rounds > 0; rounds-- {
		part := keys[first:end]
		a, b, c := part[0], part[len(part)/2], part[len(part)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		less := first + partition(part, pivot)
		if below+1 < less {
			end = less
			continue
		}
		same := less + partition(keys[less:end], pivot+1)
		if below >= same {
			first = same
			continue
		}
		// One of the two is the pivot.
		if below < less {
			keys[below] = slices.Max(keys[first:less])
		} else if below+1 == same && same < end {
			keys[same] = slices.Min(keys[same:end])
		}
		return Quantile(level, keys)
	}
	slices.Sort(keys[first:end])
	return Quantile(level, keys)
}

// partition puts the keys that are less than a limit first, and counts them.
func partition(keys []int64, limit int64) (less int) {
	for i, key := range keys {
		keys[i], keys[less] = keys[less], key
		if key < limit {
			less++
		}
	}
	return less
}
