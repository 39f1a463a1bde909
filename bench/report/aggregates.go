package report

import (
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/scenario"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

func aggregationRows() []row {
	v := scenario.Aggregated
	cost := ownRow(v, scenario.CPU, goal{text: "under 1x", holds: func(ratio float64) bool { return ratio < 1 }})
	return []row{
		cost.against(read(system.VictoriaMetrics, v, scenario.CPU)),
		ownRow(v, scenario.ManyRulesCPU, atMost("1.1x", 1.1)).against(cost.ours),
		ownRow(v, scenario.LakeDisk, goal{}).against(read(system.Prometheus, v, scenario.LakeDisk)),
	}
}

func surgeRows() []row {
	pair := func(f scenario.Figure, g goal) []row {
		return beforeAndAfter(scenario.Surge, scenario.Usually(f), f, g)
	}
	flat, alert := atMost("1.2x", 1.2), query.Alerts[len(query.Alerts)-1]
	return slices.Concat(pair(scenario.FastSeries, flat), pair(scenario.FastPoints, flat), pair(scenario.FastBytes, flat), pair(scenario.Memory, goal{}),
		pair(scenario.Took(scenario.Aggregates, alert.Name, scenario.PromQL), under(100)), pair(scenario.SlowestAlert, under(100)))
}

func needleRows() []row {
	v := scenario.ShortLived
	rows := []row{ownRow(v, scenario.LakeSeries, reaches(10e6)), ownRow(v, scenario.FirstNeedle, under(1000))}
	for _, l := range []scenario.Language{scenario.PromQL, scenario.JSON} {
		rows = append(rows, ownRow(v, scenario.Took(scenario.Aggregates, scenario.Needle.Name, l), under(1000)))
	}
	return rows
}
