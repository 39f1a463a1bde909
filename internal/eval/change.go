package eval

import (
	"math"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// stretch is how PromQL extrapolates a change that was seen over part of a
// window. It reaches an edge of the window if that is about a sample away, and
// otherwise goes half a sample's way.
type stretch struct {
	first, last int32
	// factor is 0 for a window of fewer than two samples.
	factor float64
	// A counter is not taken below zero, which cannot matter if it begins above its change times this.
	nearZero float64
}

// reaches returns the seconds before, between and after a window's samples that count.
func (a *Applier) reaches(i int) (before, seen, after float64) {
	w, to := a.windows[i], a.grid.Time(i)
	first, last := a.times[w.first], a.times[w.end-1]
	seen = seconds(last - first)
	spacing := seen / (a.points(w) - 1)
	if before = seconds(first - to + schema.UnixMilli(a.grid.Interval)); before >= spacing*1.1 {
		before = spacing / 2
	}
	if after = seconds(to - last); after >= spacing*1.1 {
		after = spacing / 2
	}
	return before, seen, after
}

func (a *Applier) factor(before, seen, after float64) float64 {
	factor := (seen + before + after) / seen
	if a.function.perSecond {
		factor /= seconds(schema.UnixMilli(a.grid.Interval))
	}
	return factor
}

func (a *Applier) findStretches() []stretch {
	if len(a.stretches) > 0 {
		return a.stretches
	}
	a.stretches = resized(a.stretches, len(a.windows))
	for i, w := range a.windows {
		if a.stretches[i] = (stretch{}); w.end-w.first > 1 {
			before, seen, after := a.reaches(i)
			a.stretches[i] = stretch{w.first, w.end - 1, a.factor(before, seen, after), before / seen * 1.001}
		}
	}
	return a.stretches
}

func (a *Applier) gaugeChange(out, values []float64) {
	for i, s := range a.findStretches() {
		if out[i] = Absent; s.factor != 0 {
			out[i] = (values[s.last] - values[s.first]) * s.factor
		}
	}
}

func (a *Applier) counterChange(out, values []float64) {
	falls := a.falls[:0]
	for i := 1; !a.rise && i < len(values); i++ {
		if values[i] < values[i-1] {
			falls = append(falls, int32(i))
		}
	}
	a.falls = falls
	stretches := a.findStretches()
	// This loop calls nothing, and so keeps all that it needs in registers. It settles nearly every window.
	unsettled := len(falls) > 0
	out = out[:len(stretches)]
	for i := range stretches {
		s := &stretches[i]
		if s.factor == 0 {
			out[i] = Absent
			continue
		}
		first := values[s.first]
		change := values[s.last] - first
		if out[i] = change * s.factor; first < change*s.nearZero {
			unsettled = true
		}
	}
	if unsettled {
		a.settleCounter(out, values)
	}
}

// settleCounter corrects the windows in which a counter fell, or began near zero.
func (a *Applier) settleCounter(out, values []float64) {
	falls := a.falls
	for i, s := range a.stretches {
		if s.factor == 0 {
			continue
		}
		for len(falls) > 0 && falls[0] <= s.first {
			falls = falls[1:]
		}
		first, factor := values[s.first], s.factor
		change := values[s.last] - first
		for _, fall := range falls {
			if fall > s.last {
				break
			}
			change += values[fall-1]
		}
		if first < change*s.nearZero {
			factor = a.counterFactor(i, first, change)
		}
		out[i] = change * factor
	}
}

// counterFactor is that of a window in which a counter changed from a first value.
func (a *Applier) counterFactor(window int, first, change float64) float64 {
	before, seen, after := a.reaches(window)
	if toZero := seen * (first / change); change > 0 && first >= 0 && toZero < before {
		before = toZero
	}
	return a.factor(before, seen, after)
}

// lastChange is that between a window's last two samples.
func (a *Applier) lastChange(out, values []float64) {
	for i, w := range a.windows {
		if w.end-w.first < 2 {
			out[i] = Absent
			continue
		}
		before, last := values[w.end-2], values[w.end-1]
		if out[i] = last - before; a.function.perSecond {
			if last < before {
				out[i] = last
			}
			out[i] /= seconds(a.times[w.end-1] - a.times[w.end-2])
		}
	}
}

// countSteps counts the pairs of neighbours in each window that pass a test.
func (a *Applier) countSteps(out, values []float64, counts func(before, v float64) bool) {
	a.keys = resized(a.keys, len(values))
	var total int64
	for i, v := range values {
		if i > 0 && counts(values[i-1], v) {
			total++
		}
		a.keys[i] = total
	}
	for i, w := range a.windows {
		if out[i] = Absent; w.first < w.end {
			out[i] = float64(a.keys[w.end-1] - a.keys[w.first])
		}
	}
}

func (a *Applier) slope(out, values []float64) {
	for i, w := range a.windows {
		if out[i] = Absent; w.end-w.first > 1 {
			out[i], _ = fitLine(a.times[w.first:w.end], values[w.first:w.end], a.times[w.first])
		}
	}
}

func (a *Applier) prediction(out, values []float64) {
	for i, w := range a.windows {
		if out[i] = Absent; w.end-w.first > 1 {
			slope, now := fitLine(a.times[w.first:w.end], values[w.first:w.end], a.grid.Time(i)+schema.UnixMilli(a.offset))
			out[i] = slope*a.parameter + now
		}
	}
}

// fitLine returns the least-squares slope a second, and the line's value at an origin.
func fitLine(times []schema.UnixMilli, values []float64, origin schema.UnixMilli) (slope, atOrigin float64) {
	var xs, ys, products, squares Total64
	isLevel := true
	for i, y := range values {
		x := seconds(times[i] - origin)
		xs, ys, products, squares = xs.Plus(x), ys.Plus(y), products.Plus(x*y), squares.Plus(x*x)
		isLevel = isLevel && y == values[0]
	}
	if isLevel && !math.IsInf(values[0], 0) {
		return 0, values[0]
	}
	n, x, y := float64(len(values)), xs.Float(), ys.Float()
	slope = (products.Float() - x*y/n) / (squares.Float() - x*x/n)
	return slope, y/n - slope*x/n
}
