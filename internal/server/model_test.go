package server_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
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
}

// line is a result, by the seconds from the epoch at which its windows end.
type line struct {
	title  string
	values map[int64]number
}

func (o oracle) answer(q query) (lines []line) {
	bySeries := map[*series][]point{}
	for _, p := range o.points {
		if p.time >= o.horizon && !p.stale {
			bySeries[p.series] = append(bySeries[p.series], p)
		}
	}
	groups := map[string]map[int64][]reading{}
	for s, points := range bySeries {
		name, field, selected := choose(s, q.filters)
		if !selected {
			continue
		}
		values := o.overTime(points, field, q)
		if q.across == "" {
			lines = append(lines, line{title(name, s.labels()), values})
			continue
		}
		kept := map[string]string{}
		for key, value := range s.labels() {
			if slices.Contains(q.by, key) {
				kept[key] = value
			}
		}
		group := title(name, kept)
		if groups[group] == nil {
			groups[group] = map[int64][]reading{}
		}
		for at, value := range values {
			groups[group][at] = append(groups[group][at], reading{value: value, weight: 1})
		}
	}
	for group, windows := range groups {
		values := map[int64]number{}
		for at, readings := range windows {
			values[at], _ = apply(q.across, readings)
		}
		lines = append(lines, line{group, values})
	}
	lines = slices.DeleteFunc(lines, func(l line) bool { return len(l.values) == 0 })
	if q.function == "rate" && q.across != "count" {
		// Scaling commutes with the other functions across series, and rounds once when it comes last.
		scale := float64(cmp.Or(q.per, q.interval, 1)) / float64(cmp.Or(q.interval, q.step))
		for _, l := range lines {
			for at, value := range l.values {
				l.values[at] = number{float: value.float * scale}
			}
		}
	}
	return lines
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
func choose(s *series, filters []filter) (name, field string, selected bool) {
	name = s.name
	for _, f := range filters {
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
	return name, field, true
}

func (f filter) accepts(text string) bool {
	if f.Operator == "eq" || f.Operator == "neq" {
		return (text == f.Value) == (f.Operator == "eq")
	}
	pattern := regexp.MustCompile(`(?s)` + f.Value)
	pattern.Longest()
	return slices.Equal(pattern.FindStringIndex(text), []int{0, len(text)}) == (f.Operator == "re")
}

func (o oracle) overTime(points []point, field string, q query) map[int64]number {
	function, increments := q.function, q.function == "rate" || q.function == "increase"
	perObservation := false
	if points[0].isDistribution() && field == "" {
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
		readings = append(readings, r)
	}
	values, interval := map[int64]number{}, cmp.Or(q.interval, q.step)
	origin := epoch / second
	for t := (origin+q.start)/q.step*q.step + q.step; t-interval < origin+q.end; t += q.step {
		var within []reading
		for _, r := range readings {
			if r.time > (t-interval)*second && r.time <= t*second {
				within = append(within, r)
			}
		}
		if value, found := apply(function, within); found {
			values[t-origin] = value
		}
	}
	return values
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
		if p.time/day >= o.horizon/day && slices.Equal(p.resource, resource) {
			first = min(first, p.time/milli*milli)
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
