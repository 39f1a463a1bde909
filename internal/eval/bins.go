package eval

import (
	"context"
	"math"
	"slices"
)

// maxHeatmapBins is how many each side of an exponential heatmap may have.
const maxHeatmapBins = 256

// Bins is a heatmap.
type Bins struct {
	// Edges has each bin's lower and upper bound, in order.
	Edges [][2]float64
	// Counts has each bin's observations, for one window after another.
	Counts []float64
}

// Of returns the counts of a window.
func (b *Bins) Of(window int) []float64 { return b.Counts[window*len(b.Edges):][:len(b.Edges)] }

// merger joins the histograms of some buckets of a spread, and reuses its memory.
type merger struct {
	// isExplicit says that bounds and counts are the result, and not dense.
	isExplicit bool
	bounds     []float64
	// counts are cumulative, with one more than there are bounds.
	counts, scratch []float64
	dense           Dense
}

// choose finds what the histograms of some buckets have in common, and reports whether there are any.
func (m *merger) choose(s *spread, first, end int, most int64) bool {
	m.isExplicit = false
	for i := range s.layouts {
		switch l := &s.layouts[i]; {
		case !slices.Contains(l.used[first:end], true):
		case m.isExplicit:
			m.bounds = sharedBounds(m.bounds, l.bounds)
		default:
			m.isExplicit, m.bounds = true, slices.DeleteFunc(append(m.bounds[:0], l.bounds...), func(b float64) bool { return math.IsInf(b, 0) })
		}
	}
	m.dense.Reset()
	m.absorb(s, first, end, most)
	if m.isExplicit && m.dense.isSet {
		m.bounds = m.bounds[:0]
	}
	return m.isExplicit || m.dense.isSet
}

func (m *merger) absorb(s *spread, first, end int, most int64) {
	for i := first; i < end && len(s.exponentials) > 0; i++ {
		m.dense.absorb(&s.exponentials[i], 1, most)
	}
}

// sumExplicit fills the counts on the chosen bounds. The dense sum must be that of the same buckets.
func (m *merger) sumExplicit(s *spread, first, end int) {
	m.counts = resized(m.counts, len(m.bounds)+1)
	clear(m.counts)
	m.counts[len(m.bounds)] = m.dense.Count
	for i := range s.layouts {
		l, sums := &s.layouts[i], m.counts
		if !slices.Contains(l.used[first:end], true) {
			continue
		}
		if len(l.bounds) > len(m.bounds) {
			m.scratch = resized(m.scratch, len(l.bounds)+1)
			sums = m.scratch
			clear(sums)
		}
		for bucket := first; bucket < end; bucket++ {
			if l.used[bucket] {
				addTo(sums, l.of(bucket))
			}
		}
		for from, to := 0, 0; len(sums) > len(m.counts) && from < len(sums); from++ {
			if from == len(l.bounds) || to < len(m.bounds) && l.bounds[from] == m.bounds[to] {
				m.counts[to] += sums[from]
				to++
			}
		}
	}
	// A sender's bin may fall while its count does not.
	total := max(m.counts[len(m.bounds)], 0)
	for i, below := 0, 0.0; i < len(m.counts); i++ {
		below = min(max(below, m.counts[i]), total)
		m.counts[i] = below
	}
}

// percentiles sets each window's, which is Absent without observations. It reports whether any is NaN for want of a bound.
func (m *merger) percentiles(out []float64, s *spread, g Grid, level float64) (unresolved bool) {
	for i := range out {
		first, end := g.Within(i)
		switch out[i] = Absent; {
		case !m.choose(s, first, end, maxBins):
		case m.isExplicit:
			m.sumExplicit(s, first, end)
			out[i] = m.explicitPercentile(level)
			unresolved = unresolved || len(m.bounds) == 0 && !IsAbsent(out[i])
		default:
			out[i] = m.densePercentile(level)
		}
	}
	return unresolved
}

