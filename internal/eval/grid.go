package eval

import (
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Grid is the windows of a query: window i covers (Time(i) - Interval, Time(i)].
//
// Points are first folded into buckets, which the edges of all windows cut out
// of (From, To]: one for each step or, if the step does not divide the
// interval, two. So overlapping windows read each point once.
type Grid struct {
	First          schema.UnixMilli
	Step, Interval int64 // in milliseconds
	Windows        int
}

// NewGrid returns the windows that end on a multiple of the step and overlap (start, end].
func NewGrid(start, end schema.UnixMilli, step, interval int64) Grid {
	first := schema.FloorDiv(int64(start), step) + 1
	last := schema.FloorDiv(int64(end)+interval-1, step)
	return Grid{First: schema.UnixMilli(first * step), Step: step, Interval: interval, Windows: int(max(last-first+1, 0))}
}

// Time returns where a window ends.
func (g Grid) Time(window int) schema.UnixMilli {
	return g.First + schema.UnixMilli(int64(window)*g.Step)
}

// From is the last millisecond before the first window.
func (g Grid) From() schema.UnixMilli { return g.First - schema.UnixMilli(g.Interval) }

// To is the last millisecond of the last window.
func (g Grid) To() schema.UnixMilli { return g.Time(g.Windows - 1) }

// Split is how far into each step its second bucket begins, or 0 if it has one.
func (g Grid) Split() int64 { return g.Interval % g.Step }

// layout returns how many buckets lie between windows, and in each.
func (g Grid) layout() (stride, width int) {
	steps := int(g.Interval / g.Step)
	if g.Split() == 0 {
		return 1, steps
	}
	return 2, 2*steps + 1
}

// Within returns the first bucket of a window, and the one after its last.
func (g Grid) Within(window int) (first, end int) {
	stride, width := g.layout()
	return window * stride, window*stride + width
}

// Buckets counts the buckets.
func (g Grid) Buckets() int {
	stride, width := g.layout()
	return (g.Windows-1)*stride + width
}

// Bucket returns that of a time within the grid.
func (g Grid) Bucket(t schema.UnixMilli) int32 {
	return bucketOf(int64(t-g.From()-1), g.Step, g.Split())
}

func bucketOf(sinceOrigin, step, split int64) int32 {
	bucket, rest := sinceOrigin/step, sinceOrigin%step
	if split != 0 {
		if bucket *= 2; rest >= split {
			bucket++
		}
	}
	return int32(bucket)
}

// appendBuckets appends the bucket of each of some times within the grid.
func (g Grid) appendBuckets(dst []int32, times []schema.UnixMilli) []int32 {
	origin, split := g.From()+1, g.Split()
	for _, t := range times {
		dst = append(dst, bucketOf(int64(t-origin), g.Step, split))
	}
	return dst
}

// Slide appends each window's fold of the buckets to dst, and overwrites the
// buckets. It doubles their reach in each pass, and so takes few passes for
// any interval. It never subtracts: a NaN spoils only its own windows.
func (g Grid) Slide(dst, buckets []Cell, fold Fold) []Cell {
	stride, width := g.layout()
	base, starts := len(dst), len(buckets)-width+1
	dst = append(dst, make([]Cell, starts)...)
	windows := dst[base:]
	for reach, covered := 1, 0; covered < width; reach *= 2 {
		if width&reach != 0 {
			fold.Merge(windows, buckets[covered:])
			covered += reach
		}
		if covered < width {
			fold.Merge(buckets[:len(buckets)-reach], buckets[reach:])
		}
	}
	for i := range g.Windows {
		windows[i] = windows[i*stride]
	}
	return dst[:base+g.Windows]
}
