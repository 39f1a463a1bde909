package report

import (
	"fmt"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/scenario"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

// What noise may add to a time with the whole history, in ms.
const (
	hotAllowance   = 0.1
	coldAllowance  = 2
	startAllowance = 100
)

func monthPointRows() []row {
	v := scenario.History
	return []row{
		ownRow(v, scenario.Disk, atMost("1x", 1)).against(read(system.VictoriaMetrics, v, scenario.Disk)),
		ownRow(v, scenario.CPU, goal{}).against(read(system.VictoriaMetrics, v, scenario.CPU)),
	}
}

func rollupRows() []row {
	return slices.Concat(
		beforeAndAfter(scenario.History, scenario.Disk, scenario.RollupDisk, atMost("0.25x", 0.25)),
		beforeAndAfter(scenario.History, scenario.CPU, scenario.RollupCPU, atMost("0.2x", 0.2)))
}

func longRangeRows() (rows []row) {
	for _, q := range query.LongRanges {
		add := func(label string, l scenario.Language, speedUp float64) {
			g := atLeast(speedUp)
			g.text, g.ceiling = g.text+", under 1,000", 1000
			rows = append(rows, newRow(label, scenario.History, scenario.Took(scenario.Month, q.Name, l),
				scenario.Took(scenario.Month, q.Name, scenario.PromQL), g).asSpeedUp())
		}
		add(q.Name, scenario.PromQL, 2)
		if q.JSON != nil {
			add(q.Name+" in JSON", scenario.JSON, 10)
		}
	}
	return rows
}

func dashboardRows() (rows []row) {
	for _, d := range query.Dashboards {
		for _, l := range []scenario.Language{scenario.PromQL, scenario.JSON} {
			pair := beforeAndAfter(scenario.History, scenario.Took(scenario.Month, d.Name, l), scenario.Took(scenario.Cached, d.Name, l), atLeast(5))
			pair[0].label = fmt.Sprintf("%s in %s, no cache, ms", d.Name, l)
			rows = append(rows, pair[0], pair[1].asSpeedUp())
		}
	}
	return rows
}

func historyRows() (rows []row) {
	add := func(figure scenario.Figure, allowance float64) {
		g := atMost(fmt.Sprintf("1.25x + %g", allowance), 1.25)
		g.allowance = allowance
		rows = append(rows, beforeAndAfter(scenario.History, scenario.OfTenth(figure), figure, g)...)
	}
	addQueries := func(s scenario.Scenario, allowance float64) {
		for _, q := range query.LastHour {
			add(scenario.Took(s, q.Name, scenario.PromQL), allowance)
			if q.JSON != nil {
				add(scenario.Took(s, q.Name, scenario.JSON), allowance)
			}
		}
	}
	add(scenario.ReadyTime, startAllowance)
	add(scenario.FilledTime, startAllowance)
	addQueries(scenario.Hot, hotAllowance)
	addQueries(scenario.Cold, coldAllowance)
	return rows
}
