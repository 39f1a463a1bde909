package promeval

import (
	"context"

	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/pushdown"
)

// pushed is a selector of raw points, with its function, that ClickHouse computes.
type pushed struct {
	*pushdown.Job
	// remark comes after the job.
	remark func()
}

// pushDown returns nil for what is computed in Go.
func (e *evaluation) pushDown(ctx context.Context, node *parser.VectorSelector, selected *promstore.Selection, f over, grid eval.Grid) (*vector, error) {
	purpose, leaf := promstore.Purpose{Function: pushdown.Selector, Windows: grid}, parser.Expr(node)
	if !f.isSelector {
		purpose.Function, leaf = f.call.Func.Name, f.call
	}
	delete(e.pushed, leaf)
	job, err := selected.PushDown(ctx, e.store.Pushdown, purpose)
	if job == nil || err != nil {
		return nil, err
	}
	p := pushed{job, func() {
		for _, index := range job.Rated() {
			if f.SumsDeltas {
				e.remarkOnGauges(rated{selected.Name(index)}, f.call)
			}
		}
	}}
	if e.pushed == nil {
		e.pushed = map[parser.Expr]pushed{}
	}
	e.pushed[leaf] = p
	return &vector{selected, func(ctx context.Context, visit visitor) error {
		defer p.remark()
		return job.Each(ctx, visit)
	}}, nil
}

// reducePushed has ClickHouse fold the groups too, if the aggregation is right around what it computes.
func (e *evaluation) reducePushed(ctx context.Context, node *parser.AggregateExpr, groupOf []int32, groups int, steps eval.Grid) (_ reduced, done bool, _ error) {
	p, isPushed := e.pushed[promstore.WithoutParentheses(node.Expr)]
	// The series are fewer if dropping their names has merged some, for which the job has already run.
	if !isPushed || len(groupOf) != len(p.Series) || !pushdown.KnowsAggregation(node.Op.String()) ||
		!e.fits(groups, groupBytes+steps.Windows*numberBytes) {
		return nil, false, nil
	}
	defer p.remark()
	result, err := p.Reduce(ctx, node.Op.String(), groupOf, groups)
	return result, true, err
}
