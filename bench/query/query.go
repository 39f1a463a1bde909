// Package query asks systems for their data, times them, and checks their answers.
package query

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

const (
	step = 30 * time.Second
	// tolerance is the float rounding that Gaugehouse allows itself.
	tolerance = 1e-9
	// somePod stands for a pod's name, which depends on the seed.
	somePod = "$pod"
)

// Query is one question, in each language that can ask it. Its fleet must have
// the same number of pods in every service that has any.
type Query struct {
	Name       string
	PromQL     string          // of a look-up, its match[] if it has one
	JSON       *workload.Query // nil where that API has no such query
	Span       time.Duration   // 0 for an instant
	Histograms bool            // needs a fleet that has them

	panel     *panel    // of one of a Dashboard
	function  *function // of one of Functions
	lookup    string    // the path of a look-up, below /api/v1/
	count     count     // of the series or values that the Prometheus API returns
	ungrouped bool      // the JSON form returns each series, and By only tells them apart
	top       bool      // keeps the greatest values at each step
	sorted    bool      // the order of the series matters
}

// count says how many results an answer has, in a fleet of some size.
type count func(pods int) (least, most int)

func between(least, most int) count { return func(int) (int, int) { return least, most } }

func exactly(n int) count { return between(n, n) }

func perPod(n int) count { return func(pods int) (int, int) { return n * pods, n * pods } }

func perPodOfAService(n int) count {
	return func(pods int) (int, int) { return perPod(n)(max(1, pods/workload.Services)) }
}

// For returns the query with the name of one of the fleet's pods filled in.
func (q Query) For(fleet *workload.Fleet) Query {
	fill := strings.NewReplacer(somePod, fleet.PodName(fleet.Pods/2)).Replace
	q.PromQL = fill(q.PromQL)
	if q.function != nil {
		q.Span = fleet.End().Sub(fleet.Start) - functionMargin
	}
	if q.panel != nil {
		q = q.fitted(fleet)
	}
	if q.JSON != nil {
		filled := *q.JSON
		filled.Matching = maps.Clone(filled.Matching)
		for key, value := range filled.Matching {
			filled.Matching[key] = fill(value)
		}
		q.JSON = &filled
	}
	return q
}

// API is a query language on a running system.
type API interface {
	// Check fails if any of the tries, of which there must be one, has a wrong answer.
	Check(fleet *workload.Fleet, tries ...Try) error

	scope(q Query, end int64) workload.Scope
	request(q Query, scope workload.Scope) (call.Request, error)
}

// Try is one timed query. Checking it takes CPU, so that is left for later.
type Try struct {
	Query
	Took time.Duration // until the body was read
	// Ingesting says that only the points up to the query's end had been acknowledged.
	Ingesting bool

	end   int64
	scope workload.Scope
	body  []byte
}

// Time asks for the query's span up to end.
func (q Query) Time(ctx context.Context, api API, end time.Time) (Try, error) {
	try, err := q.ask(ctx, api, api.scope(q, end.Unix()))
	try.end = end.Unix()
	return try, err
}

func (q Query) scope(end int64) workload.Scope {
	return workload.Scope{Project: workload.DefaultProject,
		Start: end - int64(q.Span/time.Second), End: end, Step: int64(step / time.Second)}
}

func (q Query) ask(ctx context.Context, api API, scope workload.Scope) (Try, error) {
	request, err := api.request(q, scope)
	if err != nil {
		return Try{}, err
	}
	body, took, err := request.Time(ctx)
	return Try{Query: q, Took: took, scope: scope, body: body}, err
}

// SameQuestion reports whether two tries in PromQL asked the same.
func (t Try) SameQuestion(other Try) bool {
	return t.PromQL == other.PromQL && t.lookup == other.lookup && t.scope == other.scope
}

func (t Try) wrong(err error) error {
	return fmt.Errorf("wrong answer to %s from %d to %d: %w", t.Name, t.scope.Start, t.scope.End, err)
}
