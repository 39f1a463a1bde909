package query

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

const (
	panelStep = time.Hour
	// wholeRange stands for a dashboard's range, which a short fleet cuts.
	wholeRange = "$range"
	// instantsApart is how far an instant moves from one round to the next.
	instantsApart = 7 * time.Second
)

// panel is what a query has as part of a dashboard.
type panel struct {
	// total asks for one value over the whole span: an instant in PromQL, and the sum of the hours in JSON.
	total bool
	// like is what the generator computes for the PromQL, where there is no JSON.
	like *workload.Query
}

// Dashboard is the queries of one long range.
type Dashboard struct {
	Name   string
	Panels []Query
	// Narrow is not one of the panels. Its windows are of five minutes.
	Narrow Query
}

// Queries returns the panels, and then Narrow.
func (d Dashboard) Queries() []Query { return append(slices.Clone(d.Panels), d.Narrow) }

// The queries of a long history.
var (
	Dashboards = []Dashboard{dashboard(7), dashboard(30)}
	// LongRanges are those of all the dashboards.
	LongRanges = slices.Concat(Dashboards[0].Queries(), Dashboards[1].Queries())
	// LastHour should not be slowed by it.
	LastHour = slices.Concat(Probes, Lookups)
)

// WholeHotWindow reads, with its first interval, all but five minutes of the default hot window.
func WholeHotWindow() Query {
	q := rangeOnePod
	q.Span = 110 * time.Minute
	return q
}

func dashboard(days int) Dashboard {
	d := Dashboard{Name: fmt.Sprintf("month_%dd", days)}
	place := func(name string, q Query, p panel) Query {
		q.Name, q.Span, q.panel = d.Name+"_"+name, time.Duration(days)*24*time.Hour, &p
		return q
	}
	hourly := func(q Query) Query {
		json := *q.JSON
		json.Interval = panelStep
		q.JSON, q.PromQL = &json, strings.ReplaceAll(q.PromQL, "[5m]", "[1h]")
		return q
	}
	d.Panels = []Query{
		place("sum_rate", hourly(rangeSumRate), panel{}),
		place("regex", hourly(rangeRegex), panel{}),
		place("topk", hourly(rangeTopK), panel{}),
		place("gauges", Query{count: perPod(1), // no service has two pods
			PromQL: `avg by (service_name) (avg_over_time(runtime_gauge_05[1h]))`,
			JSON:   &workload.Query{Metric: "runtime.gauge.05", Function: "avg", Interval: panelStep, By: []string{"service.name"}, Across: "avg"},
		}, panel{}),
		place("one_pod", hourly(rangeOnePod), panel{}),
		place("increase", Query{count: exactly(3),
			PromQL: `sum by (status) (increase(http_requests_total[` + wholeRange + `]))`,
			JSON:   &workload.Query{Metric: "http.requests", Function: "increase", Interval: panelStep, By: []string{"status"}, Across: "sum"},
		}, panel{total: true}),
	}
	d.Narrow = place("sum_rate_5m", rangeSumRate, panel{like: rangeSumRate.JSON})
	d.Narrow.JSON = nil
	return d
}

// fitted cuts a panel's span to the fleet's.
func (q Query) fitted(fleet *workload.Fleet) Query {
	q.Span = min(q.Span, fleet.End().Sub(fleet.Start))
	q.PromQL = strings.ReplaceAll(q.PromQL, wholeRange, model.Duration(q.Span).String())
	return q
}

// EndOfRound returns where a panel ends some rounds before the last: on a step, as Grafana aligns it, or for a total off it.
func (q Query) EndOfRound(fleet *workload.Fleet, before int) time.Time {
	if q.panel.total {
		return fleet.End().Add(-time.Duration(before+1) * instantsApart)
	}
	return fleet.End().Truncate(panelStep).Add(-time.Duration(before) * panelStep)
}

func (q Query) panelScope(end int64) workload.Scope {
	scope := q.scope(end)
	scope.Step = int64(panelStep / time.Second)
	return scope
}

// instant reports whether the query is one in PromQL.
func (q Query) instant() bool { return q.Span == 0 || q.panel != nil && q.panel.total }
