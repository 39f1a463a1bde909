package series

import (
	"cmp"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func isRevisable(r *Run) bool { return r.Flags&schema.Revisable == schema.Revisable }

// latestRevisions returns what is left of an aggregate's runs without the points that a later revision has replaced.
func latestRevisions(runs []Run) (left []Run) {
	type revised struct {
		time, revision int64
		at             int
	}
	var points []revised
	var spans []int64
	for i := range runs {
		r := &runs[i]
		spans = slices.Grow(spans[:0], len(r.Offsets))[:len(r.Offsets)]
		r.Lanes[spanLane].Integers(spans, int(r.Skip))
		for j, span := range spans {
			points = append(points, revised{int64(r.Time(j)), int64(r.Time(j).Nano()) - span, len(points)})
		}
	}
	slices.SortFunc(points, func(a, b revised) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(b.revision, a.revision))
	})
	replaced := make([]bool, len(points))
	var latest revised
	for i, p := range points {
		if i == 0 || p.time != latest.time {
			latest = p
		}
		replaced[p.at] = p.revision != latest.revision
	}
	for _, r := range runs {
		for first := 0; first < len(r.Offsets); {
			end := first
			for end < len(r.Offsets) && !replaced[end] {
				end++
			}
			if part := r; first < end {
				part.Keep(first, end)
				left = append(left, part)
			}
			first = end + 1
		}
		replaced = replaced[len(r.Offsets):]
	}
	return left
}

// Resumes reports whether a chain that began before one time has its first point since then after another.
func Resumes(runs []Run, at, after schema.UnixMilli) bool {
	var met []schema.UnixNano
	for i := range runs {
		r := &runs[i]
		if r.Flags&(schema.OwnIncrement|schema.Stale) != 0 || r.Start > at.Nano() || r.Last() <= at || slices.Contains(met, r.Start) {
			continue
		}
		if met = append(met, r.Start); r.Time(r.Before(at+1)) > after {
			return true
		}
	}
	return false
}

// Cut ends each chain that has points on both sides of a time there, and makes its next point a baseline.
// What it rose by in between is counted elsewhere. The runs stay in order.
func Cut(runs []Run, at schema.UnixMilli) []Run {
	var begun []schema.UnixNano
	cut := make([]Run, 0, len(runs)+1)
	for _, r := range runs {
		before := r.Before(at + 1)
		if r.Flags&schema.OwnIncrement != 0 || before == 0 && !slices.Contains(begun, r.Start) {
			cut = append(cut, r)
			continue
		}
		if earlier := r; before > 0 {
			earlier.Keep(0, before)
			cut, begun = append(cut, earlier), append(begun, r.Start)
		}
		if before < len(r.Offsets) {
			r.Keep(before, len(r.Offsets))
			// Two chains must not become one.
			r.Start, r.Flags = at.Nano()-schema.UnixNano(slices.Index(begun, r.Start)), r.Flags|schema.Baseline
			cut = append(cut, r)
		}
	}
	return cut
}
