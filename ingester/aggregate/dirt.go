package aggregate

import (
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// span is the ends of some windows, both included.
type span struct{ first, last schema.UnixMilli }

func (s span) has(end schema.UnixMilli) bool { return s.first <= end && end <= s.last }

// mark is an hour's dirty windows.
type mark struct {
	span
	// reach is Always, unless a cumulative point came into them. Its successor's increment has then changed too, and is no later than this.
	reach schema.UnixMilli
}

// dirt says which of a metric's windows memory cannot vouch for.
type dirt struct {
	// Memory begins no window that ends by closed, or that a repair has taken.
	closed   schema.UnixMilli
	repaired []span
	marks    map[schema.Hour]mark
}

func (d *dirt) isClosed(end schema.UnixMilli) bool {
	return end <= d.closed || slices.ContainsFunc(d.repaired, func(s span) bool { return s.has(end) })
}

// mark makes some windows dirty. hasNews says that a cumulative point came into them.
func (m *metric) mark(ends span, hasNews bool) {
	reach := aggregation.Always
	if hasNews {
		reach = max(m.latest, m.floor)
	}
	for hour := ends.first.Hour(); hour <= ends.last.Hour(); hour++ {
		m.put(mark{span{max(ends.first, hour.Start()), min(ends.last, (hour+1).Start()-1)}, reach})
	}
}

func (d *dirt) put(next mark) {
	if d.marks == nil {
		d.marks = map[schema.Hour]mark{}
	}
	if old, found := d.marks[next.first.Hour()]; found {
		next = mark{span{min(old.first, next.first), max(old.last, next.last)}, max(old.reach, next.reach)}
	}
	d.marks[next.first.Hour()] = next
}

// firstMark returns the earliest that ends no earlier than some time, and may change some of the windows that are needed.
func (d *dirt) firstMark(from schema.UnixMilli, needed span) (first mark, found bool) {
	for _, next := range d.marks {
		// No window ends after the hour of its points has.
		matters := next.first <= needed.last && max(next.last, (next.reach.Hour()+1).Start()) >= needed.first
		if matters && next.last >= from && (!found || next.first < first.first) {
			first, found = next, true
		}
	}
	return first, found
}

// takeMark removes that, and leaves its windows to repairs for good.
func (m *metric) takeMark(from schema.UnixMilli, needed span) (mark, bool) {
	taken, found := m.firstMark(from, needed)
	if found {
		delete(m.marks, taken.first.Hour())
		if m.dropWindows(func(w *window) bool { return taken.has(w.end) }); taken.last > m.closed && !slices.Contains(m.repaired, taken.span) {
			m.repaired = append(m.repaired, taken.span)
		}
	}
	return taken, found
}

func (m *metric) dropWindows(drops func(*window) bool) {
	m.changed = slices.DeleteFunc(m.changed, drops)
	m.heads = slices.DeleteFunc(m.heads, func(h head) bool { return drops(h.window) })
	for _, o := range m.outputs {
		o.windows = slices.DeleteFunc(o.windows, drops)
	}
}

// forget empties memory, which then knows only of what is later than some time. What it had not written is dirty.
func (m *metric) forget(through, longestInterval schema.UnixMilli) {
	for _, w := range m.changed {
		m.mark(span{w.end, w.end}, false)
	}
	m.project.chains -= len(m.chains)
	m.chains, m.outputs, m.lastChain, m.heads, m.changed = map[chainKey]*chain{}, map[[2]schema.SetID]*output{}, nil, nil, nil
	if through > aggregation.Always {
		m.floor, m.closed = max(m.floor, through), max(m.closed, through+longestInterval)
	}
}

const (
	// A chain is kept for maxChainAge sweeps after its last point, and a window for maxWindowAge.
	maxChainAge  = int32(20 * time.Minute / sweepEvery)
	maxWindowAge = int32(5 * time.Minute / sweepEvery)
	// maxWindows bounds what a backfill leaves in memory for each series of an aggregate.
	maxWindows = 64
)

func (p *project) sweep() {
	t := now()
	for _, m := range p.metrics {
		m.sweepChains(t - millis(sweepEvery)*schema.UnixMilli(maxChainAge))
		m.sweepWindows(t-millis(sweepEvery), 1)
	}
}

func (m *metric) sweepChains(before schema.UnixMilli) {
	for key, c := range m.chains {
		// A gauge's window must be gone first, as the chain has a part of it.
		if c.age++; c.age > maxChainAge && c.last.Time.Milli() < before && (c.open == nil || !slices.Contains(c.open.output.windows, c.open)) {
			delete(m.chains, key)
			m.project.chains--
			if c.last.Time != 0 {
				m.floor = max(m.floor, c.last.Time.Milli())
			}
			*c = chain{}
		}
	}
}

// sweepWindows ages them by some sweeps, and closes those that are over, written, and idle or many.
func (m *metric) sweepWindows(before schema.UnixMilli, sweeps int32) {
	for key, o := range m.outputs {
		excess := len(o.windows) - maxWindows
		o.windows = slices.DeleteFunc(o.windows, func(w *window) bool {
			w.age, excess = w.age+sweeps, excess-1
			closes := !w.isChanged && w.end < before && (w.age > maxWindowAge || excess >= 0)
			if closes {
				m.closed = max(m.closed, w.end)
			}
			return closes
		})
		if len(o.windows) == 0 && sweeps > 0 {
			o.isGone = true
			delete(m.outputs, key)
		}
	}
	m.repaired = slices.DeleteFunc(m.repaired, func(s span) bool {
		if sweeps > 0 && s.last < before-millis(sweepEvery)*schema.UnixMilli(maxWindowAge) {
			m.closed = max(m.closed, s.last)
		}
		return s.last <= m.closed
	})
}
