package report

import (
	"cmp"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/bench/scenario"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

const (
	met    = "met"
	missed = "MISSED"
	notRun = "not run"
)

// goal is what a figure must satisfy. The zero value asks nothing.
type goal struct {
	text  string
	holds func(float64) bool
	// absolute has it judge Gaugehouse's own value, and not the ratio.
	absolute bool
	// ceiling, if set, is what Gaugehouse's own value must also be under.
	ceiling float64
	// allowance is taken off Gaugehouse's own value, for noise, before a ratio of ours to theirs is judged.
	allowance float64
}

// row sets one of Gaugehouse's figures against the best of some peers', or against another of its own.
type row struct {
	label string
	ours  reading
	peers []reading
	goal
	rate    bool // more is better
	speedUp bool // the ratio is the peer's time over ours
}

func newRow(label string, v *scenario.Variant, ours, theirs scenario.Figure, g goal) row {
	return row{label: label, ours: read(system.Gaugehouse, v, ours), goal: g,
		peers: []reading{read(system.VictoriaMetrics, v, theirs), read(system.Prometheus, v, theirs)}}
}

func (w row) against(peer reading) row {
	w.peers = []reading{peer}
	return w
}

func (w row) asRate() row {
	w.rate = true
	return w
}

func (w row) asSpeedUp() row {
	w.speedUp = true
	return w
}

func (w row) ratio(r *scenario.Results) (float64, bool) {
	var theirs []float64
	for _, peer := range w.peers {
		if value, _ := peer.value(r); value > 0 {
			theirs = append(theirs, value)
		}
	}
	ours, measured := w.ours.value(r)
	switch {
	case !measured || len(theirs) == 0:
		return 0, false
	case w.rate:
		return ours / slices.Max(theirs), true
	case w.speedUp:
		return slices.Min(theirs) / ours, true
	}
	return ours / slices.Min(theirs), true
}

// verdict is FAILED if a peer failed too, as it might have been the faster.
func (w row) verdict(r *scenario.Results) string {
	void := func(x reading) bool { return r.Failed(x.subject, x.figure) }
	value, measured := w.ratio(r)
	own, hasOwn := w.ours.value(r)
	if w.absolute {
		value, measured = own, hasOwn
	} else if w.allowance > 0 && measured {
		value *= 1 - w.allowance/own
	}
	switch {
	case void(w.ours) || !w.absolute && slices.ContainsFunc(w.peers, void):
		return failed
	case w.holds == nil:
		return absent
	case !measured:
		return notRun
	case w.holds(value) && (w.ceiling == 0 || own < w.ceiling):
		return met
	}
	return missed
}

// cells returns nil if the variant was not run, or no system has the figure.
func (w row) cells(r *scenario.Results) []string {
	values := slices.Repeat([]string{absent}, len(system.Kinds))
	for _, x := range append(slices.Clone(w.peers), w.ours) { // ours last, as a peer may be Gaugehouse too
		values[slices.Index(system.Kinds, x.subject.System)] = x.cell(r)
	}
	if _, ran := r.Points[w.ours.subject.Variant]; !ran || blank(values) {
		return nil
	}
	ratio := absent
	if value, ok := w.ratio(r); ok {
		ratio = times(value)
	}
	return slices.Concat([]string{w.label}, values, []string{ratio, cmp.Or(w.text, absent), w.verdict(r)})
}
