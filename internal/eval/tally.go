package eval

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/axiomhq/hyperloglog"
	"github.com/zeebo/xxh3"
)

// Past these many values, or distinct values, a tally takes less memory as a sketch.
const (
	exactValues   = 1024
	exactDistinct = 2048
	// distinctBytes is the size of a HyperLogLog of precision 14, whose standard error is 0.8%.
	distinctBytes = 1 << 14
)

// tally gathers values, none of them NaN, for a percentile or to count the distinct ones. It is exact while they
// are few, and then a sketch. Which it is, and so every answer, does not depend on the order or the merges.
type tally struct {
	// keys are as Key gives them. When distinct values are counted, the first tidy of them are.
	keys     []int64
	tidy     int
	sketch   *sketch
	distinct *hyperloglog.Sketch
}

func (t *tally) reset() { *t = tally{keys: t.keys[:0]} }

func (t *tally) bytes() int64 {
	total := int64(unsafe.Sizeof(*t)) + 8*int64(cap(t.keys))
	if t.sketch != nil {
		total += t.sketch.bytes()
	} else if t.distinct != nil {
		total += distinctBytes
	}
	return total
}

func (t *tally) add(v float64, distinct bool) {
	if t.sketch != nil {
		t.sketch.add(v)
		return
	}
	// Adding 0 makes the two zeros one.
	if t.keys = append(t.keys, Key(v+0, 0)); len(t.keys) > exactValues || distinct && len(t.keys) > 2*t.tidy+64 {
		t.settle(distinct, false)
	}
}

// settle moves the keys to a sketch if they are too many. Unless it must, it does not always look.
func (t *tally) settle(distinct, must bool) {
	switch {
	case !distinct:
		if t.sketch == nil && len(t.keys) > exactValues {
			t.sketch = newSketch()
		}
		if t.sketch != nil {
			t.sketch.addKeys(t.keys)
			t.keys = nil
		}
	case t.distinct != nil:
		insert(t.distinct, t.keys)
		t.keys = t.keys[:0]
	case len(t.keys) > 2*t.tidy || must && len(t.keys) > t.tidy:
		slices.Sort(t.keys)
		t.keys = slices.Compact(t.keys)
		if t.tidy = len(t.keys); t.tidy > exactDistinct {
			t.distinct = hyperloglog.NewNoSparse()
			insert(t.distinct, t.keys)
			t.keys, t.tidy = nil, 0
		}
	}
}

func insert(into *hyperloglog.Sketch, keys []int64) {
	var bytes [8]byte
	for _, key := range keys {
		binary.LittleEndian.PutUint64(bytes[:], uint64(key))
		into.InsertHash(xxh3.Hash(bytes[:]))
	}
}

func (t *tally) merge(other *tally, distinct bool) {
	if other.sketch != nil {
		if t.sketch == nil {
			t.sketch = newSketch()
		}
		t.sketch.merge(other.sketch)
	}
	if other.distinct != nil {
		if t.distinct == nil {
			t.distinct, t.tidy = hyperloglog.NewNoSparse(), 0
		}
		_ = t.distinct.Merge(other.distinct) // They have the same precision.
	}
	t.keys = append(t.keys, other.keys...)
	t.settle(distinct, false)
}

// finisher gives a function's value for one window after another.
type finisher struct {
	distinct bool
	level    float64
	all      tally
}

func newFinisher(f Function) *finisher {
	if f == CountDistinct {
		return &finisher{distinct: true}
	}
	return &finisher{level: f.level()}
}

// finish is exact if each of the tallies is, and gives Absent if they are empty.
func (f *finisher) finish(tallies []tally) float64 {
	all := &f.all
	all.reset()
	for i := range tallies {
		if tallies[i].settle(f.distinct, true); tallies[i].sketch != nil || tallies[i].distinct != nil {
			all.merge(&tallies[i], f.distinct)
		}
	}
	for i := range tallies {
		all.keys = append(all.keys, tallies[i].keys...)
	}
	switch {
	case all.distinct != nil:
		all.settle(true, true)
		return float64(all.distinct.Estimate())
	case all.sketch != nil:
		all.sketch.addKeys(all.keys)
		return all.sketch.percentile(f.level)
	case len(all.keys) == 0:
		return Absent
	case f.distinct:
		slices.Sort(all.keys)
		return float64(len(slices.Compact(all.keys)))
	}
	return QuantileOfAny(f.level, all.keys)
}
