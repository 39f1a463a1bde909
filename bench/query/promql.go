package query

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// PromQL is the Prometheus HTTP API of a system that keeps all tenants together.
type PromQL struct {
	URL string
	// ShowsLate lets an answer during ingest have too few series.
	ShowsLate bool
}

func (PromQL) scope(q Query, end int64) workload.Scope { return q.scope(end) }

func (p PromQL) request(q Query, scope workload.Scope) (call.Request, error) {
	seconds := func(n int64) []string { return []string{strconv.FormatInt(n, 10)} }
	path, form := "query", url.Values{"query": {q.PromQL}, "time": seconds(scope.End)}
	switch {
	case q.lookup != "":
		path, form = q.lookup, url.Values{"start": seconds(scope.Start), "end": seconds(scope.End)}
		if q.PromQL != "" {
			form.Set("match[]", q.PromQL)
		}
	case !q.instant():
		path, form = "query_range", url.Values{"query": {q.PromQL},
			"start": seconds(scope.Start), "end": seconds(scope.End), "step": seconds(scope.Step)}
	}
	return call.Request{Method: http.MethodGet, URL: p.URL + "/api/v1/" + path + "?" + form.Encode()}, nil
}

// Call returns the call that asks a project for the query's span up to end.
func (p PromQL) Call(q Query, project string, end time.Time) (call.Request, error) {
	request, err := p.request(q, q.scope(end.Unix()))
	request.Header = http.Header{}
	request.Header.Set(call.ProjectHeader, project)
	return request, err
}

// Check wants the right number of series, so that no empty answer is timed.
// Values differ, as each peer extrapolates its own way.
func (p PromQL) Check(fleet *workload.Fleet, tries ...Try) error {
	for _, t := range tries {
		got, err := results[json.RawMessage](t)
		if err != nil {
			return t.wrong(err)
		}
		least, most := t.count(fleet.Pods)
		if t.Ingesting && p.ShowsLate {
			least = 0
		}
		if len(got) < least || len(got) > most {
			return t.wrong(fmt.Errorf("%d results, want %d to %d", len(got), least, most))
		}
	}
	return nil
}

func results[T any](t Try) ([]T, error) {
	if t.lookup != "" {
		var response struct{ Data []T }
		err := json.Unmarshal(t.body, &response)
		return response.Data, err
	}
	var response struct{ Data struct{ Result []T } }
	err := json.Unmarshal(t.body, &response)
	return response.Data.Result, err
}

// foundLabel holds a name or a value that a look-up found.
const foundLabel = "found"

// series gives every kind of answer one form. What a look-up finds has one point, of zero.
func (t Try) series() (model.Matrix, error) {
	found := func(labels model.Metric) *model.SampleStream {
		return &model.SampleStream{Metric: labels, Values: make([]model.SamplePair, 1)}
	}
	switch {
	case t.lookup == seriesLookup:
		return convert(t, found)
	case t.lookup != "":
		return convert(t, func(value model.LabelValue) *model.SampleStream { return found(model.Metric{foundLabel: value}) })
	case t.instant():
		return convert(t, func(s model.Sample) *model.SampleStream {
			return &model.SampleStream{Metric: s.Metric, Values: []model.SamplePair{{Timestamp: s.Timestamp, Value: s.Value}}}
		})
	}
	return convert(t, func(s model.SampleStream) *model.SampleStream { return &s })
}

func convert[T any](t Try, toSeries func(T) *model.SampleStream) (model.Matrix, error) {
	list, err := results[T](t)
	matrix := make(model.Matrix, len(list))
	for i, result := range list {
		matrix[i] = toSeries(result)
	}
	return matrix, err
}
