package eval

import "gitlab.com/gaugehouse/gaugehouse/schema"

// Samples are one series in order of time, with one value for each and no stale markers.
type Samples struct {
	Times  []schema.UnixMilli
	Values []float64
}

// RangeFunction is a PromQL function of a range of floats.
type RangeFunction struct {
	// over is the function on a window's values, for those that do not extrapolate.
	over               Function
	counter, perSecond bool
}

// RangeFunctions are those that we compute ourselves, by their names in PromQL.
var RangeFunctions = map[string]RangeFunction{
	"rate": {counter: true, perSecond: true}, "increase": {counter: true}, "delta": {},
	"sum_over_time": {over: Sum}, "avg_over_time": {over: Avg}, "count_over_time": {over: Count},
	"min_over_time": {over: Min}, "max_over_time": {over: Max}, "last_over_time": {over: Last},
}

// Apply sets each window's cell to the function's value with a weight of 1, or empties it.
func (f RangeFunction) Apply(windows []Cell, g Grid, s Samples) {
	first, end := 0, 0
	// lastFall is the latest sample before end that is less than the one before it.
	lastFall := 0
	for i := range windows {
		to := g.Time(i)
		from := to - schema.UnixMilli(g.Interval)
		for ; end < len(s.Times) && s.Times[end] <= to; end++ {
			if end > 0 && s.Values[end] < s.Values[end-1] {
				lastFall = end
			}
		}
		for first < end && s.Times[first] <= from {
			first++
		}
		switch values := s.Values[first:end]; {
		case f.over != "" && len(values) > 0:
			windows[i] = Cell{Value: f.over.Finish(f.over.Fold().of(values)), Weight: 1}
		case f.over == "" && len(values) > 1:
			change := values[len(values)-1] - values[0]
			for j := first + 1; f.counter && j <= lastFall; j++ {
				if s.Values[j] < s.Values[j-1] {
					change += s.Values[j-1]
				}
			}
			scale := f.stretch(seconds(s.Times[first]-from), seconds(s.Times[end-1]-s.Times[first]), seconds(to-s.Times[end-1]), values, change)
			if f.perSecond {
				scale /= seconds(to - from)
			}
			windows[i] = Cell{Value: Number{Float: change * scale}, Weight: 1}
		default:
			windows[i] = Cell{}
		}
	}
}

func seconds(t schema.UnixMilli) float64 { return float64(t) / 1000 }

// stretch returns how much PromQL extrapolates a change that was seen over part
// of a window. It reaches an edge of the window if that is about a sample away,
// and otherwise goes half a sample's way. A counter is not taken below zero.
func (f RangeFunction) stretch(before, seen, after float64, values []float64, change float64) float64 {
	spacing := seen / float64(len(values)-1)
	reach := func(gap float64) float64 {
		if gap >= spacing*1.1 {
			return spacing / 2
		}
		return gap
	}
	before = reach(before)
	if f.counter && change > 0 && values[0] >= 0 {
		if toZero := seen * (values[0] / change); toZero < before {
			before = toZero
		}
	}
	return (seen + before + reach(after)) / seen
}
