package query

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// tolerance is the float rounding that Gaugehouse allows itself.
const tolerance = 1e-9

// JSON is Gaugehouse's JSON API.
type JSON struct{ URL string }

func (j JSON) request(query Query, scope workload.Scope) (call.Request, error) {
	type object = map[string]any
	q := query.JSON
	filters := []object{{"key": "__name__", "operator": "eq", "value": q.Metric}}
	for _, key := range slices.Sorted(maps.Keys(q.Matching)) {
		filters = append(filters, object{"key": key, "operator": "re", "value": q.Matching[key]})
	}
	aggregation := object{"function": q.Function, "interval": model.Duration(q.Interval).String()}
	if q.Function == "rate" {
		aggregation["per"] = "1s"
	}
	body, err := json.Marshal(object{
		"queries": object{"A": object{"type": "metrics", "filters": filters, "aggregation": aggregation,
			"groupBy": object{"attribute": append([]string{}, q.By...), "function": q.Across}}},
		"expression": "A", "start": scope.Start, "end": scope.End, "step": scope.Step,
	})
	return call.Request{Method: http.MethodPost, URL: j.URL + "/query/" + scope.Project + "/metrics",
		Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, err
}

// check wants every value, and no others.
func (JSON) check(t Try, want workload.Answer) error {
	got, err := parseAnswer(t.JSON, t.body)
	if err != nil {
		return err
	}
	if t.Ingesting {
		unsettled := func(p workload.Point, _ float64) bool { return p.Time >= t.scope.End }
		maps.DeleteFunc(got, unsettled)
		maps.DeleteFunc(want, unsettled)
	}
	for point, w := range want {
		g, found := got[point]
		if !found {
			return fmt.Errorf("%v is missing, want %v", point, w)
		}
		if math.Abs(g-w) > tolerance*max(1, math.Abs(w)) {
			return fmt.Errorf("%v is %v, want %v", point, g, w)
		}
	}
	for point, g := range got {
		if _, found := want[point]; !found {
			return fmt.Errorf("%v is %v, want no point", point, g)
		}
	}
	return nil
}

func parseAnswer(q workload.Query, body []byte) (workload.Answer, error) {
	var response struct {
		Results []struct {
			Attributes map[string]string
			Points     [][2]float64
		}
	}
	if err := json.Unmarshal(body, &response); err != nil {
		return nil, err
	}
	answer := workload.Answer{}
	for _, result := range response.Results {
		group := q.Group(result.Attributes)
		for _, p := range result.Points {
			point := workload.Point{Group: group, Time: int64(p[0])}
			if _, seen := answer[point]; seen {
				return nil, fmt.Errorf("%v is given twice", point)
			}
			answer[point] = p[1]
		}
	}
	return answer, nil
}
