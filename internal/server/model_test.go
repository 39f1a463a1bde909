package server_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const milli = second / 1000

// oracle answers queries from the points as they were sent, in the plainest way.
type oracle struct {
	points []point
	// horizon is where retention begins.
	horizon int64
}

// reading is a value at a time, and what it adds to a mean's divisor.
type reading struct {
	time   int64
	value  number
	weight float64
	// histograms is a point whose buckets count, and the one that it rose from. observed is what it adds.
	histograms []point
	observed   []float64
}

// line is a result, by the seconds from the epoch at which its windows end.
type line struct {
	name   string
	labels map[string]string
	values map[int64]number
}

func (l line) title() string { return title(l.name, l.labels) }

// gathered is what the series of a result have in each window.
type gathered struct {
	line
	isHistogram bool
	windows     map[int64][]reading
}

func (o oracle) answer(q query) []line {
	shifted := q
	shifted.start, shifted.end = q.start-q.shift, q.end-q.shift
	lines := q.shape(o.compute(shifted))
	if q.operand != nil {
		return o.formula(q, lines)
	}
	return lines
}

func (o oracle) compute(q query) (lines []line) {
	bySeries := map[*series][]point{}
	for _, p := range o.points {
		if p.time >= o.horizon && !p.stale {
			bySeries[p.series] = append(bySeries[p.series], p)
		}
	}
	groups := map[string]*gathered{}
	for s, points := range bySeries {
		name, field, selected := choose(s, q)
		if !selected {
			continue
		}
		l := line{name, s.labels(), map[int64]number{}}
		if q.across != "" {
			maps.DeleteFunc(l.labels, func(key, _ string) bool { return !slices.Contains(q.by, key) })
		}
		if groups[l.title()] == nil {
			groups[l.title()] = &gathered{l, s.isDistribution() && field == "", map[int64][]reading{}}
		}
		g := groups[l.title()]
		function, windows := o.overTime(points, field, q)
		for at, readings := range windows {
			if q.pools(g.isHistogram) {
				g.windows[at] = append(g.windows[at], readings...)
			} else if value, found := apply(function, readings); found {
				g.windows[at] = append(g.windows[at], reading{value: value, weight: 1})
			}
		}
	}
	for _, g := range groups {
		if q.function == "heatmap" {
			lines = append(lines, heatmapLines(g)...)
			continue
		}
		// Scaling commutes with the other functions across series, and rounds once when it comes last.
		isScaled := q.function == "rate" && !strings.HasPrefix(q.across, "count") && !q.pools(g.isHistogram)
		for at, readings := range g.windows {
			if value, found := apply(cmp.Or(q.across, "sum"), readings); found && isScaled {
				g.values[at] = number{float: value.float * float64(cmp.Or(q.per, q.interval, 1)) / float64(cmp.Or(q.interval, q.step))}
			} else if found {
				g.values[at] = value
			}
		}
		lines = append(lines, g.line)
	}
	return slices.DeleteFunc(lines, func(l line) bool { return len(l.values) == 0 })
}

func isPercentile(function string) bool { return strings.HasPrefix(function, "p") }

// pools reports whether the function applies to all of a group's points together.
func (q query) pools(isHistogram bool) bool {
	if isHistogram && isPercentile(q.across) && (q.function == "rate" || q.function == "increase") {
		return true
	}
	return q.function == "heatmap" || q.function == q.across && (isPercentile(q.across) || q.across == "count_distinct")
}

func (s *series) labels() map[string]string {
	labels := map[string]string{}
	for _, a := range slices.Concat(s.resource, s.attributes, []attribute{{"otel_scope_name", s.scope}}) {
		if a.value != "" {
			labels[a.key] = fmt.Sprint(a.value)
		}
	}
	return labels
}

// choose returns the name of a series' results, and the field that a suffix asks for.
func choose(s *series, q query) (name, field string, selected bool) {
	name = s.name
	for _, f := range q.filters {
		text := s.labels()[f.Key]
		if f.Key == nameKey {
			if s.isDistribution() && f.Operator == "eq" && (f.Value == s.name+"_count" || f.Value == s.name+"_sum") {
				name, field = f.Value, strings.TrimPrefix(f.Value, s.name+"_")
			}
			text = name
		}
		if !f.accepts(text) {
			return "", "", false
		}
	}
	labels := s.labels()
	labels[nameKey] = s.name
	return name, field, tree{And: q.trees}.holds(labels)
}

func (f filter) accepts(text string) bool {
	if f.Operator == "eq" || f.Operator == "neq" {
		return (text == f.Value) == (f.Operator == "eq")
	}
	return slices.Equal(longestMatcher(f.Value).FindStringIndex(text), []int{0, len(text)}) == (f.Operator == "re")
}

var compiled sync.Map

