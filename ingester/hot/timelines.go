package hot

import (
	"math"
	"slices"
)

// unset fills the slots of a timeline that no run has reached.
const unset = math.MaxInt32

// timelines lets a resource's runs share their offsets, since its series
// mostly report together. A timeline is a rising array whose slots are written
// once, by the first run to get there. A run that differs moves to another.
type timelines struct {
	recent [4][]int32
	next   uint8
}

// extend returns a run's offsets with a later one, and the bytes that it allocated.
func (t *timelines) extend(offsets []int32, offset int32) ([]int32, int) {
	if extended, fits := claim(offsets, offset); fits {
		return extended, 0
	}
	return t.share(offsets, offset)
}

func claim(offsets []int32, offset int32) ([]int32, bool) {
	n := len(offsets)
	if n == cap(offsets) {
		return nil, false
	}
	offsets = offsets[:n+1]
	if offsets[n] == unset {
		offsets[n] = offset
	}
	return offsets, offsets[n] == offset
}

// share does the same for offsets that cannot grow where they are.
func (t *timelines) share(offsets []int32, offset int32) ([]int32, int) {
	first := offset
	if len(offsets) > 0 {
		first = offsets[0]
	}
	for age := range uint8(len(t.recent)) {
		timeline := t.recent[(t.next-1-age)%uint8(len(t.recent))]
		at, _ := slices.BinarySearch(timeline, first)
		if same := timeline[at:]; len(same) > len(offsets) && slices.Equal(same[:len(offsets)], offsets) {
			if extended, fits := claim(same[:len(offsets)], offset); fits {
				return extended, 0
			}
		}
	}
	timeline := make([]int32, max(2*len(offsets), 8))
	for i := copy(timeline, offsets); i < len(timeline); i++ {
		timeline[i] = unset
	}
	timeline[len(offsets)] = offset
	t.recent[t.next%uint8(len(t.recent))] = timeline
	t.next++
	return timeline[:len(offsets)+1], 4 * len(timeline)
}
