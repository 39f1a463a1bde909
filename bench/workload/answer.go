package workload

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Query is the part of the JSON API that the generator can answer by itself.
type Query struct {
	Metric   string
	Matching map[string]string // attribute key to anchored regular expression
	Function string            // over time: rate (a second), increase, count, sum, avg, min or max
	Interval time.Duration
	By       []string
	Across   string // over the series of a group: sum, avg, min or max
	Limit    int    // keeps the groups with the highest means. Answer has them all, as that depends on the scope.
}

// Scope is where and when a query looks. Times are Unix seconds.
type Scope struct {
	Project          string
	Start, End, Step int64
}

// Covers reports whether the scope's answer has the interval that ends at a step.
func (s Scope) Covers(step int64, interval time.Duration) bool {
	return step > s.Start && step-int64(interval/time.Second) < s.End
}

// Point names one value of an answer.
type Point struct {
	Group string // as Query.Group gives it
	Time  int64
}

// Answer holds a query's values.
type Answer map[Point]float64

// Group names the group of a series with these attributes.
func (q Query) Group(attributes map[string]string) string {
	pairs := make([]string, len(q.By))
	for i, key := range q.By {
		pairs[i] = key + "=" + attributes[key]
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

// Answer computes what the JSON API must return.
func (f *Fleet) Answer(q Query, scope Scope) (Answer, error) {
	var ends []int64
	for t := (scope.Start/scope.Step + 1) * scope.Step; scope.Covers(t, q.Interval); t += scope.Step {
		ends = append(ends, t)
	}
	return f.answer(q, scope.Project, ends, q.overTime())
}

// answer has the windows with these ends, which must rise. Where overTime gives NaN, a series has no value.
func (f *Fleet) answer(q Query, project string, ends []int64, overTime func([]float64, window) float64) (Answer, error) {
	i := slices.IndexFunc(f.Metrics, func(m Metric) bool { return m.Name == q.Metric })
	across := reducers[q.Across]
	if i < 0 || overTime == nil || across == nil {
		return nil, fmt.Errorf("the generator cannot answer %+v", q)
	}
	m := &f.Metrics[i]
	matches, err := q.matcher()
	if err != nil {
		return nil, err
	}

	members := map[Point][]float64{}
	var values []float64
	for slot, pods := range f.slots {
		if f.Project(slot) != project {
			continue
		}
		for _, p := range pods {
			windows := p.windows(q.Interval, ends)
			if len(windows) == 0 {
				continue
			}
			values = slices.Grow(values[:0], len(p.rows))[:len(p.rows)]
			for series, own := range m.Series {
				attributes := map[string]string{}
				for _, a := range slices.Concat(p.resource, own) {
					attributes[a.Key] = a.Value
				}
				if !matches(attributes) {
					continue
				}
				for row := max(0, windows[0].from-1); row < windows[len(windows)-1].to; row++ {
					values[row] = m.value(m.cells(p.rows[row], series))
				}
				group := q.Group(attributes)
				for _, w := range windows {
					if value := overTime(values, w); !math.IsNaN(value) {
						point := Point{group, w.time}
						members[point] = append(members[point], value)
					}
				}
			}
		}
	}
	answer := make(Answer, len(members))
	for point, values := range members {
		answer[point] = across(values)
	}
	return answer, nil
}

func (q Query) matcher() (func(map[string]string) bool, error) {
	patterns := map[string]*regexp.Regexp{}
	for key, expression := range q.Matching {
		pattern, err := regexp.Compile("^(?:" + expression + ")$")
		if err != nil {
			return nil, err
		}
		patterns[key] = pattern
	}
	return func(attributes map[string]string) bool {
		for key, pattern := range patterns {
			if !pattern.MatchString(attributes[key]) {
				return false
			}
		}
		return true
	}, nil
}

// window is a pod's rows [from, to) that lie in (time - interval, time].
type window struct {
	pod      *pod
	time     int64
	from, to int
}

// windows returns those with these ends that hold points. Times are floored to milliseconds.
func (p *pod) windows(interval time.Duration, ends []int64) []window {
	after := func(second int64) int {
		row, _ := slices.BinarySearch(p.times, second*1e9+1e6)
		return row
	}
	seconds := int64(interval / time.Second)
	var windows []window
	for _, t := range ends {
		if from, to := after(t-seconds), after(t); from < to {
			windows = append(windows, window{p, t, from, to})
		}
	}
	return windows
}

func (q Query) overTime() func([]float64, window) float64 {
	switch q.Function {
	case "increase":
		return increase
	case "rate":
		return func(values []float64, w window) float64 { return increase(values, w) / q.Interval.Seconds() }
	}
	reduce := reducers[q.Function]
	if reduce == nil {
		return nil
	}
	return func(values []float64, w window) float64 { return reduce(values[w.from:w.to]) }
}

// increase counts a first point whole, as every pod is seen from its start.
func increase(values []float64, w window) float64 {
	rise := values[w.to-1]
	if w.from > 0 {
		rise -= values[w.from-1]
	}
	for _, row := range w.pod.restarts {
		if w.from <= row && row < w.to {
			rise += values[row-1]
		}
	}
	return rise
}

var reducers = map[string]func([]float64) float64{
	"sum":   sum,
	"avg":   func(values []float64) float64 { return sum(values) / float64(len(values)) },
	"count": func(values []float64) float64 { return float64(len(values)) },
	"min":   slices.Min[[]float64],
	"max":   slices.Max[[]float64],
}

func sum(values []float64) float64 {
	total := 0.0
	for _, v := range values {
		total += v
	}
	return total
}
