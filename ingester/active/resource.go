package active

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// slot is the hash of a series, with its minutes of silence in place of the low byte.
type slot uint64

const ageMask slot = 0xff

func slotOf(series uint64) slot { return slot(series) &^ ageMask }

func (s slot) is(fresh slot) bool { return s&^ageMask == fresh }

// scanUpTo is the number of series among which a scan is as fast as an index.
const scanUpTo = 16

// resource holds its series in the order in which they first came. Senders
// mostly keep to that order, so the next slot is nearly always the right one.
type resource struct {
	slots []slot
	next  int
	// index is made when a series is out of its turn, and dropped at each sweep.
	index *index
}

// touch marks a series as heard from, if it is there.
func (r *resource) touch(fresh slot) bool {
	if r.next < len(r.slots) && r.slots[r.next].is(fresh) {
		r.slots[r.next] = fresh
		r.next++
		return true
	}
	at := r.find(fresh)
	if at >= 0 {
		r.slots[at], r.next = fresh, at+1
	}
	return at >= 0
}

func (r *resource) find(fresh slot) int {
	switch {
	case len(r.slots) <= scanUpTo:
		return slices.IndexFunc(r.slots, func(s slot) bool { return s.is(fresh) })
	case r.slots[0].is(fresh): // the next export
		return 0
	case r.next > 0 && r.slots[r.next-1].is(fresh): // another point of the same series
		return r.next - 1
	case r.index == nil:
		r.index = newIndex(r.slots)
	}
	return int(*r.index.cell(r.slots, fresh)) - 1
}

func (r *resource) add(s slot) {
	r.slots = append(r.slots, s)
	r.next = len(r.slots)
	if r.index != nil && 2*len(r.slots) > len(r.index.cells) {
		r.index = nil
	} else if r.index != nil {
		*r.index.cell(r.slots, s&^ageMask) = uint32(len(r.slots))
	}
}

// sweep makes every series a minute older, and returns how many that ended.
func (r *resource) sweep() (ended int) {
	kept := r.slots[:0]
	for _, s := range r.slots {
		if s&ageMask < maxAge {
			kept = append(kept, s+1)
		}
	}
	ended = len(r.slots) - len(kept)
	if cap(kept) > len(kept)+len(kept)/8+1 {
		kept = slices.Clone(kept)
	}
	r.slots, r.next, r.index = kept, min(r.next, len(kept)), nil
	return ended
}

// index is a hash table of 1 more than the places of slots. It takes a third of a Go map's memory.
type index struct {
	cells []uint32
	// multiplier keeps a sender from choosing series that crowd together.
	multiplier uint64
}

func newIndex(slots []slot) *index {
	x := &index{cells: make([]uint32, 2<<bits.Len(uint(len(slots)))), multiplier: rand.Uint64() | 1}
	for at, s := range slots {
		*x.cell(slots, s&^ageMask) = uint32(at + 1)
	}
	return x
}

// cell returns that of a series, or the empty one where it belongs.
func (x *index) cell(slots []slot, fresh slot) *uint32 {
	size := uint64(len(x.cells))
	at, _ := bits.Mul64(uint64(fresh>>8)*x.multiplier, size)
	for x.cells[at] != 0 && !slots[x.cells[at]-1].is(fresh) {
		at = (at + 1) & (size - 1)
	}
	return &x.cells[at]
}
