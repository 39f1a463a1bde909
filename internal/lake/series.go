package lake

import (
	"cmp"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Metric is what the lake says of one, in UTF-8.
type Metric struct {
	Type                       schema.MetricType
	Name, PrometheusName, Unit []byte
}

// Series is one with its points of an hour.
type Series struct {
	schema.SeriesID
	Metric Metric
	// ResourceJSON and AttributesJSON are objects of texts.
	ResourceJSON, AttributesJSON []byte

	points        []series.Point
	distributions []schema.Distribution
	counts        []int64
	floats        []float64
}

// Clear drops the points, and keeps their memory.
func (s *Series) Clear() {
	s.points, s.distributions, s.counts, s.floats = s.points[:0], s.distributions[:0], s.counts[:0], s.floats[:0]
}

// Add takes a copy of a point. They may come in any order, and have twins.
func (s *Series) Add(p *series.Point) {
	s.points = append(s.points, series.Point{Point: p.Point})
	if p.Distribution != nil {
		d := *p.Distribution
		d.Bounds, d.Quantiles, d.Buckets = keep(&s.floats, d.Bounds), keep(&s.floats, d.Quantiles), keep(&s.counts, d.Buckets)
		s.distributions = append(s.distributions, d)
		s.points[len(s.points)-1].Distribution = &s.distributions[len(s.distributions)-1]
	}
}

func keep[T any](arena *[]T, values []T) []T {
	*arena = append(*arena, values...)
	return (*arena)[len(*arena)-len(values):]
}

func (s *Series) sort() {
	for i := 1; i < len(s.points); i++ {
		if s.points[i-1].Time > s.points[i].Time {
			slices.SortStableFunc(s.points, func(a, b series.Point) int { return cmp.Compare(a.Time, b.Time) })
			return
		}
	}
}

// span returns the times of the first point and the last.
func (s *Series) span() (from, to schema.UnixMilli) {
	return s.points[0].Time.Milli(), s.points[len(s.points)-1].Time.Milli()
}

// dropTwins leaves one of each point, and none that is also known. Both lists are in order.
func (s *Series) dropTwins(known []series.Point) {
	kept := s.points[:0]
	var seen map[uint64]struct{}
	for rest := s.points; len(rest) > 0; {
		now, same := rest[0].Time, 1
		for same < len(rest) && rest[same].Time == now {
			same++
		}
		for len(known) > 0 && known[0].Time < now {
			known = known[1:]
		}
		if same == 1 && (len(known) == 0 || known[0].Time != now) {
			kept, rest = append(kept, rest[0]), rest[1:]
			continue
		}
		if clear(seen); seen == nil {
			seen = map[uint64]struct{}{}
		}
		for ; len(known) > 0 && known[0].Time == now; known = known[1:] {
			seen[known[0].Digest(s.Metric.Type)] = struct{}{}
		}
		for _, p := range rest[:same] {
			before := len(seen)
			if seen[p.Digest(s.Metric.Type)] = struct{}{}; len(seen) > before {
				kept = append(kept, p)
			}
		}
		rest = rest[same:]
	}
	s.points = kept
}
