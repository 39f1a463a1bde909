package promeval

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

// visitor gets a series' value at each step. It may overwrite them, and may not keep them.
type visitor func(worker, index int, values []float64)

// vector is series with distinct labels, whose values are computed as they are
// visited. So a chain of functions holds one series a worker at a time.
type vector struct {
	labelled
	// each may pass over a series that has no value. It is called once.
	each func(ctx context.Context, visit visitor) error
}

// labelled is the labels of some series.
type labelled interface {
	Len() int
	// Labeller's function is for one goroutine.
	Labeller(only promstore.Projection) func(i int) labels.Labels
	Group(by promstore.Projection) (*promstore.Groups, []int32)
	// Rank settles ties.
	Rank(i int) uint64
}

// list is labels that were computed.
type list []labels.Labels

func (l list) Len() int          { return len(l) }
func (l list) Rank(i int) uint64 { return l[i].Hash() }

func (l list) Labeller(only promstore.Projection) func(int) labels.Labels {
	if only.Without && len(only.Names) == 0 {
		return func(i int) labels.Labels { return l[i] }
	}
	var builder labels.ScratchBuilder
	return func(i int) labels.Labels {
		builder.Reset()
		l[i].Range(func(label labels.Label) {
			if only.Keeps(label.Name) {
				builder.Add(label.Name, label.Value)
			}
		})
		return builder.Labels()
	}
}

func (l list) Group(by promstore.Projection) (*promstore.Groups, []int32) {
	groups, groupOf, project := &promstore.Groups{}, make([]int32, len(l)), l.Labeller(by)
	known := map[string]int32{}
	var key []byte
	for i, set := range l {
		key = by.Key(key, set)
		g, found := known[string(key)]
		if !found {
			g = groups.Add(project(i))
			known[string(key)] = g
		}
		groupOf[i] = g
	}
	return groups, groupOf
}

// nameless is labels without their metric's name.
type nameless struct{ labelled }

func (n nameless) Labeller(only promstore.Projection) func(int) labels.Labels {
	return n.labelled.Labeller(only.Nameless())
}

func (n nameless) Group(by promstore.Projection) (*promstore.Groups, []int32) {
	return n.labelled.Group(by.Nameless())
}

// mapped changes each series' values in place.
func (v vector) mapped(change func(worker, index int, values []float64)) vector {
	return vector{v.labelled, func(ctx context.Context, visit visitor) error {
		return v.each(ctx, func(worker, index int, values []float64) {
			change(worker, index, values)
			visit(worker, index, values)
		})
	}}
}

func (e *evaluation) dropName(ctx context.Context, v vector, steps eval.Grid) (vector, error) {
	switch of := v.labelled.(type) {
	case nameless:
		return v, nil
	case *promstore.Selection:
		if !of.MayClash {
			return vector{nameless{of}, v.each}, nil
		}
	}
	return e.distinct(ctx, vector{nameless{v.labelled}, v.each}, steps)
}

// distinct merges series that have the same labels. If two have a value at one step, that is the engine's error.
func (e *evaluation) distinct(ctx context.Context, v vector, steps eval.Grid) (vector, error) {
	groups, groupOf := v.Group(promstore.Everything)
	if len(groups.Labels) == v.Len() {
		return vector{list(groups.Labels), v.each}, nil
	}
	merged, err := e.reduce(ctx, v, groupOf, len(groups.Labels), steps, only)
	return merged.vector(groups.Labels), err
}

// row is a series' values from its first to its last.
type row struct {
	labels labels.Labels
	index  int
	first  int
	values []float64
}

func (r *row) at(step int) float64 {
	if step -= r.first; step < 0 || step >= len(r.values) {
		return eval.Absent
	}
	return r.values[step]
}

// spread writes the value of every step.
func (r *row) spread(values []float64) {
	fill(values[:r.first], eval.Absent)
	fill(values[r.first+copy(values[r.first:], r.values):], eval.Absent)
}

func fill(values []float64, with float64) {
	for i := range values {
		values[i] = with
	}
}

// table is the series of a vector that have any value.
type table struct{ rows []row }

