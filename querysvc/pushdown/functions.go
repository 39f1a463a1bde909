package pushdown

import (
	"fmt"
	"math"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

// These are the meanings in internal/eval, written in SQL. ClickHouse's timeSeries…ToGrid functions are not used: they
// keep a running total of a counter's resets, so that one large or infinite value spoils every later window.

// function is one of a window. Its expressions are of the window's lanes, of n, which counts
// its samples, of since, which is the time before its first millisecond, and of span, its length.
type function struct {
	lanes []lane
	// terms name what the value uses more than once. ClickHouse would analyse an alias anew at each use.
	terms          []string
	value, present string
	// doubted is empty, or says when rounding may have made the value differ from Prometheus's.
	doubted string
}

// lane has an element for each of a series' windows. It is made of the series' times and
// values, and of how many samples come before each window (begins) and through it (ends).
type lane struct{ name, source string }

// reduced folds some of an array for each window. A lambda that indexed the array would copy it for each.
func reduced(name, by, array, ranges string) lane {
	return lane{name, fmt.Sprintf("arrayReduceInRanges('%s', arrayMap((b, e) -> %s, begins, ends), %s)", by, ranges, array)}
}

const (
	firstOnly, lastOnly, secondLast = "(b + 1, 1)", "(e, 1)", "(e - 1, 1)"
	whole, allButLast               = "(b + 1, toUInt64(e - b))", "(b + 1, toUInt64(greatest(e - b - 1, 0)))"
)

var (
	firstTime, firstValue   = reduced("first_t", "any", "times", firstOnly), reduced("first_v", "any", "vals", firstOnly)
	lastTime, lastValue     = reduced("last_t", "any", "times", lastOnly), reduced("last_v", "any", "vals", lastOnly)
	beforeTime, beforeValue = reduced("before_t", "any", "times", secondLast), reduced("before_v", "any", "vals", secondLast)

	total = reduced("total", "sum", "vals", whole)
	size  = lane{"size", "if(arrayAll(x -> x >= 0 AND x < 1e300, vals), arrayMap(e -> 0., ends), " +
		reduced("", "sum", "arrayMap(x -> "+sizeOf("x")+", vals)", whole).source + ")"}
	// lost is what a counter had before its resets.
	lost, resets = atResets("lost", "x"), atResets("resets", "1.")
)

// atResets adds something up for each sample x after which a counter falls. Few series have any.
func atResets(name, each string) lane {
	const pairs = "vals, arrayShiftLeft(vals, 1, inf)"
	sums := reduced(name, "sum", "arrayMap((x, next) -> if(next < x, "+each+", 0.), "+pairs+")", allButLast)
	return lane{name, "if(arrayExists((x, next) -> next < x, " + pairs + "), " + sums.source + ", arrayMap(e -> 0., ends))"}
}

// isStale tells a stale marker, which travels as Prometheus's own NaN.
func isStale(value string) string {
	return fmt.Sprintf("(reinterpretAsUInt64(%s) = %d)", value, math.Float64bits(eval.Absent))
}

var staleMarker = fmt.Sprintf("reinterpretAsFloat64(toUInt64(%d))", math.Float64bits(eval.Absent))

func sizeOf(value string) string { return fmt.Sprintf("if(isFinite(%[1]s), abs(%[1]s), 0.)", value) }

// cancelling is how much larger than their sum some values may be. Past it Prometheus's compensated sum is the better one.
const cancelling = 1e5

// isDoubtful takes a sum and that of the finite values' sizes.
func isDoubtful(total, size float64) bool {
	return math.IsInf(size, 0) || size > cancelling*max(math.Abs(total), 1)
}

var doubtfulTotal = fmt.Sprintf("isInfinite(size) OR size > %g * greatest(abs(total), 1)", cancelling)

// extrapolated stretches a change to the window's edges, or half a sample's way if those are far. A counter stops at zero.
func extrapolated(isCounter, perSecond bool) function {
	reach := func(millis string) string {
		return fmt.Sprintf("if((%[1]s) / 1000 >= spacing * 1.1, spacing / 2, (%[1]s) / 1000)", millis)
	}
	f := function{lanes: []lane{firstTime, lastTime, firstValue, lastValue}, present: "n > 1"}
	change, before := "last_v - first_v", "to_start"
	if isCounter {
		f.lanes, change = append(f.lanes, lost, resets), change+" + lost"
		before = "if(change > 0 AND first_v >= 0 AND seen * (first_v / change) < to_start, seen * (first_v / change), to_start)"
		// Prometheus adds the resets one by one, which rounds otherwise.
		f.doubted = fmt.Sprintf("resets > 1 AND isFinite(lost) AND abs(lost) > %g * greatest(abs(change), 1)", cancelling)
	}
	f.terms = []string{
		change + " AS change", "(last_t - first_t) / 1000 AS seen", "seen / (n - 1) AS spacing",
		reach("first_t - since") + " AS to_start", reach("since + span - last_t") + " AS to_end",
	}
	factor := "(seen + " + before + " + to_end) / seen"
	if perSecond {
		factor += " / (span / 1000)"
	}
	f.value = "change * (" + factor + ")"
	return f
}

// Selector names the function of a selector that has none.
const Selector = ""

var functions = map[string]function{
	Selector:   {lanes: []lane{lastValue}, value: "last_v", present: "n > 0 AND NOT " + isStale("last_v")},
	"rate":     extrapolated(true, true),
	"increase": extrapolated(true, false),
	"delta":    extrapolated(false, false),
	"irate": {
		lanes: []lane{lastTime, lastValue, beforeTime, beforeValue}, present: "n > 1",
		value: "if(last_v < before_v, last_v, last_v - before_v) / ((last_t - before_t) / 1000)",
	},
	"idelta":            {lanes: []lane{lastValue, beforeValue}, value: "last_v - before_v", present: "n > 1"},
	"last_over_time":    {lanes: []lane{lastValue}, value: "last_v", present: "n > 0"},
	"count_over_time":   {value: "n", present: "n > 0"},
	"present_over_time": {value: "1", present: "n > 0"},
	"sum_over_time":     {lanes: []lane{total, size}, value: "total", present: "n > 0", doubted: doubtfulTotal},
	"avg_over_time":     {lanes: []lane{total, size}, value: "total / n", present: "n > 0", doubted: doubtfulTotal},
	"min_over_time":     extreme("min", "inf"),
	"max_over_time":     extreme("max", "-inf"),
}

// extreme passes over NaN unless there is nothing else.
func extreme(by, never string) function {
	return function{
		lanes: []lane{
			reduced("best", by, "arrayMap(x -> if(isNaN(x), "+never+", x), vals)", whole),
			reduced("numbers", "max", "arrayMap(x -> NOT isNaN(x), vals)", whole),
		},
		value: "if(numbers, best, nan)", present: "n > 0",
	}
}

// withDeltas is rate or increase for rows that may be a series' deltas, which are added up.
func (f function) withDeltas(perSecond bool) function {
	sum := "total"
	if perSecond {
		sum += " / (span / 1000)"
	}
	return function{
		lanes: append([]lane{total, size}, f.lanes...), terms: f.terms, doubted: fmt.Sprintf("if(apart, %s, %s)", doubtfulTotal, f.doubted),
		value: fmt.Sprintf("if(apart, %s, %s)", sum, f.value), present: fmt.Sprintf("if(apart, n > 0, %s)", f.present),
	}
}

// aggregation folds the values that a group's series have at one step.
type aggregation struct {
	// fold is of the rows' value, where they are present.
	fold string
	// join adds one statement's result to that of others.
	join   func(a, b float64) float64
	finish func(c cell) float64
	adds   bool
}

func add(a, b float64) float64 { return a + b }
func folded(c cell) float64    { return c.value }

// best is min or max, which pass over NaN unless there is nothing else.
func best(by string, pick func(a, b float64) float64) aggregation {
	return aggregation{
		fold: fmt.Sprintf("ifNull(%sOrNullIf(value, present AND NOT isNaN(value)), nan)", by), finish: folded,
		join: func(a, b float64) float64 {
			if math.IsNaN(a) {
				return b
			} else if math.IsNaN(b) {
				return a
			}
			return pick(a, b)
		},
	}
}

var aggregations = map[string]aggregation{
	"sum":   {fold: "sumIf(value, present)", join: add, finish: folded, adds: true},
	"avg":   {fold: "sumIf(value, present)", join: add, finish: func(c cell) float64 { return c.value / c.count }, adds: true},
	"count": {fold: "0.", join: add, finish: func(c cell) float64 { return c.count }},
	"min":   best("min", math.Min),
	"max":   best("max", math.Max),
}
