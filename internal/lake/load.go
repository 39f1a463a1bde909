package lake

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// parallelReads is how many requests one call has in flight.
const parallelReads = 8

// Load adds some series' points from one time to another to a batch, and tells hold the batch's size as that grows.
// It does no I/O if no file overlaps that time. If the store is away, its error is a storage.ErrUnavailable.
func (l *Lake) Load(ctx context.Context, project schema.Project, all []series.Stored, from, to schema.UnixMilli, into *series.Batch, hold func(bytes int64) error) error {
	files, err := l.Files(ctx, project, from, to)
	if err != nil || len(files) == 0 || len(all) == 0 {
		return err
	}
	if byID := func(a, b series.Stored) int { return a.Compare(b.SeriesID) }; !slices.IsSortedFunc(all, byID) {
		all = slices.SortedFunc(slices.Values(all), byID)
	}
	groups, err := l.groupsWith(ctx, files, all)
	if err != nil {
		return err
	}
	load := &loading{lake: l, from: from, to: to, into: into, hold: hold}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for _, ofFile := range groups {
		for i := range ofFile {
			if g := &ofFile[i]; g.From <= to && g.To >= from {
				if wanted := within(all, g.extent); len(wanted) > 0 {
					reads.Go(func() error { return load.read(ctx, ofFile[i:i+1], wanted) })
				}
			}
		}
	}
	return reads.Wait()
}

// groupsWith returns the row groups of each file that may have one of the series' metrics.
func (l *Lake) groupsWith(ctx context.Context, files []File, all []series.Stored) ([][]group, error) {
	var metrics []schema.MetricID
	for i, s := range all {
		if i == 0 || s.Metric != all[i-1].Metric {
			metrics = append(metrics, s.Metric)
		}
	}
	groups := make([][]group, len(files))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for i, f := range files {
		if slices.ContainsFunc(metrics, f.MayHave) {
			reads.Go(func() (err error) {
				groups[i], err = l.groupsOf(ctx, f)
				return err
			})
		}
	}
	return groups, reads.Wait()
}

func within(all []series.Stored, e extent) []series.Stored {
	first, _ := slices.BinarySearchFunc(all, e.First, func(s series.Stored, id schema.SeriesID) int { return s.Compare(id) })
	end := first
	for end < len(all) && all[end].Compare(e.Last) <= 0 {
		end++
	}
	return all[first:end]
}

type loading struct {
	lake     *Lake
	from, to schema.UnixMilli
	// adding guards the rest.
	adding sync.Mutex
	into   *series.Batch
	hold   func(bytes int64) error
}

func (l *loading) read(ctx context.Context, groups []group, wanted []series.Stored) error {
	c := cursor{lake: l.lake, groups: groups}
	defer c.close()
	var (
		s   Series
		row series.Row
	)
	for i, stored := range wanted {
		if i == 0 || stored.SeriesID != s.SeriesID {
			s.Clear()
			s.SeriesID, s.Metric.Type = stored.SeriesID, stored.Type
			if err := c.take(ctx, &s, l.from, l.to); err != nil {
				return err
			}
		}
		for rest := s.points; len(rest) > 0; {
			rest = fillRow(&row, stored.Type, rest)
			l.adding.Lock()
			l.into.AddRow(stored.Place, &row, l.from, l.to)
			l.adding.Unlock()
		}
	}
	l.adding.Lock()
	defer l.adding.Unlock()
	return l.hold(l.into.Bytes())
}

// fillRow makes a row of the first of some points of one hour, and of those after it that may share one. It returns the rest.
func fillRow(r *series.Row, kind schema.MetricType, points []series.Point) []series.Point {
	first := &points[0]
	*r = series.Row{
		Type: kind, Hour: first.Time.Milli().Hour(), Flags: first.Flags,
		Times: r.Times[:0], Values: r.Values[:0], Nanos: r.Nanos[:0], Spans: r.Spans[:0],
		Sums: r.Sums[:0], Mins: r.Mins[:0], Maxes: r.Maxes[:0], Quantiles: r.Quantiles[:0], Buckets: r.Buckets[:0], Widths: r.Widths[:0],
		Scales: r.Scales[:0], NegativeOffsets: r.NegativeOffsets[:0], NegativeWidths: r.NegativeWidths[:0], PositiveOffsets: r.PositiveOffsets[:0],
	}
	isDelta := r.Flags&schema.Delta != 0
	if !isDelta {
		r.Start = first.Start
	}
	if r.Flags&schema.Float != 0 {
		r.Form = schema.FloatBits
	}
	if kind.IsDistribution() {
		r.Bounds = first.Bounds
	}
	for i := range points {
		p := &points[i]
		if p.Flags != r.Flags || !isDelta && p.Start != r.Start || kind.IsDistribution() && !haveOneLayout(kind, p, first) {
			return points[i:]
		}
		milli := p.Time.Milli()
		r.Times, r.Values = append(r.Times, int32(milli-r.Hour.Start())), append(r.Values, p.Value)
		if isDelta {
			r.Nanos, r.Spans = append(r.Nanos, int32(p.Time-milli.Nano())), append(r.Spans, int64(p.Time-p.Start))
		}
		if kind.IsDistribution() {
			r.Sums, r.Mins, r.Maxes = append(r.Sums, p.Sum), append(r.Mins, p.Min), append(r.Maxes, p.Max)
			r.Quantiles, r.Buckets, r.Widths = append(r.Quantiles, p.Quantiles...), append(r.Buckets, p.Buckets...), append(r.Widths, int32(len(p.Buckets)))
			r.Scales, r.PositiveOffsets = append(r.Scales, p.Scale), append(r.PositiveOffsets, p.Positive.Offset)
			r.NegativeOffsets, r.NegativeWidths = append(r.NegativeOffsets, p.Negative.Offset), append(r.NegativeWidths, p.Negative.Width)
		}
	}
	return nil
}

func haveOneLayout(kind schema.MetricType, a, b *series.Point) bool {
	sameBits := func(x, y float64) bool { return floatBits(x) == floatBits(y) }
	return slices.EqualFunc(a.Bounds, b.Bounds, sameBits) && (kind == schema.ExponentialHistogram || len(a.Buckets) == len(b.Buckets))
}
