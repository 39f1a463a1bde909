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
