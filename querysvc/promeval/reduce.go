package promeval

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

// cell is a group's state at one step. With a count of 0 it is empty.
type cell struct {
	eval.Total64
	count float64
}

// reducer makes one value of a group's values.
type reducer struct {
	add func(cells []cell, values []float64)
	// join adds a cell that is not empty to another that is not, but for their counts.
	join func(into *cell, other cell)
	// finish reports false if only the engine can give the answer.
	finish func(c cell) (float64, bool)
}

func addUp(cells []cell, values []float64) {
	cells = cells[:len(values)]
	for i, v := range values {
		if c := &cells[i]; !eval.IsAbsent(v) {
			c.Total64, c.count = c.Plus(v), c.count+1
		}
	}
}

func joinTotals(into *cell, other cell) { into.Total64 = into.Join(other.Total64) }

func countUp(cells []cell, values []float64) {
	cells = cells[:len(values)]
	for i, v := range values {
		if !eval.IsAbsent(v) {
			cells[i].Sum, cells[i].count = v, cells[i].count+1
		}
	}
}

func keepEither(*cell, cell) {}

// extreme passes over NaN unless there is nothing else.
func extreme(flip int64) reducer {
	key := func(c *cell) int64 { return int64(math.Float64bits(c.Sum)) ^ math.MinInt64 }
	raise := func(c *cell, to int64) { c.Sum = math.Float64frombits(uint64(max(key(c), to) ^ math.MinInt64)) }
	return reducer{
		add: func(cells []cell, values []float64) {
			cells = cells[:len(values)]
			for i, v := range values {
				if !eval.IsAbsent(v) {
					raise(&cells[i], eval.Key(v, flip))
					cells[i].count++
				}
			}
		},
		join:   func(into *cell, other cell) { raise(into, key(&other)) },
		finish: func(c cell) (float64, bool) { return eval.FromKey(key(&c), flip), true },
	}
}

// spread keeps a running mean in Sum, and the squared distances from it in Lost.
func spread(finish func(variance float64) float64) reducer {
	return reducer{
		add: func(cells []cell, values []float64) {
			for i, v := range values {
				if c := &cells[i]; !eval.IsAbsent(v) {
					c.count++
					distance := v - c.Sum
					c.Sum += distance / c.count
					c.Lost += distance * (v - c.Sum)
				}
			}
		},
		join: func(into *cell, other cell) {
			distance, share := other.Sum-into.Sum, other.count/(into.count+other.count)
			into.Sum, into.Lost = into.Sum+distance*share, into.Lost+other.Lost+distance*distance*into.count*share
		},
		finish: func(c cell) (float64, bool) { return finish(c.Lost / c.count), true },
	}
}

var (
	sum = reducer{addUp, joinTotals, func(c cell) (float64, bool) { return c.Float(), true }}
	// The engine's means survive a sum that overflows, and ours do not.
	mean    = reducer{addUp, joinTotals, func(c cell) (float64, bool) { return c.Float() / c.count, c.Sum-c.Sum == 0 }}
	count   = reducer{countUp, keepEither, func(c cell) (float64, bool) { return c.count, true }}
	present = reducer{countUp, keepEither, func(cell) (float64, bool) { return 1, true }}
	// only is for groups that may have one value at a time.
	only = reducer{countUp, keepEither, func(c cell) (float64, bool) { return c.Sum, c.count == 1 }}
)

// reduced has each group's value at each step, or nil for one that has none.
type reduced [][]float64

func (r reduced) vector(of []labels.Labels) vector {
	return vector{list(of), func(ctx context.Context, visit visitor) error {
		return eval.InParts(ctx, len(r), 4*perTask, func(worker, first, end int) {
			for g := first; g < end; g++ {
				if r[g] != nil {
					visit(worker, g, r[g])
				}
			}
		})
	}}
}

// maxCopiedCells is how many the workers may have between them if each has its
// own, which spares them from waiting for one another. Past it, groups are many and they seldom meet.
const maxCopiedCells = 256 << 10

// spareCells saves a query of many groups most of its garbage. A few cells are not worth keeping.
var spareCells sync.Pool

const leastReused = 16

func newCells(steps int) []cell {
	if steps >= leastReused {
		if spare, found := spareCells.Get().(*[]cell); found && cap(*spare) >= steps {
			clear((*spare)[:steps])
			return (*spare)[:steps]
		}
	}
	return make([]cell, steps)
}

// reduce folds each series into its group. Its memory follows the groups.
func (e *evaluation) reduce(ctx context.Context, v vector, groupOf []int32, groups int, steps eval.Grid, by reducer) (reduced, error) {
	if !e.fits(groups, groupBytes+steps.Windows*cellBytes) {
		return nil, errDeclined // Few of the groups may have a value at any one step.
	}
	defer e.fits(-groups*steps.Windows, cellBytes-numberBytes)
	newCopy := func() *[][]cell { return new(make([][]cell, groups)) }
	copies := eval.NewPerWorker(newCopy)
	var locks []sync.Mutex
	if groups*steps.Windows*eval.Workers > maxCopiedCells {
		locks = make([]sync.Mutex, groups)
		copies.Of(0)
	}
	err := v.each(ctx, func(worker, index int, values []float64) {
		g := groupOf[index]
		if locks != nil {
			worker = 0
			locks[g].Lock()
			defer locks[g].Unlock()
		}
		cells := &(*copies.Of(worker))[g]
		if *cells == nil {
			*cells = newCells(steps.Windows)
		}
		by.add(*cells, values)
	})
	if err != nil {
		return nil, err
	}
	result := make(reduced, groups)
	var declined atomic.Bool
	err = eval.InParts(ctx, groups, 4*perTask, func(_, first, end int) {
		for g := first; g < end; g++ {
			var cells []cell
			copies.Each(func(all *[][]cell) { cells, (*all)[g] = by.joinAll(cells, (*all)[g]), nil })
			var ours bool
			if result[g], ours = by.finishAll(cells); !ours {
				declined.Store(true)
			}
			if len(cells) >= leastReused {
				spareCells.Put(&cells)
			}
		}
	})
	if declined.Load() {
		return nil, errDeclined
	}
	return result, err
}

func (r reducer) joinAll(into, others []cell) []cell {
	if into == nil {
		return others
	}
	for i, other := range others {
		if into[i].count == 0 {
			into[i] = other
		} else if other.count != 0 {
			r.join(&into[i], other)
			into[i].count += other.count
		}
	}
	return into
}

func (r reducer) finishAll(cells []cell) (values []float64, ours bool) {
	if cells == nil {
		return nil, true
	}
	values = make([]float64, len(cells))
	for i, c := range cells {
		if values[i] = eval.Absent; c.count != 0 {
			if values[i], ours = r.finish(c); !ours {
				return nil, false
			}
		}
	}
	return values, true
}
