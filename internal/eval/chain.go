package eval

import (
	"cmp"
	"iter"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Head is what decides the increment of a chain's first point.
type Head struct {
	Start               schema.UnixNano
	First               schema.UnixMilli
	IsDelta, IsBaseline bool
}

// StartGrace is how long after a start a resource may first report, and still count as seen from its beginning.
const StartGrace = schema.MillisPerHour

// WholeFrom returns the least start for which a chain's first point counts whole, given the first point of
// its resource. Before the horizon, its predecessor may have expired.
func WholeFrom(earliest, horizon schema.UnixMilli) schema.UnixNano {
	return max(max(earliest-StartGrace, horizon).Nano(), 1)
}

// CountsWhole reports whether the point rises from 0, if it has no predecessor and has lost none.
func (h Head) CountsWhole(earliest, horizon schema.UnixMilli) bool {
	return !h.IsBaseline && h.Start >= WholeFrom(earliest, horizon)
}

func headOf(runs []series.Run) Head {
	head := Head{Start: runs[0].Start, First: runs[0].First(), IsDelta: runs[0].Flags&schema.OwnIncrement != 0}
	for i := range runs {
		head.First, head.IsBaseline = min(head.First, runs[i].First()), head.IsBaseline || runs[i].Flags&schema.Baseline != 0
	}
	return head
}

// chain is a series' points that share a start, or its deltas, in order and
// without twins. This file is the Go of what plan's chains and increments are in SQL.
type chain struct {
	Head
	times []schema.UnixMilli
	// cells has each point's value, with the number of points that it stands for as its weight.
	cells []Cell
	// counts are a distribution's, where its resets must be found for another field.
	counts []Cell
	// origins has each point's index among all those of the runs. It is empty if that is its own index.
	origins []int32
	runs    []series.Run
}

// chainReader reads one series after another, reusing its memory.
type chainReader struct {
	chain    chain
	floats   []float64
	integers []int64
	links    []link
}

func (reading Reading) lane(r *series.Run) *series.Lane {
	switch {
	case r.Flags&schema.Stale != 0:
		return nil
	case reading.Field == Value:
		return &r.Value
	case reading.Field != SentQuantile:
		return r.Field(schema.HasSum << (reading.Field - ObservedSum))
	}
	if at := slices.Index(r.Bounds, reading.Level); at >= 0 {
		return &r.Parts()[at]
	}
	return nil
}

func compareChains(a, b series.Run) int {
	return cmp.Or(cmp.Compare(a.Flags&schema.OwnIncrement, b.Flags&schema.OwnIncrement), cmp.Compare(a.Start, b.Start))
}

// all yields the chains of a series' runs, each valid until the next. Last and the tallies of values see them as one.
func (c *chainReader) all(runs []series.Run, apart bool, reading Reading, areIntegers bool) iter.Seq[*chain] {
	return func(yield func(*chain) bool) {
		asOne := reading.Function == Last || reading.Function.IsTally() && !reading.Buckets
		if !asOne {
			slices.SortStableFunc(runs, compareChains)
		}
		for len(runs) > 0 {
			end := 1
			for end < len(runs) && (asOne || compareChains(runs[0], runs[end]) == 0) {
				end++
			}
			if c.read(runs[:end], reading, areIntegers); !apart {
				c.sort(reading.Buckets)
			}
			if runs = runs[end:]; !yield(&c.chain) {
				return
			}
		}
	}
}

func (c *chainReader) read(runs []series.Run, reading Reading, areIntegers bool) {
	c.chain = chain{
		Head: headOf(runs), runs: runs, times: c.chain.times[:0], cells: c.chain.cells[:0], counts: c.chain.counts[:0], origins: c.chain.origins[:0],
	}
	for i := range runs {
		r, into := &runs[i], &c.chain
		into.times = r.AppendTimes(into.times)
		into.cells = c.appendCells(into.cells, r, reading.lane(r), areIntegers && reading.Field == Value)
		if r.HasCounts() {
			c.integers = r.AppendCounts(c.integers[:0])
			for j, count := range c.integers {
				into.cells[len(into.cells)-len(c.integers)+j].Weight = float64(count)
			}
		}
		if reading.Increments && reading.Field != Value {
			into.counts = c.appendCells(into.counts, r, &r.Value, areIntegers)
		}
	}
}

func (c *chainReader) appendCells(dst []Cell, r *series.Run, lane *series.Lane, areIntegers bool) []Cell {
	n := len(r.Offsets)
	dst = slices.Grow(dst, n)[:len(dst)+n]
	cells := dst[len(dst)-n:]
	if !areIntegers {
		c.floats = r.AppendFloats(c.floats[:0], lane)
		for i, v := range c.floats[:len(cells)] {
			cells[i] = Cell{Number{Float: v}, 1}
		}
		return dst
	}
	c.integers = resized(c.integers, n)
	lane.Integers(c.integers, int(r.Skip))
	for i, v := range c.integers[:len(cells)] {
		cells[i] = Cell{numberOf(v), 1}
	}
	return dst
}

// link is a point of a chain whose runs overlap.
type link struct {
	time         schema.UnixMilli
	start        schema.UnixNano
	count, value Number
	// digest tells a point from others that agree in all else.
	digest uint64
	origin int32
	weight float64
}

func (l link) compare(other link) int {
	return cmp.Or(cmp.Compare(l.time, other.time), cmp.Compare(l.start, other.start),
		l.count.compare(other.count), l.value.compare(other.value), cmp.Compare(l.digest, other.digest))
}

// sort puts the chain in order, and drops its twins. Those of deltas, or of all points, must agree in every field.
func (c *chainReader) sort(allFields bool) {
	chain, links := &c.chain, c.links[:0]
	for _, r := range chain.runs {
		first := len(links)
		for range r.Offsets {
			next := link{time: chain.times[len(links)], start: r.Start, value: chain.cells[len(links)].Value, origin: int32(len(links)), weight: chain.cells[len(links)].Weight}
			if len(chain.counts) > 0 {
				next.count = chain.counts[len(links)].Value
			}
			links = append(links, next)
		}
		if r.Flags&schema.Delta == 0 && !allFields {
			continue
		}
		for i, p := range r.Points() {
			links[first+i].start, links[first+i].digest = p.Start, p.Digest(r.Type)
		}
	}
	slices.SortFunc(links, link.compare)
	c.links = slices.CompactFunc(links, func(a, b link) bool { return a.compare(b) == 0 })
	chain.times, chain.cells, chain.counts = chain.times[:len(c.links)], chain.cells[:len(c.links)], chain.counts[:min(len(c.links), len(chain.counts))]
	for i, l := range c.links {
		chain.origins = append(chain.origins, l.origin)
		if chain.times[i], chain.cells[i] = l.time, (Cell{l.value, l.weight}); len(chain.counts) > 0 {
			chain.counts[i].Value = l.count
		}
	}
}

// takeIncrements replaces each value by what it adds to the one before. The
// first rises from 0 if it counts whole, and otherwise from itself.
func (c *chain) takeIncrements(reading Reading, monotonic, whole bool) {
	if !c.IsDelta {
		// A distribution is reset when its count falls, whatever its sum does.
		if len(c.counts) > 0 {
			rises(c.cells, c.counts, whole)
			rises(c.counts, c.counts, whole)
		} else if monotonic {
			rises(c.cells, c.cells, whole)
		} else {
			rises(c.cells, nil, whole)
		}
	}
	if reading.PerObservation {
		for i, count := range c.counts {
			c.cells[i].Weight = count.Value.Float
		}
	}
}

// rises leaves a value whole where the one in the same place of resets falls. It goes backwards, so the two may be the same.
func rises(cells, resets []Cell, whole bool) {
	for i := len(cells) - 1; i > 0; i-- {
		if resets == nil || !resets[i].Value.less(resets[i-1].Value) {
			cells[i].Value = cells[i].Value.plus(Number{-cells[i-1].Value.Float, -cells[i-1].Value.Rest})
		}
	}
	if first := &cells[0].Value; !whole {
		*first = first.plus(Number{-first.Float, -first.Rest})
	}
}
