package aggregate

import (
	"cmp"
	"slices"

	"golang.org/x/sync/semaphore"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// metric adds up the points of one, which come in order within each chain.
type metric struct {
	project    *project
	id         schema.MetricID
	kind       schema.MetricType
	descriptor schema.Descriptor
	notedDay   schema.Day
	// turn is held to write any of its windows.
	turn *semaphore.Weighted

	// floor is the time after which it has met every point, and latest that of the last of those.
	floor, latest schema.UnixMilli
	chains        map[chainKey]*chain
	lastChain     *chain
	outputs       map[[2]schema.SetID]*output
	// heads wait to hear what came before them, and changed to be written.
	heads   []head
	changed []*window

	dirt
	// only has the ends of the windows that count. It is less than all in a repair.
	only span
}

// chainKey has a start only for cumulative points of a counter or a distribution.
type chainKey struct {
	resource, own uint64
	start         schema.UnixNano
}

// ownIncrements stands for the start of points that need no predecessor.
const ownIncrements = -1

type chain struct {
	key chainKey
	// last has no time until the first point. next is the chain that was met after this one.
	last series.Point
	next *chain

	book   *aggregation.Book
	places []int32
	rule   *aggregation.Timed
	output *output

	// A gauge gives its mean and its last value to a window only as it leaves that.
	open  *window
	sum   float64
	count int32
	age   int32
}

// output is a series of the aggregate.
type output struct {
	resource, own *entry.NamedSet
	// windows are in the order of their ends.
	windows []*window
	isGone  bool
}

type window struct {
	output *output
	end    schema.UnixMilli
	// sum has increments, or the means of the gauges that have left.
	sum   eval.Accrual
	gauge *gauge
	// waiting counts its heads.
	waiting, age       int32
	isChanged, isShown bool
	// isBusy says that it has changed since the last look for windows to write unasked.
	isBusy bool
}

type gauge struct {
	lasts           eval.Accrual
	count           int64
	least, greatest eval.Extreme
}

// head is the first point that was met of a chain. Any predecessor is no later than through.
type head struct {
	series.Point
	id      schema.SeriesID
	rule    *aggregation.Timed
	window  *window
	through schema.UnixMilli
}

// isWhole reports whether it rises from 0 if it has no predecessor, given the first point of its resource.
func (h *head) isWhole(name schema.Project, deletes Deletes, earliest, horizon schema.UnixMilli) bool {
	first := eval.Head{Start: h.Start, IsBaseline: h.Flags&schema.Baseline != 0}
	return first.CountsWhole(earliest, horizon) && !deletes.LostBefore(name, h.id, h.Start, h.Time.Milli())
}

func newMetric(p *project, id schema.MetricID, descriptor schema.Descriptor) *metric {
	return &metric{
		project: p, id: id, kind: descriptor.Type(), descriptor: slices.Clone(descriptor), turn: semaphore.NewWeighted(1),
		floor: aggregation.Always, latest: aggregation.Always, dirt: dirt{closed: aggregation.Always}, only: span{aggregation.Always, aggregation.Forever},
		chains: map[chainKey]*chain{}, outputs: map[[2]schema.SetID]*output{},
	}
}

func (m *metric) compare(other *metric) int { return cmp.Compare(m.id, other.id) }

func (m *metric) keyOf(resource, own schema.SetID, p *schema.Point) chainKey {
	if key := (chainKey{resource.Low, own.Low, p.Start}); m.kind.Monotonic() && p.Flags&schema.OwnIncrement == 0 {
		return key
	}
	return chainKey{resource.Low, own.Low, ownIncrements}
}

// chainOf first tries the one that came next the last time, since most senders keep their order.
func (m *metric) chainOf(key chainKey, t schema.UnixMilli) *chain {
	before := m.lastChain
	if before != nil && before.next != nil && before.next.key == key {
		m.lastChain = before.next
		return before.next
	}
	c := m.chains[key]
	if p := m.project; c == nil {
		if c = (&chain{key: key}); p.chains >= p.mostChains {
			m.floor = max(m.floor, t) // Its point is left to a repair.
			return c
		}
		m.chains[key] = c
		p.chains++
	}
	if m.lastChain = c; before != nil {
		before.next = c
	}
	return c
}

// stream takes a point as it came. One that may be a twin or have a successor is left to a repair.
func (m *metric) stream(book *aggregation.Book, resource, own *entry.NamedSet, p *series.Point) {
	if p.Flags&schema.Stale != 0 {
		return
	}
	t := p.Time.Milli()
	c := m.chainOf(m.keyOf(resource.ID, own.ID, &p.Point), t)
	if c.age, m.latest = 0, max(m.latest, t); c.book != book {
		c.book, c.places = book, book.Picker.Taking(m.seriesOf(resource, own), m.descriptor, resource.Set, own.Set)
	}
	switch last, rule := &c.last, book.At(c.places, t); {
	case last.Time == 0 && t > m.floor, last.Time != 0 && (t > last.Time.Milli() || p.Flags&schema.Delta != 0 && p.Time > last.Time):
		m.add(c, rule, resource, own, p)
	case rule == nil: // A replica took it, unacknowledged, under rules that had ended.
	case last.Point != p.Point || m.kind.IsDistribution() && last.Digest(m.kind) != p.Digest(m.kind):
		end := rule.End(t)
		if m.mark(span{end, end}, c.key.start != ownIncrements); last.Time != 0 && c.key.start != ownIncrements && p.Compare(last) > 0 {
			c.last = p.Copy(last.Distribution) // It shares its millisecond, and is what the next point rises from.
		}
	}
}

// add takes a chain's next point. With no rule, that is only a predecessor.
func (m *metric) add(c *chain, rule *aggregation.Timed, resource, own *entry.NamedSet, p *series.Point) {
	var w *window
	if rule != nil {
		if rule != c.rule || c.output.isGone {
			c.rule, c.output = rule, m.outputOf(rule, resource, own)
		}
		w = m.windowOf(c.output, rule.End(p.Time.Milli()))
	}
	switch {
	case !m.kind.Monotonic():
		c.addGauge(w, &p.Point)
	case w == nil:
	case c.key.start == ownIncrements:
		w.sum.AddIncrement(m.kind, p, nil, &m.project.scratch)
	// Before its rule, a series may have had points that memory never met.
	case c.last.Time == 0 || c.last.Time.Milli() <= rule.After && !m.isRepair():
		m.addHead(head{Point: *p, id: m.seriesOf(resource, own), rule: rule, window: w, through: min(m.unmetThrough(rule), p.Time.Milli()-1)})
	default:
		w.sum.AddIncrement(m.kind, p, &c.last, &m.project.scratch)
	}
	c.last = p.Copy(c.last.Distribution)
}

func (m *metric) seriesOf(resource, own *entry.NamedSet) schema.SeriesID {
	return schema.SeriesID{Metric: m.id, Resource: resource.ID, Attributes: own.ID}
}

// addHead takes at once the usual one, which is that of a process that has just begun, and so counts whole.
func (m *metric) addHead(h head) {
	if p := m.project; !m.isRepair() && h.Start.Milli() > h.through && h.isWhole(p.name, p.deletes, h.Time.Milli(), p.wholeFrom) {
		h.window.sum.AddIncrement(m.kind, &h.Point, nil, &p.scratch)
		return
	}
	h.Point = h.Copy(nil)
	m.heads = append(m.heads, h)
	h.window.waiting++
}

func (m *metric) isRepair() bool { return m.only.first != aggregation.Always }

// unmetThrough returns the last time at which a series of a rule may have a point that was not met.
func (m *metric) unmetThrough(rule *aggregation.Timed) schema.UnixMilli {
	if m.isRepair() {
		return m.floor // A repair meets the points that had no rule too.
	}
	return max(m.floor, rule.After)
}

func (c *chain) addGauge(w *window, p *schema.Point) {
	if w != c.open {
		if c.open != nil {
			c.giveTo(&c.open.sum, c.open.gauge)
		}
		c.open, c.sum, c.count = w, 0, 0
	}
	if w != nil {
		c.sum, c.count = c.sum+p.Flags.Number(p.Value), c.count+1
		w.gauge.least.Take(eval.Least, p)
		w.gauge.greatest.Take(eval.Greatest, p)
	}
}

func (c *chain) giveTo(means *eval.Accrual, g *gauge) {
	means.AddFloat(c.sum / float64(c.count))
	g.lasts.AddValue(&c.last.Point)
	g.count++
}

func (m *metric) outputOf(rule *aggregation.Timed, resource, own *entry.NamedSet) *output {
	resource, own = m.project.reduce(rule, resource), m.project.reduce(rule, own)
	key := [2]schema.SetID{resource.ID, own.ID}
	o := m.outputs[key]
	if o == nil {
		o = &output{resource: resource, own: own}
		m.outputs[key] = o
	}
	return o
}

type reducedKey struct {
	rule *aggregation.Timed
	id   schema.SetID
}

// reduce returns what a rule leaves of a set, which a pod's series share.
func (p *project) reduce(rule *aggregation.Timed, set *entry.NamedSet) *entry.NamedSet {
	const most = 1 << 14
	left := p.reduced[reducedKey{rule, set.ID}]
	if left == nil {
		if p.reduced == nil || len(p.reduced) == most {
			p.reduced = map[reducedKey]*entry.NamedSet{}
		}
		kept := rule.Reduce(nil, set.Set)
		left = &entry.NamedSet{ID: kept.ID(), Set: kept}
		p.reduced[reducedKey{rule, set.ID}] = left
	}
	return left
}

// windowOf returns one that is about to change. It returns nil if memory may lack some of that, which is then dirty.
func (m *metric) windowOf(o *output, end schema.UnixMilli) *window {
	at := len(o.windows)
	for at > 0 && o.windows[at-1].end > end {
		at--
	}
	if at == 0 || o.windows[at-1].end != end {
		if !m.only.has(end) {
			return nil
		} else if m.isClosed(end) {
			m.mark(span{end, end}, false)
			return nil
		}
		w := &window{output: o, end: end}
		if !m.kind.Monotonic() {
			w.gauge = new(gauge)
		}
		o.windows, at = slices.Insert(o.windows, at, w), at+1
	}
	w := o.windows[at-1]
	if w.age, w.isBusy = 0, true; !w.isChanged {
		w.isChanged, m.changed = true, append(m.changed, w)
	}
	return w
}
