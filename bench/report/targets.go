package report

import (
	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/scenario"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

// bound is what a ratio must satisfy.
type bound struct {
	text  string
	holds func(ratio float64) bool
}

func atMost(text string, limit float64) bound {
	return bound{"at most " + text, func(ratio float64) bool { return ratio <= limit }}
}

type target struct {
	label string
	comparison
	bound
}

func targets() []target {
	victoria := func(v *scenario.Variant, figure scenario.Figure, b bound) target {
		return target{string(figure) + ": " + v.Name, against(system.VictoriaMetrics, v, figure), b}
	}
	half := atMost("1/2", 0.5)

	var list []target
	for _, v := range scenario.Variants {
		t := victoria(v, scenario.CPU, half)
		switch {
		case v.QueriesIngesting:
			continue
		case v == scenario.Fleet:
			t.bound = atMost("1/3", 1.0/3)
		case v == scenario.GRPC:
			t = target{t.label + ", to the peer's fleet", grpcAgainstHTTP(scenario.CPU), half}
		case v == scenario.JSON:
			t = target{t.label + ", to Prometheus", against(system.Prometheus, v, scenario.CPU),
				bound{"under 1x", func(ratio float64) bool { return ratio < 1 }}}
		}
		list = append(list, t)
	}
	list = append(list,
		victoria(scenario.Fleet, scenario.FlushedRate, bound{"at least 2x", func(ratio float64) bool { return ratio >= 2 }}),
		victoria(scenario.Fleet, scenario.Disk, atMost("0.6x", 0.6)),
		victoria(scenario.Million, scenario.Memory, atMost("1x", 1)))
	for _, q := range query.Timed {
		list = append(list, victoria(scenario.Fleet, scenario.Merged(q.Name), atMost("1x", 1)))
	}
	return list
}

// minRate is the fleet's target in points a second, whatever the peer does.
const minRate = 1e6

// Targets marks each target met, MISSED or not run.
func Targets(r *scenario.Results) string {
	var rows [][]string
	for _, t := range targets() {
		ratio, measured := t.ratio(r)
		rows = append(rows, []string{t.label, cell(r, t.ours(), t.figure), cell(r, t.peer, t.figure),
			t.ratioCell(r), t.text, verdict(measured, t.holds(ratio))})
	}
	fleet := scenario.Subject{Variant: scenario.Fleet, System: system.Gaugehouse}
	rate, measured := r.Samples[fleet].Median(scenario.FlushedRate)
	rows = append(rows, []string{string(scenario.FlushedRate) + ": fleet, alone", cell(r, fleet, scenario.FlushedRate),
		absent, absent, "over " + number(minRate), verdict(measured, rate > minRate)})
	return table("Targets, against VictoriaMetrics unless stated",
		[]string{"Figure", "Gaugehouse", "Peer", "Ratio", "Target", "Verdict"}, rows)
}

func verdict(measured, met bool) string {
	switch {
	case !measured:
		return "not run"
	case met:
		return "met"
	}
	return "MISSED"
}
