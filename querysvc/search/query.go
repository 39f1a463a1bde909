package search

import (
	"cmp"
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

var (
	resultFields  = []string{"type", "disabled", "functions", "having", "sortBy", "limit", "reduceTo", "legend"}
	queryFields   = append([]string{"filters", "aggregation", "groupBy", "exemplars"}, resultFields...)
	formulaFields = append([]string{"expression", "unit"}, resultFields...)
)

func (p *parser) query(n node) *draft {
	d := &draft{at: n}
	if expression := n.field("expression"); expression.isSet() {
		n.object(formulaFields...)
		if d.Formula, d.Unit = p.formula(expression), n.field("unit").string(); len(d.Unit) > maxNameBytes {
			n.field("unit").fail("it is over the limit of %d bytes", maxNameBytes)
		}
	} else {
		p.selection(n.object(queryFields...), d)
	}
	oneOf(n.field("type"), []string{"metrics"}, "")
	d.Hidden = n.field("disabled").boolean()
	p.refinements(n, &d.Query)
	return d
}

func (p *parser) selection(n node, d *draft) {
	p.leaves = 0
	d.Filters = p.allOf(n.field("filters"), 0)
	aggregation := n.field("aggregation").object("function", "interval", "per")
	d.Function, d.interval = aggregation.field("function").function(eval.OverTime), aggregation.field("interval").duration()
	d.Per = cmp.Or(aggregation.field("per").duration(), d.interval, time.Second)
	d.GroupBy = groupBy(n.field("groupBy").object("attribute", "function"), d.Function)
	if wanted, isBoolean := n.field("exemplars").value.(bool); !isBoolean {
		d.Exemplars = n.field("exemplars").count(maxExemplars)
	} else if wanted {
		d.Exemplars = defaultExemplars
	}
}

func groupBy(n node, overTime eval.Function) *GroupBy {
	by, keys := &GroupBy{Function: n.field("function").function(eval.AcrossSeries)}, n.field("attribute").list(maxKeys)
	if by.Function == "" && len(keys) == 0 {
		return nil
	}
	for _, written := range keys {
		// Results are always apart by metric.
		if key := written.string(); key != NameKey && !slices.Contains(by.Keys, key) {
			by.Keys = append(by.Keys, key)
		}
	}
	if overTime.IsTally() {
		by.Function = cmp.Or(by.Function, overTime)
	}
	if by.Function = cmp.Or(by.Function, eval.Sum); overTime == eval.Heatmap && by.Function != eval.Sum {
		n.field("function").fail("a heatmap takes only sum")
	}
	return by
}

// elements returns those of a list of filters, which may also be one alone.
func elements(n node, depth int) []node {
	all := n.oneOrMore(maxKeys)
	if len(all) == 0 {
		n.fail(`it needs 1 to %d filters, such as {"key":"__name__","operator":"eq","value":"jobs.done"}`, maxKeys)
	} else if depth > maxNesting {
		n.fail("it is nested more than %d deep", maxNesting)
	}
	if n.failed() {
		return nil
	}
	return all
}

func (p *parser) allOf(n node, depth int) (all Filters) {
	for _, element := range elements(n, depth) {
		all = append(all, p.filter(element, depth)...)
	}
	return all
}

func (p *parser) filter(n node, depth int) Filters {
	switch {
	case n.field("and").isSet():
		return p.allOf(n.object("and").field("and"), depth+1)
	case n.field("or").isSet():
		var choices []Filters
		for _, element := range elements(n.object("or").field("or"), depth+1) {
			choices = append(choices, p.filter(element, depth+1))
		}
		if len(choices) == 1 {
			return choices[0]
		}
		return Filters{{Any: choices}}
	}
	n.object("key", "operator", "value", "and", "or")
	leaf := Filter{Key: n.field("key").string(), Place: p.leaves}
	if p.leaves++; leaf.Key == "" {
		n.field("key").fail("it is missing")
	} else if p.leaves > maxKeys {
		n.fail("with it the query has more than %d filters", maxKeys)
	}
	operator := n.field("operator").operator(eval.Operators)
	var operands []string
	for _, operand := range p.operands(operator, n.field("value")) {
		operands = append(operands, operand.text())
	}
	if n.failed() {
		return nil
	}
	var err error
	if leaf.Matcher, err = eval.NewMatcher(operator, operands...); err != nil {
		n.field("value").fail("%.300v", err)
	}
	return Filters{leaf}
}

// operands returns as many as an operator takes, with variables filled in. One that holds a list adds its elements.
func (p *parser) operands(operator eval.Operator, value node) (all []node) {
	add := func(operand node) {
		if all, p.operandBytes = append(all, operand), p.operandBytes+max(len(operand.text()), 1); p.operandBytes > maxOperandBytes {
			value.fail("with it the values of all filters are over the limit of %d bytes", maxOperandBytes)
		}
	}
	switch {
	case operator.TakesNothing():
		if value.isSet() && value.value != "" {
			value.fail("%s takes none", operator)
		}
	case operator.TakesList():
		for _, written := range value.required().oneOrMore(maxOperandBytes) {
			if value.failed() {
				break
			}
			for _, operand := range written.required().filled(p.variables).oneOrMore(maxOperandBytes) {
				add(operand)
			}
		}
	default:
		operand := value.filled(p.variables)
		if _, isList := operand.value.([]any); isList {
			operand.fail("%s takes one value: a list goes with in or nin", operator)
		}
		add(operand)
	}
	return all
}