// hold computes a vector's rows in the order of their indexes, without their labels.
func (e *evaluation) hold(ctx context.Context, v vector) ([]row, error) {
	type collector struct {
		rows []row
		slab []float64
	}
	collectors := eval.NewPerWorker(func() *collector { return &collector{} })
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := v.each(ctx, func(worker, index int, values []float64) {
		first, end := 0, len(values)
		for first < end && eval.IsAbsent(values[first]) {
			first++
		}
		for first < end && eval.IsAbsent(values[end-1]) {
			end--
		}
		if first == end {
			return
		}
		c := collectors.Of(worker)
		if size := end - first; cap(c.slab)-len(c.slab) < size {
			const mostSlab = 32 << 10
			room := max(size, min(size*max(len(c.rows), 8), mostSlab))
			if !e.fits(room, numberBytes) {
				if err := e.takeOrDecline(room, values[first:end]); err != nil {
					stop(err)
					return
				}
			}
			c.slab = make([]float64, 0, room)
		}
		c.slab = append(c.slab, values[first:end]...)
		c.rows = append(c.rows, row{index: index, first: first, values: c.slab[len(c.slab)-(end-first):]})
	})
	if err != nil || ctx.Err() != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	var rows []row
	collectors.Each(func(c *collector) { rows = append(rows, c.rows...) })
	slices.SortFunc(rows, func(a, b row) int { return a.index - b.index })
	return rows, nil
}

// takeOrDecline is for a row that did not fit. If that is mostly gaps, which the engine does not hold, the engine may have room.
func (e *evaluation) takeOrDecline(numbers int, values []float64) error {
	if 2*len(slices.DeleteFunc(slices.Clone(values), eval.IsAbsent)) < len(values) {
		return errDeclined
	}
	return e.store.Turn.Memory(int64(numbers) * numberBytes)
}

// perTask is how many series are worth a worker's turn where each costs little.
const perTask = 256

func (e *evaluation) collect(ctx context.Context, v vector) (*table, error) {
	rows, err := e.hold(ctx, v)
	if err != nil {
		return nil, err
	}
	return &table{rows}, eval.ParallelParts(ctx, len(rows), perTask, eval.Workers, func(_ context.Context, _, first, end int) error {
		labelsOf, bytes := v.Labeller(promstore.Everything), int64(0)
		for i := first; i < end; i++ {
			rows[i].labels = labelsOf(rows[i].index)
			bytes += promstore.ShownBytes(rows[i].labels)
		}
		return e.store.Turn.Memory(bytes)
	})
}

// replay returns how to visit held rows again.
func replay(rows []row, steps eval.Grid) func(context.Context, visitor) error {
	return func(ctx context.Context, visit visitor) error {
		return eval.InParts(ctx, len(rows), perTask, func(worker, first, end int) {
			values := make([]float64, steps.Windows)
			for i := first; i < end; i++ {
				rows[i].spread(values)
				visit(worker, rows[i].index, values)
			}
		})
	}
}

// vector has the rows in their present order.
func (t *table) vector(steps eval.Grid) vector {
	all := make(list, len(t.rows))
	for i := range t.rows {
		all[i], t.rows[i].index = t.rows[i].labels, i
	}
	return vector{all, replay(t.rows, steps)}
}

func (t *table) sort() {
	slices.SortFunc(t.rows, func(a, b row) int { return labels.Compare(a.labels, b.labels) })
}

// values counts those that are present.
func (t *table) values() (count int) {
	for _, r := range t.rows {
		for _, v := range r.values {
			if isPresent(v) {
				count++
			}
		}
	}
	return count
}

func (t *table) value(steps eval.Grid, values int, instant bool) parser.Value {
	if instant {
		samples := make(promql.Vector, len(t.rows))
		for i, r := range t.rows {
			samples[i] = promql.Sample{Metric: r.labels, T: int64(steps.First), F: r.values[0]}
		}
		return samples
	}
	matrix, points := make(promql.Matrix, len(t.rows)), make([]promql.FPoint, 0, values)
	for i, r := range t.rows {
		first := len(points)
		for step, v := range r.values {
			if !eval.IsAbsent(v) {
				points = append(points, promql.FPoint{T: int64(steps.Time(r.first + step)), F: v})
			}
		}
		matrix[i] = promql.Series{Metric: r.labels, Floats: points[first:len(points):len(points)]}
	}
	return matrix
}
