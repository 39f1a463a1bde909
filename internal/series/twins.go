package series

import (
	"cmp"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// byBeginning puts the longer of two that begin together first.
func byBeginning(x, y Run) int {
	return cmp.Or(cmp.Compare(x.First(), y.First()), cmp.Compare(len(y.Offsets), len(x.Offsets)))
}

// withoutRepeats sorts runs, and cuts from each the beginning that the one before has too. Retries and
// replicas make runs that overlap in no other way, and those that are apart are read many times as fast.
func withoutRepeats(runs []Run) []Run {
	slices.SortFunc(runs, byBeginning)
	kept := runs[:1]
	for _, r := range runs[1:] {
		if r.Keep(kept[len(kept)-1].repeatedBy(&r), len(r.Offsets)); len(r.Offsets) > 0 {
			kept = append(kept, r)
		}
	}
	slices.SortFunc(kept, byBeginning)
	return kept
}

// repeatedBy counts another run's points up to this one's end, if it is plain that all are twins of its own. Otherwise it is 0.
func (r *Run) repeatedBy(other *Run) int {
	count := other.Before(r.Last() + 1)
	if count == 0 || !r.isLike(other) {
		return 0
	}
	// Only the stretch that the two share is unpacked, as one long run may have many short repeats.
	first := r.Before(other.First())
	places, at := make([]int32, count), first
	for i, offset := range other.Offsets[:count] {
		for r.Offsets[at] < offset {
			at++
		}
		if places[i] = int32(at - first); r.Offsets[at] != offset {
			return 0
		}
	}
	ours, theirs := make([]int64, at+1-first), make([]int64, count)
	agree := func(a, b *Lane) bool {
		a.Integers(ours, int(r.Skip)+first)
		b.Integers(theirs, int(other.Skip))
		for i, place := range places {
			if ours[place] != theirs[i] {
				return false
			}
		}
		return a.form == b.form
	}
	for i := 0; r.Details != nil && i < len(r.Lanes); i++ {
		if !agree(&r.Lanes[i], &other.Lanes[i]) {
			return 0
		}
	}
	if !agree(&r.Value, &other.Value) {
		return 0
	}
	return count
}

// isLike reports whether two runs' points are the same wherever their lanes are.
func (r *Run) isLike(other *Run) bool {
	if r.Hour != other.Hour || r.Start != other.Start || r.Flags != other.Flags || r.Type == schema.ExponentialHistogram || r.HasCounts() || other.HasCounts() {
		return false
	} else if r.Details == nil || other.Details == nil {
		return r.Details == other.Details
	}
	return len(r.Lanes) == len(other.Lanes) && slices.Equal(r.Bounds, other.Bounds)
}
