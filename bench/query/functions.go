package query

import "strings"

// function is one part of the JSON language, and its twin in MetricsQL.
type function struct {
	name string
	// json is the inside of a query. $metric begins its filters with the metric's name and the input's filter.
	json string
	// twin has $in where the input's matcher and a comma go. It is empty if there is no twin.
	twin string

	metric    string
	formula   string  // is over the query, as A, and all of the metric by service, as B
	explain   bool    // of the request
	tolerance float64 // where the two estimate differently
	steps     steps   // at which the definitions agree
	shows     string  // matches a right answer that has no twin
}

type steps int

const (
	allSteps steps = iota
	innerSteps
	lastStep
)

const (
	requests    = "http.requests"
	gauge       = "runtime.gauge.02"
	slowGauge   = "runtime.gauge.01" // has few distinct values, for each of which a twin makes a series
	explicit    = "http.duration"
	exponential = "rpc.duration"

	gaugeWindow       = `runtime_gauge_02{$in}[1m]`
	slowWindow        = `runtime_gauge_01{$in}[1m]`
	means             = `avg_over_time(` + gaugeWindow + `)`
	explicitRises     = `increase(http_duration_seconds_bucket{$in}[1m])`
	exponentialRises  = `increase(rpc_duration_seconds_bucket{$in}[1m])`
	requestsByService = `"aggregation":{"function":"increase"},"groupBy":{"attribute":["service.name"]}`
)

var functions = []function{
	filter("or", `{"or":[{"key":"status","operator":"eq","value":"500"},{"and":[{"key":"method","operator":"eq","value":"POST"},`+
		`{"or":[{"key":"route","operator":"eq","value":"/login"},{"key":"status","operator":"eq","value":"404"}]}]}]}`,
		`status="500" or $in method="POST",route="/login" or $in method="POST",status="404"`),
	filter("in", `{"key":"route","operator":"in","value":["/","/login","/api/cart"]}`, `route=~"/|/login|/api/cart"`),
	filter("like", `{"key":"route","operator":"like","value":"/api/%s"}`, `route=~"/api/.*s"`),
	filter("contains", `{"key":"route","operator":"contains","value":"orders"}`, `route=~".*orders.*"`),
	filter("regex", `{"key":"route","operator":"regex","value":"c(art|heck)"}`, `route=~".*c(art|heck).*"`),
	filter("exists", `{"key":"route","operator":"exists"}`, `route!=""`),
	filter("greater", `{"key":"status","operator":">","value":400}`, `status=~"404|500"`),

	{name: "percentile_over_time", metric: gauge, json: each("p95"), twin: `quantile_over_time(0.95, ` + gaugeWindow + `)`},
	{name: "percentile_across", metric: gauge, json: by("avg", "p95", "pool"), twin: `quantile by (pool) (0.95, ` + means + `)`},
	// The twin's buckets are 13.6% wide.
	{name: "percentile_pooled", metric: gauge, json: by("p95", "p95", "pool"), tolerance: 0.15,
		twin: `histogram_quantile(0.95, sum by (vmrange, pool) (histogram_over_time(` + gaugeWindow + `)))`},
	{name: "distinct_over_time", metric: slowGauge, json: each("count_distinct"), twin: `distinct_over_time(` + slowWindow + `)`},
	{name: "distinct_pooled", metric: slowGauge, json: by("count_distinct", "count_distinct", "pool"),
		twin: `count by (pool) (count by (pool, value) (count_values_over_time("value", ` + slowWindow + `)))`},
	{name: "explicit_each", metric: explicit, json: each("p99"), twin: `histogram_quantile(0.99, ` + explicitRises + `)`},
	{name: "explicit_merged", metric: explicit, json: by("p99", "p99", "route"),
		twin: `histogram_quantile(0.99, sum by (le, route) (` + explicitRises + `))`},
	// The twin interpolates along a line, and not along the buckets' curve.
	{name: "exponential_each", metric: exponential, json: each("p99"), tolerance: 0.02, twin: `histogram_quantile(0.99, ` + exponentialRises + `)`},
	{name: "exponential_merged", metric: exponential, json: by("p99", "p99", "peer"), tolerance: 0.02,
		twin: `histogram_quantile(0.99, sum by (vmrange, peer) (` + exponentialRises + `))`},
	{name: "heatmap", metric: explicit, json: by("heatmap", "sum", "method"), twin: `sum by (le, method) (` + explicitRises + `)`},

	shaped("having", `"having":{"operator":">","value":300000}`, `$means > 300000`),
	shaped("sort_limit", `"sortBy":{"function":"avg"},"limit":5`, `topk_avg(5, $means)`),
	shaped("reduce_avg", `"reduceTo":"avg"`, `range_avg($means)`).at(lastStep),
	shaped("reduce_max", `"reduceTo":"max"`, `range_max($means)`).at(lastStep),
	shaped("cut_off", `"functions":{"name":"cutOffMin","args":[300000]}`, `$means >= 300000`),
	shaped("clamp", `"functions":{"name":"clampMax","args":[500000]}`, `clamp_max($means, 500000)`),
	shaped("absolute", `"functions":{"name":"absolute"}`, `abs($means)`),
	shaped("log", `"functions":{"name":"log2"}`, `log2($means)`),
	shaped("cum_sum", `"functions":{"name":"cumSum"}`, `running_sum($means)`),
	shaped("ewma", `"functions":{"name":"ewma3"}`, `smooth_exponential($means, 0.5)`),
	shaped("median", `"functions":{"name":"median3"}`, `median_over_time($means[3m:1m] offset -1m)`).at(innerSteps),
	shaped("time_shift", `"functions":{"name":"timeShift","args":["2m"]}`, `avg_over_time(`+gaugeWindow+` offset 2m)`),
	shaped("legend", `"legend":"{{k8s.pod.name}}: {{pool}}"`, `label_join($means, "legend", ": ", "k8s_pod_name", "pool")`),

	{name: "formula", metric: requests, formula: "A / B * 100", json: `$metric,{"key":"status","operator":"eq","value":"500"}],` + requestsByService,
		twin: `sum by (service_name) (increase(http_requests_total{$in status="500"}[1m])) / sum by (service_name) (increase(http_requests_total{$in}[1m])) * 100`},
	{name: "trace_ids", metric: exponential, json: by("p99", "p99", "peer") + `,"exemplars":true`, shows: `,\["`},
	{name: "explain", metric: requests, json: by("increase", "sum", "route"), explain: true, shows: `"sql"|through the cache`},
}

