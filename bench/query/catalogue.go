package query

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// The benchmark's own queries, by what they read.
var (
	// Wide are ranges over many series.
	Wide = []Query{rangeSumRate, rangeRegex, rangeTopK, rangeP99}
	// Heavy read many series.
	Heavy = slices.Concat([]Query{alertRatio}, Wide)
	// Light read few.
	Light = []Query{alertOneService, rangeOnePod}
	// Core is all of them.
	Core = slices.Concat(Heavy, Light)
	// Alerts are those that rules would ask.
	Alerts = []Query{alertOneService, alertRatio}
	// Probes read the whole hour in JSON, the cheapest first.
	Probes = []Query{rangeOnePod, rangeSumRate}
)

const window = 5 * time.Minute

var (
	alertRatio = Query{
		Name: "alert_ratio", count: exactly(workload.Services),
		PromQL: `sum by (service_name) (rate(http_requests_total{status="500"}[5m])) / sum by (service_name) (rate(http_requests_total[5m]))`,
	}
	alertOneService = Query{
		Name: "alert_one_service", count: exactly(1),
		PromQL: `sum(rate(http_requests_total{service_name="service-07",status="500"}[5m]))`,
		JSON: &workload.Query{Metric: "http.requests", Function: "rate", Interval: window,
			Matching: map[string]string{"service.name": "service-07", "status": "500"}, Across: "sum"},
	}
	rangeOnePod = Query{
		Name: "range_one_pod", Span: time.Hour, count: exactly(32), ungrouped: true,
		PromQL: `rate(cpu_seconds_total{k8s_pod_name="` + somePod + `"}[5m])`,
		JSON: &workload.Query{Metric: "cpu.seconds", Function: "rate", Interval: window,
			Matching: map[string]string{"k8s.pod.name": somePod}, By: []string{"cpu", "state"}, Across: "sum"},
	}
	rangeSumRate = Query{
		Name: "range_sum_rate", Span: time.Hour, count: exactly(10),
		PromQL: `sum by (route) (rate(http_requests_total[5m]))`,
		JSON: &workload.Query{Metric: "http.requests", Function: "rate", Interval: window,
			By: []string{"route"}, Across: "sum"},
	}
	rangeRegex = Query{
		Name: "range_regex", Span: time.Hour, count: exactly(8),
		PromQL: `avg by (k8s_namespace_name) (rate(cpu_seconds_total{state=~"user|system",service_name=~"service-1.*"}[5m]))`,
		JSON: &workload.Query{Metric: "cpu.seconds", Function: "rate", Interval: window,
			Matching: map[string]string{"state": "user|system", "service.name": "service-1.*"},
			By:       []string{"k8s.namespace.name"}, Across: "avg"},
	}
	// topk picks five pods at each step, and JSON the five with the highest mean.
	rangeTopK = Query{
		Name: "range_topk", Span: time.Hour, count: func(pods int) (int, int) { return 5, pods }, top: true,
		PromQL: `topk(5, max by (k8s_pod_name) (max_over_time(runtime_gauge_02[5m])))`,
		JSON: &workload.Query{Metric: "runtime.gauge.02", Function: "max", Interval: window,
			By: []string{"k8s.pod.name"}, Across: "max", Limit: 5},
	}
	rangeP99 = Query{
		Name: "range_p99", Span: 30 * time.Minute, count: exactly(workload.Services), Histograms: true,
		PromQL: `histogram_quantile(0.99, sum by (le, service_name) (rate(http_duration_seconds_bucket[5m])))`,
	}
)

const (
	labelsLookup = "labels"
	seriesLookup = "series"
	oneService   = `http_requests_total{service_name="service-07"}`
)

// Lookups are the calls behind Grafana's variables and query editor. Systems
// differ in whether they add job and instance, scope labels and target_info.
var Lookups = []Query{
	{Name: "lookup_labels", Span: time.Hour, lookup: labelsLookup, count: between(21, 22)},
	{Name: "lookup_resource_values", Span: time.Hour, lookup: "label/k8s_pod_name/values", count: perPod(1)},
	{Name: "lookup_point_values", Span: time.Hour, lookup: "label/route/values", count: exactly(10)},
	{Name: "lookup_names", Span: time.Hour, lookup: "label/__name__/values", count: between(20, 21)},
	{Name: "lookup_matched_values", Span: time.Hour, lookup: "label/k8s_pod_name/values", PromQL: oneService, count: perPodOfAService(1)},
	{Name: "lookup_series", Span: time.Hour, lookup: seriesLookup, PromQL: oneService, count: perPodOfAService(60)},
}

// VariedAlerts names the queries that Alert draws.
var VariedAlerts = Query{Name: "alert_varied", count: exactly(1)}

// Alert draws a query like alert_one_service, with any service, status and usual window.
func Alert(rng *rand.Rand) Query {
	statuses, windows := [...]string{"200", "404", "500"}, [...]string{"1m", "2m", "5m", "10m", "15m"}
	q := VariedAlerts
	q.PromQL = fmt.Sprintf(`sum(rate(http_requests_total{service_name=%q,status=%q}[%s]))`,
		workload.ServiceName(rng.IntN(workload.Services)), statuses[rng.IntN(len(statuses))], windows[rng.IntN(len(windows))])
	return q
}