// explicitPercentile interpolates as Prometheus does: evenly, from 0 in the first bin, and not past the last bound.
func (m *merger) explicitPercentile(level float64) float64 {
	last := len(m.bounds)
	if !(m.counts[last] > 0) {
		return Absent
	} else if last == 0 {
		return math.NaN()
	}
	rank, bin := level*m.counts[last], 0
	for m.counts[bin] < rank || m.counts[bin] == 0 {
		bin++
	}
	switch {
	case bin == 0 && m.bounds[0] <= 0:
		return m.bounds[0]
	case bin == 0:
		return m.bounds[0] * (rank / m.counts[0])
	case bin == last:
		return m.bounds[bin-1]
	}
	return m.bounds[bin-1] + (m.bounds[bin]-m.bounds[bin-1])*((rank-m.counts[bin-1])/(m.counts[bin]-m.counts[bin-1]))
}

// exponent returns the base-2 logarithm of the lower bound of a side's bin.
func (d *Dense) exponent(side Side, bin int) float64 {
	return math.Ldexp(float64(side.Offset)+float64(bin), -int(d.Scale))
}

// bounds returns those of a bin, as if its side were the positive one.
func (d *Dense) bounds(side Side, bin int) (lower, upper float64) {
	return max(math.Exp2(d.exponent(side, bin)), d.Threshold), math.Exp2(d.exponent(side, bin+1))
}

// flatten fills the counts with those of the negative bins from the lowest, the zero bin and the positive bins,
// not cumulative. It returns the sides without what lies within the zero threshold.
func (m *merger) flatten() (sides [2]Side) {
	d, zero := &m.dense, m.dense.Zero
	sides = d.Sides
	for i := range sides {
		for s := &sides[i]; d.Threshold > 0 && len(s.Counts) > 0 && math.Exp2(d.exponent(*s, 1)) <= d.Threshold; {
			zero, s.Offset, s.Counts = zero+s.Counts[0], s.Offset+1, s.Counts[1:]
		}
	}
	m.counts = append(m.counts[:0], sides[0].Counts...)
	slices.Reverse(m.counts)
	m.counts = append(append(m.counts, zero), sides[1].Counts...)
	for i, count := range m.counts {
		m.counts[i] = max(count, 0)
	}
	return sides
}

// edges returns the bounds of one of the flattened bins.
func (m *merger) edges(sides [2]Side, bin int) (lower, upper float64) {
	switch zero := len(sides[0].Counts); {
	case bin < zero:
		upper, lower = m.dense.bounds(sides[0], zero-1-bin)
		return -lower, -upper
	case bin > zero:
		return m.dense.bounds(sides[1], bin-zero-1)
	}
	return 0 - m.dense.Threshold, m.dense.Threshold
}

func sumOf(counts []float64) (total float64) {
	for _, count := range counts {
		total += count
	}
	return total
}

// densePercentile interpolates as Prometheus does: on a logarithmic scale, but evenly in the zero bin.
func (m *merger) densePercentile(level float64) float64 {
	sides := m.flatten()
	total := sumOf(m.counts)
	if total == 0 {
		return Absent
	} else if total-total != 0 {
		return math.NaN()
	}
	// As in Prometheus, a rank between two bins belongs to the one that is further from the median.
	rank, bin, direction, passed := level*total, 0, 1, 0.0
	if level >= 0.5 {
		rank, bin, direction = (1-level)*total, len(m.counts)-1, -1
	}
	for ; passed+m.counts[bin] < rank || m.counts[bin] == 0; bin += direction {
		passed += m.counts[bin]
	}
	lower, upper := m.edges(sides, bin)
	share, zero := (rank-passed)/m.counts[bin], len(sides[0].Counts)
	if direction < 0 {
		share = 1 - share
	}
	below, above := sumOf(m.counts[:zero]), total-sumOf(m.counts[:zero+1])
	switch {
	case bin != zero && (lower == 0 || upper == 0 || math.IsInf(upper-lower, 0)):
		return upper
	case bin != zero:
		return lower * math.Pow(upper/lower, share)
	case below == 0 && above > 0:
		lower = 0
	case below > 0 && above == 0:
		upper = 0
	}
	return lower + (upper-lower)*share
}

