package execute

import (
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// recipe is how a query is computed from aggregates. The zero one cannot be.
type recipe struct {
	side schema.Side
	// weighs takes how many series each value stands for from the counts.
	weighs bool
	// adds says that a window's points may be in any number of series.
	adds bool
}

func recipeOf(m *plan.Metric, across eval.Function) recipe {
	r := m.Reading
	switch picks := r.Function.Fold() == eval.Least || r.Function.Fold() == eval.Greatest; {
	case m.Type.Monotonic():
		if r.Buckets && r.Pooled && across != "" || r.Function.Commutes(across) && (r.Increments || picks && (r.Field == eval.ObservedMin || r.Field == eval.ObservedMax)) {
			return recipe{side: schema.Sums, adds: true}
		}
	case across == eval.Count:
		return recipe{side: schema.Counts, weighs: true}
	case r.Function == eval.Min && across == eval.Min:
		return recipe{side: schema.Mins, adds: true}
	case r.Function == eval.Max && across == eval.Max:
		return recipe{side: schema.Maxes, adds: true}
	case across != eval.Sum && across != eval.Avg:
	case r.Function == eval.Avg:
		return recipe{side: schema.Sums, weighs: across == eval.Avg}
	case r.Function == eval.Last:
		return recipe{side: schema.Lasts, weighs: across == eval.Avg}
	}
	return recipe{}
}

// asking is a query on metrics that have had raw points.
type asking struct {
	aggregation.Question
	recipe
}

// ask returns nil for a query that reads no such metric.
func (r *Runner) ask(q *search.Query) *asking {
	var a *asking
	for _, project := range r.Request.Projects {
		if r.Aggregates.Book(project) == nil {
			continue
		}
		planner := plan.New(project, q, r.Horizons(project))
		for _, m := range r.Aggregates.Metrics(project, planner.MetricNames()) {
			chosen, _ := planner.Choose(appendFound(nil, m.Metric))
			if len(chosen) == 0 {
				continue
			}
			own := recipeOf(chosen[0], q.Across())
			if a == nil {
				a = &asking{recipe: own}
			} else if own.side != a.side || own.weighs != a.weighs {
				a.recipe = recipe{}
			}
			a.TakesRises = a.TakesRises || chosen[0].Reading.Increments && !m.Type.Monotonic()
			a.Metrics, a.adds, a.RawFrom = append(a.Metrics, m), a.adds && own.adds, max(a.RawFrom, r.Horizons(project).Points)
		}
	}
	if a == nil {
		return nil
	}
	for leaf := range q.Filters.Leaves() {
		a.Keys = append(a.Keys, leaf.Key)
	}
	for _, f := range q.Filters {
		if value, isExact := f.Exactly(); isExact && f.Any == nil && f.Key != search.NameKey {
			a.Fix(f.Key, value)
		}
	}
	if q.GroupBy != nil {
		a.Keys = append(a.Keys, q.GroupBy.Keys...)
	}
	a.Keys = slices.DeleteFunc(a.Keys, func(key string) bool { return r.Request.Across && key == gatekeeper.ProjectLabel })
	a.Adds = func(*aggregation.Rule) bool { return a.adds }
	a.Suits = func(rule *aggregation.Rule) bool {
		every := int64(rule.Millis())
		return a.side != schema.Main && q.Exemplars == 0 && int64(q.Grid.First)%every == 0 && q.Grid.Step%every == 0 && q.Grid.Interval%every == 0
	}
	return a
}
