package promeval

import (
	"context"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

type operator func(left, right float64) float64

var (
	arithmetic = map[parser.ItemType]operator{
		parser.ADD: func(a, b float64) float64 { return a + b }, parser.SUB: func(a, b float64) float64 { return a - b },
		parser.MUL: func(a, b float64) float64 { return a * b }, parser.DIV: func(a, b float64) float64 { return a / b },
		parser.POW: math.Pow, parser.MOD: math.Mod, parser.ATAN2: math.Atan2,
	}
	comparisons = map[parser.ItemType]func(left, right float64) bool{
		parser.EQLC: func(a, b float64) bool { return a == b }, parser.NEQ: func(a, b float64) bool { return a != b },
		parser.GTR: func(a, b float64) bool { return a > b }, parser.LSS: func(a, b float64) bool { return a < b },
		parser.GTE: func(a, b float64) bool { return a >= b }, parser.LTE: func(a, b float64) bool { return a <= b },
	}
)

// operatorOf returns nil for one that is not on two floats. A filter yields its left value, or its right if that is the only series.
func operatorOf(node *parser.BinaryExpr) (operate operator, isFilter bool) {
	holds := comparisons[node.Op]
	switch {
	case holds == nil:
		return arithmetic[node.Op], false
	case node.ReturnBool:
		return func(left, right float64) float64 {
			if holds(left, right) {
				return 1
			}
			return 0
		}, false
	}
	yieldsRight := node.LHS.Type() == parser.ValueTypeScalar
	return func(left, right float64) float64 {
		switch {
		case !holds(left, right):
			return eval.Absent
		case yieldsRight:
			return right
		}
		return left
	}, true
}

func (e *evaluation) binary(node *parser.BinaryExpr, steps eval.Grid) step {
	operate, isFilter := operatorOf(node)
	if operate == nil && !node.Op.IsSetOperator() {
		return nil
	}
	withScalar := func(operand parser.Expr, function func(float64) float64) step {
		if !isFilter {
			return e.eachValue(e.compile(operand, steps), steps, function)
		}
		return e.compile(operand, steps).then(func(_ context.Context, v vector) (vector, error) { return v.applied(function), nil })
	}
	if right, is := constant(node.RHS); is {
		return withScalar(node.LHS, func(left float64) float64 { return operate(left, right) })
	}
	if left, is := constant(node.LHS); is {
		return withScalar(node.RHS, func(right float64) float64 { return operate(left, right) })
	}
	matching := node.VectorMatching
	if node.LHS.Type() != node.RHS.Type() || matching == nil || matching.FillValues.LHS != nil || matching.FillValues.RHS != nil {
		return nil
	}
	left, right := e.compile(node.LHS, steps), e.compile(node.RHS, steps)
	if right == nil {
		return nil
	}
	return left.then(func(ctx context.Context, l vector) (vector, error) {
		r, err := right(ctx)
		m := &match{evaluation: e, VectorMatching: matching, by: projection(matching.MatchingLabels, !matching.On), steps: steps}
		switch {
		case err != nil:
			return vector{}, err
		case node.Op == parser.LOR:
			return m.or(ctx, l, r)
		case node.Op.IsSetOperator():
			return m.masked(ctx, l, r, node.Op == parser.LAND)
		case matching.Card == parser.CardOneToMany:
			return m.join(ctx, r, l, func(many, one float64) float64 { return operate(one, many) }, isFilter)
		}
		return m.join(ctx, l, r, operate, isFilter)
	})
}

// match pairs the series of two vectors.
type match struct {
	*evaluation
	*parser.VectorMatching
	by    promstore.Projection
	steps eval.Grid
}

// partners returns, for each of a vector's series, the group of the others that it matches, or -1.
func (m *match) partners(v vector, others *promstore.Groups) []int32 {
	groups, groupOf := v.Group(m.by)
	partnerOf := make([]int32, len(groups.Labels))
	for g, set := range groups.Labels {
		partnerOf[g] = others.Find(set)
	}
	for i, g := range groupOf {
		groupOf[i] = partnerOf[g]
	}
	return groupOf
}

// masked keeps a vector's values where a mask has a match, or else where it has none.
func (m *match) masked(ctx context.Context, v, mask vector, whereMatched bool) (vector, error) {
	groups, groupOf := mask.Group(m.by)
	seen, err := m.reduce(ctx, mask, groupOf, len(groups.Labels), m.steps, present)
	partnerOf := m.partners(v, groups)
	return v.mapped(func(_, index int, values []float64) {
		var matched []float64
		if g := partnerOf[index]; g >= 0 {
			matched = seen[g]
		}
		for step := range values {
			if (matched != nil && isPresent(matched[step])) != whereMatched {
				values[step] = eval.Absent
			}
		}
	}), err
}

func (m *match) or(ctx context.Context, left, right vector) (vector, error) {
	first, err := m.collect(ctx, left)
	if err != nil {
		return vector{}, err
	}
	if right, err = m.masked(ctx, right, first.vector(m.steps), false); err != nil {
		return vector{}, err
	}
	rest, err := m.collect(ctx, right)
	if err != nil {
		return vector{}, err
	}
	return m.distinct(ctx, (&table{slices.Concat(first.rows, rest.rows)}).vector(m.steps), m.steps)
}

// join holds one side, of which a group may have one value at a time, and passes the other by it.
func (m *match) join(ctx context.Context, many, one vector, operate operator, isFilter bool) (vector, error) {
	rows, err := m.hold(ctx, one)
	if err != nil {
		return vector{}, err
	}
	groups, groupOf := one.Group(m.by)
	members := make([][]*row, len(groups.Labels))
	for i := range rows {
		members[groupOf[rows[i].index]] = append(members[groupOf[rows[i].index]], &rows[i])
	}
	if slices.ContainsFunc(members, overlap) {
		return vector{}, errDeclined
	}
	// Each of many's series has a result for each of its partners, from starts[i] on.
	partnerOf, starts := m.partners(many, groups), make([]int, many.Len()+1)
	isShared, taken := false, make([]bool, len(members))
	for i, g := range partnerOf {
		if starts[i+1] = starts[i]; g >= 0 && members[g] != nil {
			starts[i+1] += len(members[g])
			isShared, taken[g] = isShared || taken[g] || len(members[g]) > 1, true
		}
	}
	if !m.fits(starts[many.Len()], groupBytes) {
		return vector{}, errDeclined
	}
	all, err := m.joinLabels(ctx, many, one, starts, func(i int) []*row { return members[partnerOf[i]] }, isFilter)
	if err != nil {
		return vector{}, err
	}
	results := eval.NewPerWorker(func() *[]float64 { return new(make([]float64, m.steps.Windows)) })
	joined := vector{all, func(ctx context.Context, visit visitor) error {
		return many.each(ctx, func(worker, index int, values []float64) {
			for place := starts[index]; place < starts[index+1]; place++ {
				partner, result := members[partnerOf[index]][place-starts[index]], *results.Of(worker)
				partner.spread(result)
				for step, value := range values {
					if other := result[step]; isPresent(value) && isPresent(other) {
						result[step] = operate(value, other)
					} else {
						result[step] = eval.Absent
					}
				}
				visit(worker, place, result)
			}
		})
	}}
	if !isShared && m.Card == parser.CardOneToOne {
		return joined, nil
	}
	// Two matches are an error also where a filter drops one of them, or leaves them their different names.
	if isFilter {
		if groups, _ := all.Group(promstore.Everything.Nameless()); len(groups.Labels) < len(all) {
			return vector{}, errDeclined
		}
	}
	return m.distinct(ctx, joined, m.steps)
}

// overlap reports whether any of some rows begins before another has ended.
func overlap(rows []*row) bool {
	slices.SortFunc(rows, func(a, b *row) int { return a.first - b.first })
	for i := 1; i < len(rows); i++ {
		if rows[i].first < rows[i-1].first+len(rows[i-1].values) {
			return true
		}
	}
	return false
}

func (m *match) joinLabels(ctx context.Context, many, one vector, starts []int, partnersOf func(int) []*row, keepsName bool) (list, error) {
	kept := promstore.Everything
	if m.Card == parser.CardOneToOne {
		kept = promstore.Projection{Names: slices.Sorted(slices.Values(m.MatchingLabels)), Without: !m.On}
	}
	if !keepsName {
		kept = kept.Nameless()
	}
	var included *promstore.Groups
	var includedOf []int32
	if len(m.Include) > 0 {
		included, includedOf = one.Group(projection(m.Include, false))
	}
	all := make(list, starts[many.Len()])
	return all, eval.InParts(ctx, many.Len(), perTask, func(_, first, end int) {
		labelsOf, builder := many.Labeller(kept), labels.NewBuilder(labels.EmptyLabels())
		for i := first; i < end; i++ {
			for place := starts[i]; place < starts[i+1]; place++ {
				if all[place] = labelsOf(i); included == nil {
					continue
				}
				builder.Reset(all[place])
				from := included.Labels[includedOf[partnersOf(i)[place-starts[i]].index]]
				for _, name := range m.Include {
					builder.Set(name, from.Get(name))
				}
				all[place] = builder.Labels()
			}
		}
	})
}