func longestMatcher(pattern string) *regexp.Regexp {
	if known, found := compiled.Load(pattern); found {
		return known.(*regexp.Regexp)
	}
	matcher := regexp.MustCompile(`(?s)` + pattern)
	matcher.Longest()
	compiled.Store(pattern, matcher)
	return matcher
}

// overTime returns the readings of each window, and the function that makes a value of them.
func (o oracle) overTime(points []point, field string, q query) (string, map[int64][]reading) {
	function, increments := q.function, q.function == "rate" || q.function == "increase"
	perObservation, ofBuckets := false, false
	if points[0].isDistribution() && field == "" {
		ofBuckets = isPercentile(function) || q.pools(true) && function != "count_distinct"
		switch function {
		case "count":
			function, increments = "sum", true
		case "sum", "avg":
			field, increments, perObservation = "sum", true, function == "avg"
		case "min", "max":
			field = function
		}
	}
	points = sortedOnce(points, field)
	var readings []reading
	for i, p := range points {
		r := reading{time: p.time / milli * milli, value: p.field(field), weight: 1}
		if increments {
			r.value = o.increment(points[:i], p, field)
		}
		if perObservation {
			r.weight = o.increment(points[:i], p, "count").float
		}
		if ofBuckets {
			r.histograms, r.observed = o.observedBy(points[:i], p)
		}
		readings = append(readings, r)
	}
	windows, interval := map[int64][]reading{}, cmp.Or(q.interval, q.step)
	origin := epoch/second + q.shift
	for t := (origin+q.start)/q.step*q.step + q.step; t-interval < origin+q.end; t += q.step {
		for _, r := range readings {
			if read := t - q.shift; r.time > (read-interval)*second && r.time <= read*second {
				windows[t-epoch/second] = append(windows[t-epoch/second], r)
			}
		}
	}
	return function, windows
}

func (p point) field(name string) number {
	if name == "" || name == "count" {
		return numberOf(p.value)
	}
	return numberOf(p.fields[name])
}

// began is the start as far as it counts.
func (p point) began() int64 {
	if p.kind == gauge {
		return 0
	}
	return p.start
}

// sortedOnce returns the points that have a field, in order and without twins.
func sortedOnce(all []point, field string) (points []point) {
	seen := map[string]bool{}
	// Of twins in one millisecond the first stays, as it alone may be at its start.
	for _, p := range slices.SortedFunc(slices.Values(all), func(a, b point) int { return cmp.Compare(a.time, b.time) }) {
		identity := fmt.Sprint(p.delta, p.began(), p.time/milli, numberOf(p.value), p.fields)
		if p.delta {
			identity += fmt.Sprint(p.time)
		}
		if !seen[identity] && (field == "" || field == "count" || p.fields[field] != nil) {
			seen[identity], points = true, append(points, p)
		}
	}
	slices.SortFunc(points, func(a, b point) int {
		return cmp.Or(cmp.Compare(a.time/milli, b.time/milli), cmp.Compare(a.began(), b.began()),
			a.field("").compare(b.field("")), a.field(field).compare(b.field(field)))
	})
	return points
}

func (o oracle) increment(earlier []point, p point, field string) number {
	value := p.field(field)
	if p.delta {
		return value
	}
	for _, before := range slices.Backward(earlier) {
		if before.delta || before.began() != p.began() {
			continue
		}
		if p.kind != gauge && p.kind != upDown && p.field("").below(before.field("")) {
			return value
		}
		return value.minus(before.field(field))
	}
	if start := p.began(); start != 0 && start < p.time && start >= o.horizon && o.earliest(p.resource) <= start+hour {
		return value
	}
	return value.minus(value) // 0, but NaN for a value that is not finite.
}

// earliest remembers expired points too, until their day is dropped.
func (o oracle) earliest(resource []attribute) int64 {
	first := int64(1<<63 - 1)
	for _, p := range o.points {
		if p.time < first && p.time/day >= o.horizon/day && slices.Equal(p.resource, resource) {
			first = p.time / milli * milli
		}
	}
	return first
}

func apply(function string, readings []reading) (value number, found bool) {
	total, weight := numberOf(0), 0.0
	for _, r := range readings {
		total, weight = total.plus(r.value), weight+r.weight
	}
	if weight == 0 {
		return number{}, false
	}
	if isPercentile(function) || function == "count_distinct" {
		return tally(function, readings)
	}
	switch function {
	case "avg":
		return number{float: total.float / weight}, true
	case "count":
		return numberOf(len(readings)), true
	case "last":
		return readings[len(readings)-1].value, true
	case "min", "max":
		value = readings[0].value
		for _, r := range readings {
			if value.isNaN() || function == "min" && r.value.below(value) || function == "max" && value.below(r.value) {
				value = r.value
			}
		}
		return value, true
	}
	return total, true
}
