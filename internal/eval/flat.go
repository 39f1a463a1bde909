package eval

import (
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Flat is samples that are filled from one series' runs after another's.
type Flat struct {
	Samples
	// from has the runs that the times came from, if they are known.
	from  []*series.Run
	known bool
}

// Forget must follow anything that overwrites the runs that were joined.
func (f *Flat) Forget() { f.known = false }

// Join puts the lanes of runs that are apart end to end, and passes over a run
// with no lane. It reports false for a stale marker that was sent as a value.
func (f *Flat) Join(runs []series.Run, laneOf func(*series.Run) *series.Lane, staleMarkers bool) bool {
	f.Values, f.Rise = f.Values[:0], true
	count, hasCounts := 0, false
	for i := range runs {
		run := &runs[i]
		switch lane := laneOf(run); {
		case lane != nil:
			first := len(f.Values)
			f.Values = run.AppendFloats(f.Values, lane)
			f.Rise = f.Rise && lane.Rises() && f.Values[max(first-1, 0)] <= f.Values[first]
			if !lane.IsDecimal() && !staleMarkers && slices.ContainsFunc(f.Values[first:], IsAbsent) {
				f.Forget()
				return false
			}
		case run.Flags&schema.Stale != 0 && staleMarkers:
			f.Rise = false
			for range run.Offsets {
				f.Values = append(f.Values, Absent)
			}
		default:
			continue
		}
		if count == len(f.from) {
			f.from, f.known = append(f.from, run), false
		} else if !f.known || !haveSameTimes(f.from[count], run) {
			f.from[count], f.known = run, false
		}
		count, hasCounts = count+1, hasCounts || run.HasCounts()
	}
	if !f.known || count < len(f.from) {
		f.from, f.Times, f.Counts, f.known = f.from[:count], f.Times[:0], f.Counts[:0], true
		for _, run := range f.from {
			if f.Times = run.AppendTimes(f.Times); hasCounts {
				f.Counts = run.AppendCounts(f.Counts)
			}
		}
		f.Version++
	}
	return true
}

// haveSameTimes also compares what the points stand for.
func haveSameTimes(a, b *series.Run) bool {
	return a.Hour == b.Hour && len(a.Offsets) == len(b.Offsets) && (&a.Offsets[0] == &b.Offsets[0] || slices.Equal(a.Offsets, b.Offsets)) &&
		(a.Details == b.Details && a.Skip == b.Skip || haveSameCounts(a, b))
}

func haveSameCounts(a, b *series.Run) bool {
	if a.HasCounts() == b.HasCounts() && (!a.HasCounts() || a.Counts == b.Counts && a.Skip == b.Skip) {
		return true
	}
	var ofA, ofB [96]int64
	return slices.Equal(a.AppendCounts(ofA[:0]), b.AppendCounts(ofB[:0]))
}

// Clear readies the samples to be appended to by hand.
func (f *Flat) Clear() {
	f.Times, f.Values, f.Counts, f.Version, f.Rise, f.known = f.Times[:0], f.Values[:0], f.Counts[:0], f.Version+1, false, false
}
