package promeval_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/promeval"
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// vocabulary is what queries may ask of some data, whose series have the labels a, b and i.
type vocabulary struct {
	// floats are names or selectors' matchers of names, and buckets and natives are names.
	floats, buckets, natives []string
	matchers, labels         []string
}

// unique is a metric in which no two series ever have the same value, so that topk has no ties.
const unique = "unique"

// grammar writes random queries. An exact expression has the same bits in
// whatever order it is computed. Only such go into an operation that would turn
// rounding into a different answer, as a comparison does.
type grammar struct {
	dice
	vocabulary
}

func (g grammar) query() promeval.Query {
	q := promeval.Query{Text: g.text(), Lookback: pick(g.dice, 0, 0, 0, 20*time.Second, 11*time.Minute)}
	q.Start = origin.Add(time.Duration(g.Int64N(int64(length))).Truncate(pick(g.dice, time.Millisecond, 15*time.Second, 15*time.Second, 10*time.Minute)))
	if q.End = q.Start; g.oneIn(2) {
		q.Step = pick(g.dice, 7*time.Second, 15*time.Second, 37500*time.Millisecond, time.Minute, 10*time.Minute)
		q.Start = q.Start.Add(-q.Step * time.Duration(pick(g.dice, 0, 1, 8, 30)))
		q.End = q.End.Add(q.Step * time.Duration(pick(g.dice, 0, 3, 20)) / 2)
	}
	return q
}

func (g grammar) text() string {
	switch g.IntN(30) {
	case 0:
		return g.window(pick(g.dice, g.floats...))
	case 1:
		return "scalar(" + g.rounded(2) + ")"
	case 2:
		return fmt.Sprintf("%s(%s)", pick(g.dice, "sort", "sort_desc"), g.selector(unique))
	case 3, 4, 5, 6, 7, 8, 9, 10, 11, 12:
		return g.exact(g.IntN(4))
	}
	return g.rounded(1 + g.IntN(3))
}

func (g grammar) plainSelector(name string) string {
	if name[0] != '_' {
		name = fmt.Sprintf("%q", name)
	}
	for range pick(g.dice, 0, 0, 1, 1, 2) {
		name += "," + pick(g.dice, g.matchers...)
	}
	return "{" + name + "}"
}

func (g grammar) modifier() string {
	if g.oneIn(25) {
		return pick(g.dice, " @ start()", " @ end() offset 1m", fmt.Sprint(" @ ", origin.Add(length/2).Unix()))
	}
	return pick(g.dice, "", "", "", "", "", " offset 7m", " offset -45s")
}

func (g grammar) selector(name string) string { return g.plainSelector(name) + g.modifier() }

func (g grammar) window(name string) string {
	return g.plainSelector(name) + pick(g.dice, "[15s]", "[1m]", "[2m]", "[5m]", "[5m]", "[1h]") + g.modifier()
}

// exactWindow may be a subquery.
func (g grammar) exactWindow(depth int) string {
	if depth > 0 && g.oneIn(3) {
		return g.subquery(g.exact(depth - 1))
	}
	return g.window(pick(g.dice, g.floats...))
}

func (g grammar) subquery(of string) string {
	return "(" + of + ")" + pick(g.dice, "[5m:]", "[2m:15s]", "[10m:100s]", "[20s:1m]") + g.modifier()
}

func (g grammar) names() string {
	return pick(g.dice, "", "a", "a", "b", "a, b", "i", "b, none, i", "__name__, a", pick(g.dice, g.labels...), pick(g.dice, g.labels...))
}

func (g grammar) grouping() string {
	return pick(g.dice, "", " by ("+g.names()+")", " by ("+g.names()+")", " without ("+g.names()+")")
}

func (g grammar) number() string {
	return pick(g.dice, "0", "1", "2", "-3", "7.5", "40", "(2 * 50)", "-(1)", pick(g.dice, "NaN", "Inf", "(time() % 7)", "scalar(vector(4))"))
}

func (g grammar) level() string {
	return pick(g.dice, "0", "0.1371", "0.4973", "0.9137", "0.9137", "1", pick(g.dice, "-1", "2", "NaN", "scalar(vector(0.3137))"))
}

func (g grammar) comparison() string {
	return pick(g.dice, "==", "!=", ">", "<", ">=", "<=") + pick(g.dice, "", "", " bool")
}

// pair joins two vectors, mostly so that their series match.
func (g grammar) pair(left, operator, right string) string {
	switch on := pick(g.dice, "a", "a, b", "i", ""); g.IntN(7) {
	case 0:
		return fmt.Sprintf("(max by (%s)(%s) %s min by (%[1]s)(%[4]s))", on, left, operator, right)
	case 1:
		return fmt.Sprintf("(%s %s on (%s) group_left () max by (%[3]s)(%s))", left, operator, on, right)
	case 2:
		return fmt.Sprintf("(min by (a, i)(%s) %s on (i) group_right (a) %s)", left, operator, right)
	case 3:
		return fmt.Sprintf("(%s %s %s (%s)%s %s)", left, operator, pick(g.dice, "on", "ignoring"), g.names(),
			pick(g.dice, "", "", " group_left ()", " group_right (pod)", " group_left (none, pod)"), right)
	case 4:
		return fmt.Sprintf("(%s %s on (i) %s)", left, operator, right)
	}
	return fmt.Sprintf("(%s %s %s)", left, operator, right)
}

