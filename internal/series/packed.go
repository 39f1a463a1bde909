package series

import (
	"slices"
	"unsafe"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const laneBytes = int(unsafe.Sizeof(Lane{}))

// Packed returns a copy of a run that needs none of its batch's memory, and little of its own. It shares its offsets
// and counts with a like run if it can. The second result is its size.
func (r *Run) Packed(like *Run) (Run, int) {
	packed := *r
	first, count := int(r.Skip), len(r.Offsets)
	packed.Value, packed.Skip = r.Value.packed(first, count), 0
	bytes := 0
	if like != nil && slices.Equal(like.Offsets, r.Offsets) {
		packed.Offsets = like.Offsets
	} else {
		packed.Offsets, bytes = slices.Clone(r.Offsets), 4*count
	}
	if r.Details == nil {
		return packed, bytes + packed.Bytes()
	}
	var counts *Lane
	if r.Counts != nil {
		if own := r.Counts.packed(first, count); like == nil || !like.HasCounts() || !like.Counts.equals(&own) {
			counts, bytes = new(own), bytes+laneBytes+own.bytes()
		} else if counts = like.Counts; r.hasOnlyCounts() && like.hasOnlyCounts() {
			packed.Details = like.Details
			return packed, bytes + packed.Bytes()
		}
	}
	packed.Details = &Details{Bounds: r.Bounds, Counts: counts, Lanes: make([]Lane, len(r.Lanes))}
	for i := range r.Lanes {
		if r.Type == schema.ExponentialHistogram && i == len(r.Lanes)-1 {
			packed.Lanes[i] = r.plainBuckets()
		} else {
			packed.Lanes[i] = r.Lanes[i].packed(first, count)
		}
	}
	return packed, bytes + packed.Bytes()
}

func (d *Details) hasOnlyCounts() bool { return len(d.Lanes) == 0 && len(d.Bounds) == 0 }

// TakePacked empties another batch into this one, where its runs take much less memory.
func (b *Batch) TakePacked(other *Batch) {
	for place, r := range other.All() {
		var like *Run
		if last := len(b.runs) - 1; last >= 0 {
			like = &b.runs[last]
		}
		packed, size := r.Packed(like)
		b.runs, b.places, b.packedBytes = append(b.runs, packed), append(b.places, int32(place)), b.packedBytes+size
	}
	other.Reset()
}

func (l *Lane) packed(first, count int) Lane {
	var few [256]int64
	numbers := slices.Grow(few[:0], count)[:count]
	l.Integers(numbers, first)
	packed := Lane{form: l.form}
	packed.repack(numbers)
	return packed
}

func (l *Lane) equals(other *Lane) bool {
	return l.last == other.last && l.count == other.count && l.stride == other.stride && l.packing == other.packing && l.form == other.form && slices.Equal(l.words, other.words)
}

// plainBuckets copies those of the points of an exponential run that was read from a row.
func (r *Run) plainBuckets() Lane {
	parts := r.Parts()
	widths, first, end := parts[widthPart].all(), 0, 0
	for i, width := range widths[:int(r.Skip)+len(r.Offsets)] {
		if end += int(width); i < int(r.Skip) {
			first = end
		}
	}
	return Plain(slices.Clone(parts[bucketsPart].words[first:end]), 1, 0)
}
