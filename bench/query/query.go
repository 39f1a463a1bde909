// Package query asks systems for their data, checks the answers against the
// generator's, and times them.
package query

import (
	"context"
	"fmt"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// Step is the step of timed queries.
const Step = 30 * time.Second

const span = time.Hour

// Query is one question, in each language.
type Query struct {
	Name   string
	JSON   workload.Query
	PromQL string
	Top    int // the PromQL form keeps only this many series at each step
}

// Timed lists the queries that the benchmark times.
var Timed = []Query{{
	Name: "range_sum_rate",
	JSON: workload.Query{Metric: "http.requests", Function: "rate", Interval: 5 * time.Minute,
		By: []string{"route"}, Across: "sum"},
	PromQL: `sum by (route) (rate(http_requests_total[5m]))`,
}, {
	Name: "range_regex",
	JSON: workload.Query{Metric: "cpu.seconds", Function: "rate", Interval: 5 * time.Minute,
		Matching: map[string]string{"state": "user|system", "service.name": "service-1.*"},
		By:       []string{"k8s.namespace.name"}, Across: "avg"},
	PromQL: `avg by (k8s_namespace_name) (rate(cpu_seconds_total{state=~"user|system",service_name=~"service-1.*"}[5m]))`,
}, {
	Name: "range_topk",
	JSON: workload.Query{Metric: "runtime.gauge.02", Function: "max", Interval: 5 * time.Minute,
		By: []string{"k8s.pod.name"}, Across: "max"},
	PromQL: `topk(5, max by (k8s_pod_name) (max_over_time(runtime_gauge_02[5m])))`,
	Top:    5,
}}

// API is a query language on a running system.
type API interface {
	// CheckStored fails unless the system holds exactly what the fleet sent.
	CheckStored(ctx context.Context, fleet *workload.Fleet) error

	request(q Query, scope workload.Scope) (call.Request, error)
	check(t Try, want workload.Answer) error
}

// Try is one timed query. Checking it takes CPU, so that is left for later.
type Try struct {
	Query
	Took time.Duration // until the body was read
	// Ingesting says that only the points before the query's end had been acknowledged.
	Ingesting bool

	api   API
	scope workload.Scope
	body  []byte
}

// Time asks for the hour up to end.
func (q Query) Time(ctx context.Context, api API, end time.Time) (Try, error) {
	return q.ask(ctx, api, workload.Scope{Project: workload.DefaultProject,
		Start: end.Add(-span).Unix(), End: end.Unix(), Step: int64(Step / time.Second)})
}

func (q Query) ask(ctx context.Context, api API, scope workload.Scope) (Try, error) {
	request, err := api.request(q, scope)
	if err != nil {
		return Try{}, err
	}
	began := time.Now()
	body, err := request.Do(ctx)
	took := time.Since(began)
	if err != nil {
		return Try{}, fmt.Errorf("%s: %w", q.Name, err)
	}
	return Try{Query: q, Took: took, api: api, scope: scope, body: body}, nil
}

// Check compares the response with the generator's answer.
func (t Try) Check(fleet *workload.Fleet) error {
	want, err := fleet.Answer(t.JSON, t.scope)
	if err != nil {
		return err
	}
	if err := t.api.check(t, want); err != nil {
		return fmt.Errorf("wrong answer to %s over %+v, seed %d: %w", t.Name, t.scope, fleet.Seed, err)
	}
	return nil
}
