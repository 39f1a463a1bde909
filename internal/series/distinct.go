package series

import "gitlab.com/gaugehouse/gaugehouse/schema"

// Distinct counts the points of a series' runs, which are in the order of their beginnings. key is asked only
// where runs overlap, and is equal for the points of one millisecond that count once.
func Distinct(runs []Run, key func(*Run, *Point) uint64) (count int) {
	if areApart(runs) && !hasRepeats(runs) {
		for i := range runs {
			count += len(runs[i].Offsets)
		}
		return count
	}
	type keyed struct {
		time schema.UnixMilli
		key  uint64
	}
	seen := map[keyed]struct{}{}
	for i := range runs {
		for _, p := range runs[i].Points() {
			seen[keyed{p.Time.Milli(), key(&runs[i], p)}] = struct{}{}
		}
	}
	return len(seen)
}

func hasRepeats(runs []Run) bool {
	for i := range runs {
		for at := 1; at < len(runs[i].Offsets); at++ {
			if runs[i].Offsets[at] == runs[i].Offsets[at-1] {
				return true
			}
		}
	}
	return false
}
