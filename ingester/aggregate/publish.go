package aggregate

import (
	"context"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// maxEntryBytes is about that of a large request.
const maxEntryBytes = 4 << 20

// publish writes the changed windows that end by some time. Its caller has the metrics' turns.
func (s *Service) publish(ctx context.Context, p *project, metrics []*metric, through schema.UnixMilli) error {
	if err := s.resolve(ctx, p, metrics, through); err != nil {
		return err
	}
	w := writer{owner: entry.Owner{Project: p.name, Generation: s.Deletes.Generation(p.name)}, sides: map[schema.Side]*sideWriter{}}
	written, err := s.writeDue(&w, p, metrics, through)
	for _, part := range w.finish() {
		if s.points.Add(float64(part.Header.Points)); err == nil {
			err = s.Ingester.WriteAggregates(part)
		}
	}
	if err != nil {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		for m, windows := range written {
			for _, w := range windows {
				m.mark(span{w.end, w.end}, false)
			}
		}
	}
	return err
}

func (s *Service) writeDue(w *writer, p *project, metrics []*metric, through schema.UnixMilli) (written map[*metric][]*window, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	// A window that has gained a head meanwhile stays changed, and is written again.
	isDue := func(w *window) bool { return w.end <= through }
	for _, m := range metrics {
		if !slices.ContainsFunc(m.changed, isDue) {
			continue
		}
		if written == nil {
			if w.revision, err = s.progress.nextRevision(); err != nil {
				return nil, err
			}
			written = map[*metric][]*window{}
		}
		m.changed = slices.DeleteFunc(m.changed, func(w *window) bool {
			if isDue(w) {
				written[m], w.isChanged = append(written[m], w), w.waiting > 0
			}
			return !w.isChanged
		})
		w.write(m, written[m])
		m.sweepWindows(now(), 0)
	}
	return written, nil
}

// writer makes the entries of one revision.
type writer struct {
	owner    entry.Owner
	revision schema.UnixNano
	sides    map[schema.Side]*sideWriter
	parts    []entry.Part
	record   entry.Record
}

type sideWriter struct {
	entry.Builder
	sets    map[schema.SetID]uint32
	metrics map[*metric]uint32
}

func (w *writer) write(m *metric, windows []*window) {
	if !m.kind.Monotonic() {
		w.writeGauges(m, windows)
		return
	}
	for _, one := range windows {
		w.addAccrual(schema.Sums, m, one, &one.sum)
	}
}

// writeGauges adds to a copy of each window what its chains have yet to give it.
func (w *writer) writeGauges(m *metric, windows []*window) {
	type whole struct {
		means eval.Accrual
		gauge
	}
	all := make(map[*window]*whole, len(windows))
	for _, one := range windows {
		all[one], one.isShown = &whole{one.sum, *one.gauge}, true
	}
	for _, c := range m.chains {
		if c.open != nil && c.open.isShown {
			g := all[c.open]
			c.giveTo(&g.means, &g.gauge)
		}
	}
	for _, one := range windows {
		g := all[one]
		one.isShown = false
		w.addAccrual(schema.Sums, m, one, &g.means)
		w.addAccrual(schema.Lasts, m, one, &g.lasts)
		w.record.Flags, w.record.Value = 0, g.count
		w.add(schema.Counts, m, one)
		g.least.Show(&w.record.Point)
		w.add(schema.Mins, m, one)
		g.greatest.Show(&w.record.Point)
		w.add(schema.Maxes, m, one)
	}
}

func (w *writer) addAccrual(side schema.Side, m *metric, of *window, a *eval.Accrual) {
	a.Each(m.kind, &w.record.Point, &w.record.Distribution, func() { w.add(side, m, of) })
}

// add takes the value and the flags from the record.
func (w *writer) add(side schema.Side, m *metric, of *window) {
	s := w.sides[side]
	if s == nil {
		s = &sideWriter{sets: map[schema.SetID]uint32{}, metrics: map[*metric]uint32{}}
		s.Reset(w.owner.Project.At(side), w.owner.Generation)
		w.sides[side] = s
	}
	number, known := s.metrics[m]
	if !known {
		number = s.AddIdentifiedMetric(m.id, m.descriptor)
		s.metrics[m] = number
	}
	r := &w.record
	r.Metric, r.Resource, r.Attributes = number, s.set(of.output.resource), s.set(of.output.own)
	r.Time, r.Start, r.Flags = of.end.Nano(), w.revision, r.Flags|schema.Revisable
	if s.Add(r); s.Size() > maxEntryBytes {
		w.end(side)
	}
}

func (s *sideWriter) set(set *entry.NamedSet) uint32 {
	number, known := s.sets[set.ID]
	if !known {
		number = s.AddSet(set.ID, set.Set)
		s.sets[set.ID] = number
	}
	return number
}

func (w *writer) end(side schema.Side) {
	var part entry.Part
	part.Encoded, part.Header = w.sides[side].Finish(nil)
	w.parts = append(w.parts, part)
	delete(w.sides, side)
}

func (w *writer) finish() []entry.Part {
	for side := range w.sides {
		w.end(side)
	}
	return w.parts
}
