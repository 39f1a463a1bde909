package query

import (
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// Costly are ranges that each take tens of milliseconds of CPU from the hot store.
var Costly = append(slices.DeleteFunc(slices.Clone(Shapes), func(q Query) bool {
	return q.Name != "shape_without" && q.Name != "shape_quantile_over_time"
}), rangeSumRate)

// Shapes are other things that dashboards and rules ask.
var Shapes = []Query{{
	Name: "shape_join", Span: time.Hour, count: perPod(1),
	PromQL: `sum by (service_name, k8s_pod_name) (rate(cpu_seconds_total{state="user"}[5m]))` +
		` / on (service_name) group_left sum by (service_name) (rate(cpu_seconds_total{state="user"}[5m]))`,
}, {
	Name: "shape_series_ratio", Span: time.Hour, count: perPodOfAService(20),
	PromQL: `rate(http_requests_total{service_name="service-07",status="500"}[5m])` +
		` / ignoring (status) rate(http_requests_total{service_name="service-07",status="200"}[5m])`,
}, {
	Name: "shape_subquery", count: exactly(workload.Services),
	PromQL: `max_over_time(sum by (service_name) (rate(http_requests_total{status="500"}[5m]))[30m:1m])`,
}, {
	Name: "shape_quantile_over_time", Span: time.Hour, count: exactly(workload.Services),
	PromQL: `max by (service_name) (quantile_over_time(0.95, runtime_gauge_02[10m]))`,
}, {
	Name: "shape_stddev", Span: time.Hour, count: exactly(6),
	PromQL: `stddev by (pool) (runtime_gauge_05)`,
}, {
	Name: "shape_irate", Span: time.Hour, count: exactly(8),
	PromQL: `sum by (state) (irate(cpu_seconds_total{k8s_namespace_name="team-3"}[1m]))`,
}, {
	Name: "shape_predict_linear", count: perPod(1),
	PromQL: `predict_linear(runtime_gauge_08{pool="heap"}[30m], 3600)`,
}, {
	Name: "shape_changes", count: exactly(workload.Services),
	PromQL: `sum by (service_name) (changes(runtime_gauge_01[15m]))`,
}, {
	Name: "shape_absent", count: exactly(1),
	PromQL: `absent(http_requests_total{service_name="retired"})`,
}, {
	Name: "shape_many_groups", Span: 30 * time.Minute, count: perPod(10),
	PromQL: `sum by (k8s_pod_name, route) (rate(http_requests_total[5m]))`,
}, {
	Name: "shape_without", Span: time.Hour, count: perPod(1),
	PromQL: `sum without (cpu, state) (rate(cpu_seconds_total{state!="idle"}[5m]))`,
}, {
	Name: "shape_name_regex", count: exactly(10),
	PromQL: `sum by (__name__) ({__name__=~"runtime_gauge_0.*"})`,
}, {
	Name: "shape_count_all", count: exactly(1),
	PromQL: `count({__name__=~".+"})`,
}, {
	Name: "shape_label_replace", Span: time.Hour, count: exactly(8),
	PromQL: `sum by (team) (label_replace(rate(cpu_seconds_total{state="user"}[5m]), "team", "$1", "k8s_namespace_name", "team-(.*)"))`,
}, {
	// About a tenth of each pod's six series pass.
	Name: "shape_comparison", count: func(pods int) (int, int) { return pods / 5, pods },
	PromQL: `runtime_gauge_02 > 900000`,
}, {
	Name: "shape_or_unless", count: perPod(1),
	PromQL: `(sum by (k8s_pod_name) (rate(http_requests_total{status="500"}[5m]))` +
		` unless on (k8s_pod_name) runtime_gauge_00{pool="heap"} > 500000)` +
		` or 0 * max by (k8s_pod_name) (runtime_gauge_00)`,
}, {
	Name: "shape_offset", Span: 30 * time.Minute, count: exactly(10),
	PromQL: `sum by (route) (increase(http_requests_total{status="200"}[5m]))` +
		` / sum by (route) (increase(http_requests_total{status="200"}[5m] offset 10m))`,
}, {
	Name: "shape_selector", Span: time.Hour, count: perPodOfAService(6),
	PromQL: `runtime_gauge_02{service_name="service-07"}`,
}, {
	Name: "shape_sorted_topk", count: exactly(10), top: true, sorted: true,
	PromQL: `sort_desc(topk(10, sum by (k8s_pod_name) (rate(cpu_seconds_total{state!="idle"}[5m]))))`,
}, {
	Name: "shape_quantile", Span: time.Hour, count: exactly(workload.Services),
	PromQL: `quantile by (service_name) (0.9, rate(cpu_seconds_total{state="user"}[5m]))`,
}}
