package eval

import (
	"cmp"
	"iter"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Chain is a series' points that share a start, or its deltas, in order and
// without twins. This file is the Go of what plan's chains and increments are in SQL.
type Chain struct {
	Start               schema.UnixNano
	IsDelta, IsBaseline bool
	// Traits has HasFloats if any point is one.
	Traits schema.Traits
	Times  []schema.UnixMilli
	// Cells has each point's value, with a weight of 1.
	Cells []Cell
	// counts are a distribution's, where its resets must be found for another field.
	counts []Cell
}

// ChainReader reads one series after another, reusing its memory.
type ChainReader struct {
	chain    Chain
	runs     []*series.Run
	floats   []float64
	integers []int64
	links    []link
}

func (f Field) lane(r *series.Run) *series.Lane {
	switch {
	case r.Flags&schema.Stale != 0:
		return nil
	case f == Value:
		return &r.Value
	}
	return r.Field(schema.HasSum << (f - ObservedSum))
}

// Chains yields those of a series' runs, each valid until the next. Of the
// points before a time they have at least the last, if the reading takes
// increments. The function last sees all of a series as one chain.
func (c *ChainReader) Chains(runs []series.Run, apart bool, reading Reading, from schema.UnixMilli) iter.Seq[*Chain] {
	return func(yield func(*Chain) bool) {
		c.runs = c.runs[:0]
		var flags schema.Flags
		for i := range runs {
			r := &runs[i]
			first := r.Before(from)
			if reading.Increments && r.Flags&schema.OwnIncrement == 0 {
				first = max(first-1, 0)
			}
			if r.Keep(first, len(r.Offsets)); len(r.Offsets) > 0 && reading.Field.lane(r) != nil {
				c.runs, flags = append(c.runs, r), flags|r.Flags
			}
		}
		byChain := func(a, b *series.Run) int {
			return cmp.Or(cmp.Compare(a.Flags&schema.OwnIncrement, b.Flags&schema.OwnIncrement), cmp.Compare(a.Start, b.Start))
		}
		if reading.Function == Last {
			byChain = func(_, _ *series.Run) int { return 0 }
		}
		slices.SortStableFunc(c.runs, byChain)
		for rest := c.runs; len(rest) > 0; {
			end := 1
			for end < len(rest) && byChain(rest[0], rest[end]) == 0 {
				end++
			}
			if c.read(rest[:end], reading, flags&schema.Float != 0); !apart {
				c.sort(rest[:end])
			}
			if rest = rest[end:]; !yield(&c.chain) {
				return
			}
		}
	}
}

func (c *ChainReader) read(runs []*series.Run, reading Reading, hasFloats bool) {
	chain := &c.chain
	*chain = Chain{Start: runs[0].Start, IsDelta: runs[0].Flags&schema.OwnIncrement != 0, Times: chain.Times[:0], Cells: chain.Cells[:0], counts: chain.counts[:0]}
	if hasFloats {
		chain.Traits = schema.HasFloats
	}
	for _, r := range runs {
		chain.IsBaseline = chain.IsBaseline || r.Flags&schema.Baseline != 0
		chain.Times = r.AppendTimes(chain.Times)
		chain.Cells = c.appendCells(chain.Cells, r, reading.Field.lane(r), !hasFloats && reading.Field == Value)
		if reading.Increments && reading.Field != Value {
			chain.counts = c.appendCells(chain.counts, r, &r.Value, !hasFloats)
		}
	}
}

func (c *ChainReader) appendCells(dst []Cell, r *series.Run, lane *series.Lane, areIntegers bool) []Cell {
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
	// digest tells a delta from others that agree in all else.
	digest uint64
}

func (l link) compare(other link) int {
	return cmp.Or(cmp.Compare(l.time, other.time), cmp.Compare(l.start, other.start),
		l.count.compare(other.count), l.value.compare(other.value), cmp.Compare(l.digest, other.digest))
}

// sort puts a chain that was read from some runs in order, and drops its twins.
func (c *ChainReader) sort(runs []*series.Run) {
	chain, links := &c.chain, c.links[:0]
	for _, r := range runs {
		first := len(links)
		for range r.Offsets {
			next := link{time: chain.Times[len(links)], start: r.Start, value: chain.Cells[len(links)].Value}
			if len(chain.counts) > 0 {
				next.count = chain.counts[len(links)].Value
			}
			links = append(links, next)
		}
		if r.Flags&schema.Delta == 0 {
			continue
		}
		for i, p := range r.Points() {
			links[first+i].start, links[first+i].digest = p.Start, p.Digest(r.Type)
		}
	}
	slices.SortFunc(links, link.compare)
	c.links = slices.CompactFunc(links, func(a, b link) bool { return a.compare(b) == 0 })
	chain.Times, chain.Cells, chain.counts = chain.Times[:len(c.links)], chain.Cells[:len(c.links)], chain.counts[:min(len(c.links), len(chain.counts))]
	for i, l := range c.links {
		if chain.Times[i], chain.Cells[i].Value = l.time, l.value; len(chain.counts) > 0 {
			chain.counts[i].Value = l.count
		}
	}
}

// TakeIncrements replaces each value by what it adds to the one before. The
// first rises from 0 if it counts whole, and otherwise from itself.
func (c *Chain) TakeIncrements(reading Reading, monotonic, whole bool) {
	if !c.IsDelta {
		// A distribution is reset when its count falls, whatever its sum does.
		if len(c.counts) > 0 {
			rises(c.Cells, c.counts, whole)
			rises(c.counts, c.counts, whole)
		} else if monotonic {
			rises(c.Cells, c.Cells, whole)
		} else {
			rises(c.Cells, nil, whole)
		}
	}
	if reading.PerObservation {
		for i, count := range c.counts {
			c.Cells[i].Weight = count.Value.Float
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