// heatmap puts every window on the bins that all of the grid's histograms share.
func (s *spread) heatmap(ctx context.Context, g Grid, hold func(bytes int64) error) ([]Cell, *Bins, error) {
	var m merger
	for between := 1; g.Interval < g.Step && between < g.Buckets(); between += 2 {
		s.forget(between)
	}
	if !m.choose(s, 0, g.Buckets(), maxHeatmapBins) {
		return nil, nil, nil
	}
	bins, cells := &Bins{}, make([]Cell, g.Windows)
	// kept is the bins of the flattened counts that are shown.
	var kept []int
	if m.isExplicit {
		edges := slices.Concat([]float64{math.Inf(-1)}, m.bounds, []float64{math.Inf(1)})
		for bin := range edges[1:] {
			kept, bins.Edges = append(kept, bin), append(bins.Edges, [2]float64{edges[bin], edges[bin+1]})
		}
	} else {
		sides := m.flatten()
		for _, part := range [...][2]int{{0, len(sides[0].Counts)}, {len(sides[0].Counts), 1}, {len(sides[0].Counts) + 1, len(sides[1].Counts)}} {
			for bin := range filled(m.counts, part[0], part[0]+part[1]) {
				lower, upper := m.edges(sides, bin)
				kept, bins.Edges = append(kept, bin), append(bins.Edges, [2]float64{lower, upper})
			}
		}
	}
	if err := hold(8 * int64(len(kept)) * int64(g.Windows)); err != nil {
		return nil, nil, err
	}
	bins.Counts = make([]float64, len(kept)*g.Windows)
	for i := range cells {
		if first, end := g.Within(i); s.isUsed(first, end) {
			m.recount(s, first, end)
			row := bins.Of(i)
			for j, bin := range kept {
				row[j] = m.counts[bin]
			}
			cells[i] = Cell{Number{Float: sumOf(row)}, 1}
		}
		if ctx.Err() != nil {
			return nil, nil, context.Cause(ctx)
		}
	}
	return cells, bins, nil
}

// filled yields the indexes of a stretch of counts, from the first that is not 0 to the last.
func filled(counts []float64, first, end int) func(func(int) bool) {
	for first < end && counts[first] == 0 {
		first++
	}
	for first < end && counts[end-1] == 0 {
		end--
	}
	return func(yield func(int) bool) {
		for first < end && yield(first) {
			first++
		}
	}
}

// forget takes a bucket out of every merge.
func (s *spread) forget(bucket int) {
	for i := range s.layouts {
		s.layouts[i].used[bucket] = false
	}
	if len(s.exponentials) > 0 {
		s.exponentials[bucket].Reset()
	}
}

func (s *spread) isUsed(first, end int) bool {
	return slices.ContainsFunc(s.layouts, func(l layout) bool { return slices.Contains(l.used[first:end], true) }) ||
		len(s.exponentials) > 0 && slices.ContainsFunc(s.exponentials[first:end], func(d Dense) bool { return d.isSet })
}

// recount fills the counts, not cumulative, with some of the buckets that were chosen from, on the same bins.
func (m *merger) recount(s *spread, first, end int) {
	m.dense.Count, m.dense.Zero = 0, 0
	clear(m.dense.Sides[0].Counts)
	clear(m.dense.Sides[1].Counts)
	if m.absorb(s, first, end, maxHeatmapBins); !m.isExplicit {
		m.flatten()
		return
	}
	m.sumExplicit(s, first, end)
	for i := len(m.counts) - 1; i > 0; i-- {
		m.counts[i] -= m.counts[i-1]
	}
}
