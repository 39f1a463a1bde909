package promeval

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

// contender is a series' value at one step.
type contender struct {
	key   int64
	rank  uint64
	index int
}

func (c contender) compare(other contender) int {
	return cmp.Or(cmp.Compare(c.key, other.key), cmp.Compare(c.rank, other.rank))
}

// contest is the best of a group so far, at each step.
type contest struct {
	sync.Mutex
	// best may grow to twice as many as are wanted before it is cut down.
	best [][]contender
	// least is the worst that was kept at the last cut.
	least []contender
}

func (c *contest) cut(step, k int) {
	slices.SortFunc(c.best[step], func(a, b contender) int { return b.compare(a) })
	if len(c.best[step]) >= k {
		c.best[step], c.least[step] = c.best[step][:k], c.best[step][k-1]
	}
}

// top keeps the k series of each group and step that have the greatest keys.
// At a single step they come group by group, the best first.
func (e *evaluation) top(ctx context.Context, v vector, by promstore.Projection, k int, flip int64, steps eval.Grid) (vector, error) {
	groups, groupOf := v.Group(by)
	// A group also has a list, and its least, at each step.
	contenders := (min(len(groups.Labels)*2*k, v.Len()) + 2*len(groups.Labels)) * steps.Windows
	if !e.fits(contenders, contenderBytes) {
		return vector{}, errDeclined
	}
	defer e.fits(-contenders, contenderBytes)
	contests := make([]contest, len(groups.Labels))
	err := v.each(ctx, func(_, index int, values []float64) {
		c, rank := &contests[groupOf[index]], v.Rank(index)
		c.Lock()
		defer c.Unlock()
		if c.best == nil {
			c.best = make([][]contender, len(values))
			c.least = slices.Repeat([]contender{{key: math.MinInt64}}, len(values))
		}
		for step, value := range values {
			key := eval.Key(value, flip)
			if least := &c.least[step]; key < least.key || key == least.key && rank < least.rank || eval.IsAbsent(value) {
				continue
			}
			if c.best[step] = append(c.best[step], contender{key, rank, index}); len(c.best[step]) == 2*k {
				c.cut(step, k)
			}
		}
	})
	if err != nil {
		return vector{}, err
	}
	order := make([]int, len(contests))
	for g := range order {
		order[g] = g
	}
	slices.SortFunc(order, func(a, b int) int { return labels.Compare(groups.Labels[a], groups.Labels[b]) })
	var winners table
	room, cells := e.store.Turn.Room()/numberBytes, 0
	places, labelsOf := map[int]int{}, v.Labeller(promstore.Everything)
	for _, g := range order {
		c := &contests[g]
		for step := range c.best {
			c.cut(step, k)
			for _, winner := range c.best[step] {
				place, found := places[winner.index]
				if !found {
					place, places[winner.index] = len(winners.rows), len(winners.rows)
					winners.rows = append(winners.rows, row{labels: labelsOf(winner.index), first: step})
				}
				r := &winners.rows[place]
				if cells += step + 1 - r.first - len(r.values); int64(cells) > room {
					return vector{}, errDeclined // The engine keeps nothing for the steps between a series' wins.
				}
				for r.first+len(r.values) < step {
					r.values = append(r.values, eval.Absent)
				}
				r.values = append(r.values, eval.FromKey(winner.key, flip))
			}
		}
	}
	return winners.vector(steps), e.store.Turn.Memory(int64(cells) * numberBytes)
}

// sorted orders the series of a single step by their keys, the greatest first.
func (e *evaluation) sorted(call *parser.Call, flip int64, steps eval.Grid) step {
	if steps.Windows > 1 {
		return nil // The engine warns that it does nothing.
	}
	return e.compile(call.Args[0], steps).then(func(ctx context.Context, v vector) (vector, error) {
		all, err := e.collect(ctx, v)
		if err != nil {
			return vector{}, err
		}
		slices.SortFunc(all.rows, func(a, b row) int {
			if order := cmp.Compare(eval.Key(b.values[0], flip), eval.Key(a.values[0], flip)); order != 0 {
				return order
			}
			return labels.Compare(a.labels, b.labels)
		})
		return all.vector(steps), nil
	})
}
