package promstore

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

type sample struct {
	time  schema.UnixMilli
	start schema.UnixNano
	// value is a native histogram's count.
	value float64
	// histogram is an index of the histograms, plus one.
	histogram uint32
	// delta tells a delta from others of the same time, start and value. It is 0 for any other sample.
	delta uint32
	// more is how many other points it stands for, in a rollup.
	more int64
}

// samples are those of one series.
type samples struct {
	all        []sample
	histograms []*histogram.FloatHistogram
	floats     []float64
	// side is that of the project. The extremes of two aggregates with one set of labels are picked from, and not added.
	side schema.Side
}

// add appends a stream's samples of a run. mayMeet says that other runs may have the same times.
func (s *samples) add(of stream, run *series.Run, mayMeet bool) error {
	lane, isStale := of.lane(run), run.Flags&schema.Stale != 0
	if lane == nil && !isStale {
		return nil
	}
	if s.floats = s.floats[:0]; !isStale {
		s.floats = run.AppendFloats(s.floats, lane)
	}
	first := len(s.all)
	for i := range run.Offsets {
		if s.all = append(s.all, sample{time: run.Time(i), start: run.Start, value: eval.Absent}); !isStale {
			s.all[first+i].value = s.floats[i]
		}
	}
	if run.HasCounts() {
		for i, count := range run.AppendCounts(nil) {
			s.all[first+i].more = count - 1
		}
	}
	isDelta, isNative := run.Flags&schema.Delta != 0, of.part == wholeHistogram
	if isStale || !isDelta && !isNative {
		return nil
	}
	for i, p := range run.Points() {
		one := &s.all[first+i]
		if one.start = p.Start; isDelta && mayMeet {
			one.delta = uint32(p.Digest(run.Type)^of.Resource.ID.Low^of.Own.ID.High^uint64(of.Metric.ID)) | 1
		}
		if isNative {
			h, err := native(of.Metric.Naming == index.AsSent, p.Point, p.Distribution)
			if err != nil {
				return fmt.Errorf("a point of %.100q: %w", of.Metric.Name, err)
			}
			s.histograms = append(s.histograms, h)
			one.histogram = uint32(len(s.histograms))
		}
	}
	return nil
}

// rank puts the sample that wins a time last: a delta, then any with a value,
// then the latest start, then the greatest value. Histograms that tie in all of those go by their text.
func (s *samples) rank(a, b sample) int {
	weight := func(s sample) int {
		switch {
		case eval.IsAbsent(s.value):
			return 0
		case s.delta == 0:
			return 1
		}
		return 2
	}
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	order := cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a.start, b.start), cmp.Compare(a.value, b.value), cmp.Compare(a.delta, b.delta),
		cmp.Compare(min(a.histogram, 1), min(b.histogram, 1)))
	if order != 0 || a.histogram == 0 {
		return order
	} else if x, y := s.histograms[a.histogram-1], s.histograms[b.histogram-1]; !x.Equals(y) {
		return cmp.Compare(x.String(), y.String())
	}
	return 0
}

// settle leaves one sample for each time, in order. Twins count once, and other deltas add.
func (s *samples) settle() error {
	inOrder := true
	for i := 1; inOrder && i < len(s.all); i++ {
		inOrder = s.all[i-1].time < s.all[i].time
	}
	if inOrder {
		return nil
	}
	slices.SortFunc(s.all, s.rank)
	distinct := slices.CompactFunc(s.all, func(a, b sample) bool { return s.rank(a, b) == 0 })
	s.all = distinct[:0]
	for _, next := range distinct {
		last := len(s.all) - 1
		if last < 0 || s.all[last].time != next.time {
			s.all = append(s.all, next)
			continue
		}
		if earlier := s.all[last]; s.side == schema.Mins {
			next.value = min(next.value, earlier.value)
		} else if s.side == schema.Maxes {
			next.value = max(next.value, earlier.value)
		} else if earlier.delta != 0 && (earlier.histogram == 0) == (next.histogram == 0) {
			if next.value += earlier.value; next.histogram != 0 {
				if _, _, _, err := s.histograms[next.histogram-1].Add(s.histograms[earlier.histogram-1]); err != nil {
					return err
				}
			}
		}
		s.all[last] = next
	}
	return nil
}
