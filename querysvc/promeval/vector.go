package promeval

import (
	"context"

	"github.com/prometheus/prometheus/model/labels"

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