// passing keeps the values of its operands, or picks among them.
func (g grammar) passing(operand func() string) string {
	switch g.IntN(8) {
	case 0, 1:
		return fmt.Sprintf("%s%s(%s)", pick(g.dice, "min", "max", "count", "group"), g.grouping(), operand())
	case 2, 3:
		matching := pick(g.dice, "", " on ("+g.names()+")", " ignoring ("+g.names()+")")
		return fmt.Sprintf("(%s %s%s %s)", operand(), pick(g.dice, "and", "or", "unless"), matching, operand())
	case 4:
		return fmt.Sprintf(pick(g.dice, `label_replace(%s, "c", "x$1", "i", "(.)1?")`, `label_replace(%s, "a", "", "b", "1")`,
			`label_replace(%s, "i", "$1", "i", "(.).*")`, `label_replace(%s, "__name__", "n$1", "a", "(.*)")`, `label_join(%s, "c", "-", "a", "b")`), operand())
	case 5:
		return fmt.Sprintf(pick(g.dice, "abs(%s)", "(-%s)", "(+%s)", "clamp(%s, 3, 90)", "clamp(%s, 9, 3)", "clamp_min(%s, 5)", "clamp_max(%s, 2 * 9)",
			"absent(%s)", "(%s or vector(0))"), operand())
	case 6:
		// Ties may go to either series, but leave the same values.
		return fmt.Sprintf("%s%s(%s%[2]s(%[4]s, %s))", pick(g.dice, "min", "max", "count"), g.grouping(), pick(g.dice, "topk", "bottomk"),
			pick(g.dice, "0", "1", "2", "3.5", "100"), operand())
	}
	return fmt.Sprintf("%s_over_time(%s)", pick(g.dice, "min", "max", "last", "count", "present", "absent"), g.subquery(operand()))
}

func (g grammar) exact(depth int) string {
	operand := func() string { return g.exact(depth - 1) }
	switch choice := g.IntN(12); {
	case depth <= 0 && choice < 8:
		return g.selector(pick(g.dice, g.floats...))
	case depth <= 0, choice < 1:
		return fmt.Sprintf("%s(%s)", pick(g.dice, "min_over_time", "max_over_time", "last_over_time", "count_over_time", "present_over_time",
			"changes", "resets", "idelta", "absent_over_time"), g.exactWindow(depth))
	case choice < 2:
		return fmt.Sprintf("%s%s(%d, %s)", pick(g.dice, "topk", "bottomk"), g.grouping(), 1+g.IntN(4), g.selector(unique))
	case choice < 3:
		return fmt.Sprintf(pick(g.dice, "ceil(%s)", "floor(%s)", "round(%s)", "round(%s, 0.3)", "sqrt(%s)", "ln(%s)", "log2(%s)", "log10(%s)",
			"exp(%s %% 3)", "sgn(%s)", "(timestamp(%s) %% 1000)", `count_values("v", ceil(abs(%s)))`), operand())
	case choice < 5:
		operator := pick(g.dice, "+", "-", "*", "/", "%", "atan2", g.comparison(), g.comparison(), g.comparison())
		return pick(g.dice, "("+operand()+" "+operator+" "+g.number()+")", "("+g.number()+" "+operator+" "+operand()+")", "("+operand()+" ^ 2)")
	case choice < 7:
		return g.pair(operand(), pick(g.dice, "+", "-", "*", "/", "%", g.comparison(), g.comparison(), g.comparison()), operand())
	}
	return g.passing(operand)
}

func (g grammar) rounded(depth int) string {
	operand := func() string { return g.rounded(depth - 1) }
	switch choice := g.IntN(16); {
	case choice < 1:
		return fmt.Sprintf("histogram_quantile(%s, %s)", g.level(), g.histogram(pick(g.dice, g.buckets...)))
	case choice < 2:
		return fmt.Sprintf(pick(g.dice, "histogram_quantile(0.9137, %s)", "histogram_sum(%s)", "histogram_count(%s)", "%s"), g.histogram(pick(g.dice, g.natives...)))
	case choice < 3:
		return fmt.Sprintf("%s%s(%s)", pick(g.dice, "stddev", "stdvar"), g.grouping(), g.exact(depth-1))
	case depth <= 0, choice < 6:
		return g.overTime(depth)
	case choice < 10:
		return fmt.Sprintf("%s%s(%s)", pick(g.dice, "sum", "sum", "avg"), g.grouping(), pick(g.dice, operand(), operand(), g.exact(depth-1)))
	case choice < 11:
		return fmt.Sprintf("quantile%s(%s, %s)", g.grouping(), g.level(), pick(g.dice, operand(), g.exact(depth-1)))
	case choice < 12:
		return g.pair(operand(), pick(g.dice, "+", "-"), operand())
	case choice < 13:
		return fmt.Sprintf("%s_over_time(%s)", pick(g.dice, "sum", "avg"), g.subquery(operand()))
	}
	return g.passing(operand)
}

func (g grammar) overTime(depth int) string {
	return fmt.Sprintf(pick(g.dice, "rate(%s)", "rate(%s)", "rate(%s)", "increase(%s)", "increase(%s)", "delta(%s)", "irate(%s)", "deriv(%s)",
		"predict_linear(%s, 60)", "sum_over_time(%s)", "avg_over_time(%s)", "stddev_over_time(%s)", "stdvar_over_time(%s)",
		"quantile_over_time("+g.level()+", %s)"), g.exactWindow(depth))
}

func (g grammar) histogram(name string) string {
	of := pick(g.dice, g.selector(name), "rate("+g.window(name)+")", "increase("+g.window(name)+")")
	return fmt.Sprintf(pick(g.dice, "%s", "sum by (le)(%s)", "sum by (le, a)(%s)", "sum without (i)(%s)"), of)
}
