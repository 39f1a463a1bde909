package query

import (
	"context"
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

const sampledTenants = 8

// CheckStored compares hourly totals of every metric, in a sample of the projects.
func (j JSON) CheckStored(ctx context.Context, fleet *workload.Fleet) error {
	var projects []string
	for i := range sampledTenants {
		projects = append(projects, fleet.Project(i*(fleet.Pods-1)/(sampledTenants-1)))
	}
	for _, project := range slices.Compact(projects) {
		scope := workload.Scope{Project: project,
			Start: fleet.Start.Unix() - 1, End: fleet.End().Unix(), Step: int64(time.Hour / time.Second)}
		for _, m := range fleet.Metrics {
			for _, q := range totals(m) {
				try, err := q.ask(ctx, j, scope)
				if err != nil {
					return err
				}
				if err := try.Check(fleet); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// totals groups by the resource's and the points' attributes, to show points filed under the wrong series.
func totals(m workload.Metric) []Query {
	total := func(function, across string, by ...string) Query {
		return Query{Name: function + " of " + m.Name,
			JSON: workload.Query{Metric: m.Name, Function: function, Interval: time.Hour, By: by, Across: across}}
	}
	var own []string
	for _, a := range m.Series[0] {
		own = append(own, a.Key)
	}
	if m.Kind == workload.Gauge {
		return []Query{total("count", "sum", "service.name"), total("sum", "sum", own...),
			total("min", "min", "service.name"), total("max", "max")}
	}
	return []Query{total("increase", "sum", own...), total("increase", "sum", "k8s.pod.name")}
}
