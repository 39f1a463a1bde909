package promeval

import (
	"context"
	"math"
	"regexp"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

var ofOneValue = map[string]func(float64) float64{
	"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "exp": math.Exp, "sqrt": math.Sqrt,
	"ln": math.Log, "log2": math.Log2, "log10": math.Log10,
}

func (e *evaluation) call(node *parser.Call, steps eval.Grid) step {
	name := node.Func.Name
	if function, is := eval.RangeFunctions[name]; is {
		return e.rangeCall(node, function, steps)
	}
	if function := ofOneValue[name]; function != nil {
		return e.eachValue(e.compile(node.Args[0], steps), steps, function)
	}
	switch name {
	case "histogram_quantile":
		return e.histogramQuantile(node, steps)
	case "histogram_count", "histogram_sum":
		return e.histogramField(node, steps)
	case "sort", "sort_desc":
		return e.sorted(node, flipOf(name == "sort_desc"), steps)
	case "label_replace":
		return e.labelReplace(node, steps)
	case "absent":
		return e.absent(e.compile(node.Args[0], steps), node.Args[0], steps)
	case "absent_over_time":
		// Of the functions that tell where there are samples, this one makes no series clash.
		return e.absent(e.rangeCall(node, eval.LatestValue, steps), node.Args[0], steps)
	case "vector":
		if value, is := constant(node.Args[0]); is {
			return func(context.Context) (vector, error) {
				if !e.fits(steps.Windows, numberBytes) {
					return vector{}, errDeclined
				}
				return reduced{slices.Repeat([]float64{value}, steps.Windows)}.vector(list{labels.EmptyLabels()}), nil
			}
		}
	case "round", "clamp", "clamp_min", "clamp_max":
		if limits, are := constants(node.Args[1:]); are {
			return e.eachValue(e.compile(node.Args[0], steps), steps, withParameters(name, limits))
		}
	}
	return nil
}

func withParameters(name string, parameters []float64) func(float64) float64 {
	if name == "round" {
		perUnit := 1 / append(parameters, 1)[0]
		return func(v float64) float64 { return math.Floor(v*perUnit+0.5) / perUnit }
	}
	least, most := parameters[0], parameters[len(parameters)-1]
	switch name {
	case "clamp_min":
		most = math.Inf(1)
	case "clamp_max":
		least = math.Inf(-1)
	}
	if most < least {
		return func(float64) float64 { return eval.Absent }
	}
	return func(v float64) float64 { return math.Max(least, math.Min(most, v)) }
}

// eachValue applies a function, after which the series are no longer their metric.
func (e *evaluation) eachValue(operand step, steps eval.Grid, function func(float64) float64) step {
	return operand.then(func(ctx context.Context, v vector) (vector, error) {
		return e.dropName(ctx, v.applied(function), steps)
	})
}

func (v vector) applied(function func(float64) float64) vector {
	return v.mapped(func(_, _ int, values []float64) {
		for i, value := range values {
			if isPresent(value) {
				values[i] = function(value)
			}
		}
	})
}

func (e *evaluation) absent(operand step, argument parser.Expr, steps eval.Grid) step {
	return operand.then(func(ctx context.Context, v vector) (vector, error) {
		seen, err := e.reduce(ctx, v, make([]int32, v.Len()), 1, steps, present)
		if err != nil {
			return vector{}, err
		}
		values := slices.Repeat([]float64{1}, steps.Windows)
		for step, value := range seen[0] {
			if isPresent(value) {
				values[step] = eval.Absent
			}
		}
		return reduced{values}.vector(list{impliedLabels(argument)}), nil
	})
}

// impliedLabels returns those that a selector's last word on is its first equality.
func impliedLabels(argument parser.Expr) labels.Labels {
	if window, is := argument.(*parser.MatrixSelector); is {
		argument = window.VectorSelector
	}
	implied := labels.NewBuilder(labels.EmptyLabels())
	if selector, is := argument.(*parser.VectorSelector); is {
		equalities := map[string]int{}
		for _, m := range selector.LabelMatchers {
			if implied.Del(m.Name); m.Type == labels.MatchEqual && !index.IsOfName(m.Name) {
				if equalities[m.Name]++; equalities[m.Name] == 1 {
					implied.Set(m.Name, m.Value)
				}
			}
		}
	}
	return implied.Labels()
}

func (e *evaluation) labelReplace(call *parser.Call, steps eval.Grid) step {
	var texts [4]string
	for i, argument := range call.Args[1:] {
		literal, is := argument.(*parser.StringLiteral)
		if !is {
			return nil
		}
		texts[i] = literal.Val
	}
	target, template, source := texts[0], texts[1], texts[2]
	pattern, err := regexp.Compile("^(?s:" + texts[3] + ")$")
	if err != nil || !model.UTF8Validation.IsValidLabelName(target) {
		return nil
	}
	return e.compile(call.Args[0], steps).then(func(ctx context.Context, v vector) (vector, error) {
		// Many series share a value, so each is matched once.
		sources, sourceOf := v.Group(promstore.Projection{Names: []string{source}})
		replacements := make([]*string, len(sources.Labels))
		for i, set := range sources.Labels {
			if match := pattern.FindStringSubmatchIndex(set.Get(source)); match != nil {
				replacements[i] = new(string(pattern.ExpandString(nil, template, set.Get(source), match)))
			}
		}
		all := make(list, v.Len())
		err := eval.InParts(ctx, len(all), perTask, func(_, first, end int) {
			labelsOf, builder := v.Labeller(promstore.Everything), labels.NewBuilder(labels.EmptyLabels())
			for i := first; i < end; i++ {
				if all[i] = labelsOf(i); replacements[sourceOf[i]] != nil {
					builder.Reset(all[i])
					all[i] = builder.Set(target, *replacements[sourceOf[i]]).Labels()
				}
			}
		})
		if err != nil {
			return vector{}, err
		}
		return e.distinct(ctx, vector{all, v.each}, steps)
	})
}
