package server_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// Nothing starts or is measured in the quiet time, so a horizon that moves with
// the clock can lie there. It is in the middle of an hour and of a day.
var (
	quietFrom  = epoch + day + 2*hour + 25*minute
	quietUntil = quietFrom + 10*minute
)

// The kinds of values.
const (
	integers = iota
	doubles
	mixed
	nonFinite
	wide
)

var historyMetrics = []struct {
	name, kind string
	values     int
}{
	{"g", gauge, mixed}, {"gnan", gauge, nonFinite}, {"gwide", gauge, wide},
	{"c", counter, integers}, {"cmixed", counter, mixed}, {"cnan", counter, nonFinite}, {"cwide", counter, wide},
	{"u", upDown, doubles}, {"uwide", upDown, wide},
	{"h", histogram, integers}, {"hwide", histogram, wide}, {"e", exponential, integers}, {"s", summary, integers},
}

type dice struct {
	*rand.Rand
	// dense gives a series many points in each hour.
	dense bool
}

// most returns how many points a series has, given that of a sparse one.
func (d dice) most(sparse int) int {
	if d.dense {
		return 3 * sparse
	}
	return sparse
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// history returns the points of a few resources over three days or so.
func (d dice) history() (points []point) {
	for i, pod := range []string{"p1", "p2", "p3", "p4"} {
		resource := []attribute{{"pod", pod}, {"zone", pick(d, "east", "west")}, {"k", pick(d, "", "a", "r")}}
		born := epoch + []int64{-3 * hour, 23 * hour, 25 * hour, 47 * hour}[i] + d.Int64N(hour)
		for _, m := range historyMetrics {
			for _, k := range []string{"", "a", "b"} {
				if d.oneIn(3) {
					continue
				}
				s := &series{kind: m.kind, name: m.name, scope: pick(d, "", "", "lib"), resource: resource,
					attributes: []attribute{{"k", k}, {"own", "n" + k}}}
				// Two writers may share a series.
				for range pick(d, 1, 1, 2) {
					points = append(points, d.stream(s, m.values, born)...)
				}
			}
		}
	}
	return points
}

func avoidQuiet(t int64) int64 {
	if t >= quietFrom && t < quietUntil {
		return t + quietUntil - quietFrom
	}
	return t
}

// stream returns what one writer sends for a series.
func (d dice) stream(s *series, values int, born int64) (points []point) {
	canBeDelta := s.kind != gauge && s.kind != summary
	delta, hasSum := canBeDelta && d.oneIn(3), s.kind == summary || !d.oneIn(5)
	now := avoidQuiet(born + pick(d, 0, 0, 20*minute, 3*hour))
	start := avoidQuiet(pick(d, 0, now, born, born-minute, born-2*hour, born-2*day))
	var level int64
	var sum float64
	for ; now < epoch+3*day && len(points) < d.most(25); now = d.advance(now) {
		switch d.IntN(25) {
		case 0:
			start, level, sum = avoidQuiet(now-pick(d, 0, 1, 10*second)), 0, 0
		case 1:
			level, sum = 0, 0
		case 2:
			delta = canBeDelta && !delta
		}
		level, sum = level+d.Int64N(20), sum+float64(d.IntN(4000)-1000)/100
		if (s.kind == gauge || s.kind == upDown) && d.oneIn(2) {
			level -= d.Int64N(30)
		}
		p := point{series: s, delta: delta, start: min(start, now), time: now, stale: d.oneIn(25), value: d.value(values, level)}
		if delta {
			p.start = pick(d, 0, now, now-minute, now-minute, now-minute)
		}
		if s.isDistribution() {
			p.fields = d.observations(s.kind, hasSum, sum)
		}
		points = append(points, p)
		points = d.repeat(points, values, level)
	}
	return points
}

func (d dice) advance(now int64) int64 {
	if d.dense && !d.oneIn(12) {
		return avoidQuiet(now + pick(d, 15*second, minute, 4*minute) + d.Int64N(second))
	}
	now += pick(d, 15*second, 15*second, minute, minute, minute, 4*minute, 10*minute, 50*minute, 2*hour, pick(d, 7*hour, 22*hour, 26*hour))
	// Points on the edges of windows, hours and days, and just past them.
	unit := pick(d, 1, 1, 15*second, minute, pick(d, minute, hour))
	return avoidQuiet((now+unit-1)/unit*unit + pick(d, 0, 0, 1, milli, d.Int64N(second)))
}

func (d dice) value(values int, level int64) any {
	switch {
	case values == wide && !d.oneIn(6):
		return 1<<60 + level
	case values == nonFinite && d.oneIn(6):
		return pick(d, math.NaN(), math.NaN(), math.Inf(1), math.Inf(-1))
	case values == doubles || values == nonFinite || values == mixed && d.oneIn(5):
		return float64(level) + pick(d, 0, 0.5, 0.01, 1.0/3)
	}
	return level
}

func (d dice) observations(kind string, hasSum bool, sum float64) object {
	fields := object{}
	if hasSum && (kind == summary || !d.oneIn(15)) {
		fields["sum"] = sum
	}
	if kind != summary && !d.oneIn(5) {
		fields["min"], fields["max"] = float64(-d.IntN(50)), float64(d.IntN(50))/4
	}
	switch kind {
	case histogram:
		fields["explicitBounds"], fields["bucketCounts"] = []int{pick(d, 1, 1, 1, 2)}, []int{d.IntN(9), d.IntN(9)}
	case exponential:
		fields["scale"], fields["positive"] = d.IntN(3), object{"bucketCounts": []int{d.IntN(9)}}
	}
	return fields
}

// repeat may follow the last point by a twin, or by one that is nearly that.
func (d dice) repeat(points []point, values int, level int64) []point {
	p := points[len(points)-1]
	switch d.IntN(20) {
	case 0:
	case 1:
		p.time++
	case 2:
		p.value = d.value(values, level+1)
		if p.fields = maps.Clone(p.fields); p.fields["sum"] != nil {
			p.fields["sum"] = p.fields["sum"].(float64) + 1
		}
	default:
		return points
	}
	return append(points, p)
}

var (
	functions = []string{"rate", "increase", "avg", "sum", "min", "max", "count", "last"}
	acrosses  = []string{"", "sum", "avg", "min", "max", "count"}
)

// queries returns each function with each way to group, and more of those that need history.
func (d dice) queries(points []point) (queries []query) {
	for _, function := range slices.Concat(functions, []string{"increase", "rate"}) {
		for _, across := range acrosses {
			queries = append(queries, d.query(function, across, pick(d, points...)))
		}
	}
	return queries
}

// query returns one whose range is about a point's time.
func (d dice) query(function, across string, near point) query {
	q := query{function: function, across: across, per: pick[int64](d, 0, 0, 1, 60)}
	q.step = pick[int64](d, 15, 60, 60, 420, 3600)
	q.interval = pick(d, 0, q.step, 5*q.step, q.step/3, 2*q.step+q.step/3)
	q.start = (near.time-epoch)/second - pick(d, 1, 30, q.step, 20*q.step)
	q.end = q.start + pick(d, 0, 3*q.step, 60*q.step, 200*q.step)
	q.filters = []filter{pick(d, filter{nameKey, "re", ".+"}, filter{nameKey, "re", near.name[:1] + ".*|c"}, filter{nameKey, "nre", "[gc].*"},
		filter{nameKey, "re", "[gcu].*"}, named(near.name), named(pick(d, "h", "e", "s")+pick(d, "_count", "_sum")))}
	for range pick(d, 0, 0, 1, 2) {
		q.filters = append(q.filters, pick(d, filter{"k", "eq", "a"}, filter{"k", "neq", "a"}, filter{"k", "re", "r|b|"}, filter{"k", "nre", "r"},
			filter{"zone", "neq", "west"}, filter{"pod", "re", "p[123]"}, filter{"otel_scope_name", "eq", ""}, filter{"absent", "nre", ".+"}))
	}
	if across != "" {
		q.by = pick(d, nil, []string{"zone"}, []string{"k"}, []string{"own", "absent", "pod"})
	}
	return q
}
