package batch

import (
	"hash/maphash"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// rowKey is what the points of a row share. Its numbers index the dictionary.
type rowKey struct {
	start                                schema.UnixNano
	metric, resource, attributes, bounds uint32
	hour                                 schema.Hour
	// flags is widened so that the key has no padding, and hashes as plain memory.
	flags uint32
}

type row struct {
	rowKey
	points uint32
	// next is where the row's next point goes, once the rows are sorted.
	next uint32
}

// rowTable numbers rows in order of arrival. A Go map would hold every key a
// second time, and be the largest thing in the process.
type rowTable struct {
	rows []row
	// slots is an open-addressed table, at most half full, of row numbers plus one.
	slots []uint32
	last  uint32
}

var rowSeed = maphash.MakeSeed()

func (t *rowTable) reset() {
	clear(t.slots)
	t.rows, t.last = t.rows[:0], 0
}

// find returns the number of a row, which it adds if need be. It first tries
// the one after the last, since most senders keep their order.
func (t *rowTable) find(key *rowKey) uint32 {
	if t.last++; int(t.last) < len(t.rows) && t.rows[t.last].rowKey == *key {
		return t.last
	}
	if 2*len(t.rows) >= len(t.slots) {
		t.grow()
	}
	slot := t.slot(key)
	if *slot == 0 {
		t.rows = append(t.rows, row{rowKey: *key})
		*slot = uint32(len(t.rows))
	}
	t.last = *slot - 1
	return t.last
}

// slot returns where a key is, or else belongs.
func (t *rowTable) slot(key *rowKey) *uint32 {
	mask := uint64(len(t.slots) - 1)
	for at := maphash.Comparable(rowSeed, *key); ; at++ {
		if slot := &t.slots[at&mask]; *slot == 0 || t.rows[*slot-1].rowKey == *key {
			return slot
		}
	}
}

func (t *rowTable) grow() {
	t.slots = make([]uint32, max(2*len(t.slots), 1024))
	t.rows = slices.Grow(t.rows, len(t.slots)/2-len(t.rows))
	for i := range t.rows {
		*t.slot(&t.rows[i].rowKey) = uint32(i + 1)
	}
}
