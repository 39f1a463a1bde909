package query

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// PromQL is the Prometheus HTTP API of a system that keeps all tenants together.
type PromQL struct{ URL string }

func (p PromQL) request(q Query, scope workload.Scope) (call.Request, error) {
	return p.get("query_range", q.PromQL, map[string]int64{"start": scope.Start, "end": scope.End, "step": scope.Step}), nil
}

func (p PromQL) get(endpoint, expression string, seconds map[string]int64) call.Request {
	form := url.Values{"query": {expression}}
	for name, value := range seconds {
		form.Set(name, strconv.FormatInt(value, 10))
	}
	return call.Request{Method: http.MethodGet, URL: p.URL + "/api/v1/" + endpoint + "?" + form.Encode()}
}

// check wants the right number of series, so that no empty answer is timed.
// Values differ, as each peer extrapolates its own way. During ingest any
// answer passes: VictoriaMetrics shows points some seconds after it takes them.
func (PromQL) check(t Try, want workload.Answer) error {
	got, err := parseResult[model.Matrix](t.body)
	if err != nil || t.Ingesting {
		return err
	}
	groups := map[string]bool{}
	for point := range want {
		groups[point.Group] = true
	}
	most, least := len(groups), len(groups)
	if t.Top > 0 {
		least = min(t.Top, most)
	}
	if len(got) < least || len(got) > most {
		return fmt.Errorf("%d series, want %d to %d", len(got), least, most)
	}
	return nil
}

// CheckStored counts the samples of every metric.
func (p PromQL) CheckStored(ctx context.Context, fleet *workload.Fleet) error {
	end := fleet.End().Unix()
	for _, m := range fleet.Metrics {
		samplesPerPoint := map[string]int{"": 1}
		if m.Kind == workload.Histogram {
			samplesPerPoint = map[string]int{"_bucket": workload.Buckets, "_count": 1, "_sum": 1}
		}
		for suffix, samples := range samplesPerPoint {
			expression := fmt.Sprintf("sum(count_over_time(%s%s[%ds]))", m.PromName, suffix, end-fleet.Start.Unix()+1)
			body, err := p.get("query", expression, map[string]int64{"time": end}).Do(ctx)
			if err != nil {
				return err
			}
			got, err := parseResult[model.Vector](body)
			if err != nil {
				return err
			}
			if want := fleet.PointsOf(m) * samples; len(got) != 1 || got[0].Value != model.SampleValue(want) {
				return fmt.Errorf("%s is [%v], want %d", expression, got, want)
			}
		}
	}
	return nil
}

func parseResult[T model.Matrix | model.Vector](body []byte) (T, error) {
	var response struct{ Data struct{ Result T } }
	err := json.Unmarshal(body, &response)
	return response.Data.Result, err
}