func each(overTime string) string { return `$metric],"aggregation":{"function":"` + overTime + `"}` }

func by(overTime, across, key string) string {
	return each(overTime) + `,"groupBy":{"attribute":["` + key + `"],"function":"` + across + `"}`
}

func filter(name, json, matchers string) function {
	return function{name: "filter_" + name, metric: requests, json: `$metric,` + json + `],` + requestsByService,
		twin: `sum by (service_name) (increase(http_requests_total{$in ` + matchers + `}[1m]))`}
}

// shaped works on the mean of each series of a gauge.
func shaped(name, json, twin string) function {
	return function{name: name, metric: gauge, json: each("avg") + "," + json, twin: strings.ReplaceAll(twin, "$means", means)}
}

func (f function) at(s steps) function {
	f.steps = s
	return f
}

// Functions has each part of the JSON language on one service and on the whole metric.
var Functions = func() (queries []Query) {
	for _, f := range functions {
		queries = append(queries,
			f.on("small", `,{"key":"service.name","operator":"eq","value":"service-07"}`, `service_name="service-07",`),
			f.on("large", "", ""))
	}
	return queries
}()

// on turns json into the request's queries.
func (f function) on(input, filter, matcher string) Query {
	queries := `"A":{` + f.json + `}`
	if f.formula != "" {
		queries += `,"B":{$metric],` + requestsByService + `}`
	}
	f.json = "{" + strings.ReplaceAll(queries, "$metric", `"filters":[{"key":"__name__","operator":"eq","value":"`+f.metric+`"}`+filter) + "}"
	return Query{Name: "fn_" + f.name + "_" + input, PromQL: strings.ReplaceAll(f.twin, "$in", matcher), function: &f}
}
