package search

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

const timeShift = "timeShift"

var functionNames = slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(eval.Transforms)), timeShift)))

// refinements reads what applies to the results of a query or a formula.
func (p *parser) refinements(n node, q *Query) {
	for _, call := range n.field("functions").oneOrMore(maxKeys) {
		p.call(call.object("name", "args"), q)
	}
	for _, condition := range n.field("having").oneOrMore(maxKeys) {
		c := Condition{Operator: condition.object("operator", "value").field("operator").operator(eval.Comparisons)}
		for _, operand := range p.operands(c.Operator, condition.field("value")) {
			c.Operands = append(c.Operands, operand.number())
		}
		slices.Sort(c.Operands)
		q.Having = append(q.Having, c)
	}
	for _, by := range n.field("sortBy").oneOrMore(maxKeys) {
		if len(by.keys()) == 0 {
			continue
		}
		// A repeat can break no tie, and would pass over all points again.
		next := order(by.object("key", "function", "order"))
		if !slices.ContainsFunc(q.SortBy, func(o Order) bool { return o.Key == next.Key && o.Function == next.Function }) {
			q.SortBy = append(q.SortBy, next)
		}
	}
	if q.Limit = n.field("limit").filled(p.variables).count(maxResults); q.Limit > 0 && q.SortBy == nil {
		q.SortBy = []Order{{Function: eval.Avg, Descending: true}}
	}
	q.ReduceTo, q.Legend = oneOf(n.field("reduceTo"), eval.Reductions, ""), p.legend(n.field("legend"))
	if q.Function == eval.Heatmap && (q.Functions != nil || q.Having != nil || q.ReduceTo != "") {
		n.fail("a heatmap takes no having, no reduceTo, and no function but timeShift")
	}
}

func (p *parser) call(n node, q *Query) {
	call, list := Call{Name: oneOf(n.field("name").required(), functionNames, "")}, n.field("args")
	arguments, transform := list.oneOrMore(1), call.Transform()
	for i := range arguments {
		arguments[i] = arguments[i].filled(p.variables)
	}
	switch call.Argument = transform.Default; {
	case call.Name == "":
		n.field("name").fail("it is missing")
	case call.Name == timeShift && q.Formula != nil:
		n.field("name").fail("timeShift goes on the queries of a formula")
	case call.Name == timeShift && len(arguments) == 0:
		list.fail(`timeShift needs how far back to read, as in ["1d"]`)
	case call.Name == timeShift:
		if q.Shift += arguments[0].duration().Milliseconds(); q.Shift > maxDuration.Milliseconds() {
			list.fail("the shifts add up to more than 10y")
		}
		return
	case len(arguments) == 0 && transform.Argument != "" && transform.Default == 0:
		list.fail("%s needs a %s, as in [0]", call.Name, transform.Argument)
	case len(arguments) == 0:
	case transform.Argument == "":
		list.fail("%s takes none", call.Name)
	default:
		if call.Argument = arguments[0].number(); transform.Argument == "alpha" && !(call.Argument > 0 && call.Argument <= 1) {
			arguments[0].fail("alpha must be above 0 and at most 1")
		}
	}
	q.Functions = append(q.Functions, call)
}

func order(n node) Order {
	o := Order{Key: n.field("key").string(), Function: oneOf(n.field("function"), eval.Reductions, "")}
	direction := oneOf(n.field("order"), []string{"asc", "desc"}, "")
	if o.Key == "" {
		o.Function, direction = cmp.Or(o.Function, eval.Avg), cmp.Or(direction, "desc")
	} else if o.Function != "" {
		n.fail("give a key or a function, not both")
	}
	o.Descending = direction == "desc"
	return o
}

var placeholder = regexp.MustCompile(`(?s)\{\{([^{].*?)\}\}`)

// legend takes a template, or an object whose format is one.
func (p *parser) legend(n node) Legend {
	if _, isObject := n.value.(map[string]any); isObject {
		n = n.object("format").field("format")
	}
	template := n.string()
	if len(template) > maxLegendBytes {
		n.fail("it is over the limit of %d bytes", maxLegendBytes)
	}
	if template == "" || n.failed() {
		return nil
	}
	legend, done := Legend{""}, 0
	for i, at := range placeholder.FindAllStringSubmatchIndex(template, -1) {
		whole := node{template[at[0]:at[1]], n.path, n.fault}
		legend[len(legend)-1] += template[done:at[0]]
		if done = at[1]; i == maxLegendKeys {
			n.fail("it has more than %d placeholders", maxLegendKeys)
			return nil
		}
		if variable := whole.filled(p.variables); variable.path == n.path {
			legend = append(legend, template[at[2]:at[3]], "")
		} else {
			var values []string
			for _, value := range variable.oneOrMore(maxOperandBytes) {
				values = append(values, value.text())
			}
			if legend[len(legend)-1] += strings.Join(values, ", "); legend.Bytes() > maxLegendBytes {
				n.fail("with its variables it is over the limit of %d bytes", maxLegendBytes)
				return nil
			}
		}
	}
	legend[len(legend)-1] += template[done:]
	return legend
}
