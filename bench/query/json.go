package query

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

type object = map[string]any

// JSON is Gaugehouse's JSON API.
type JSON struct{ URL, Token string }

// scope has an instant ask for the latest whole interval, as intervals end at multiples of the step.
func (JSON) scope(q Query, end int64) workload.Scope {
	if q.Span > 0 {
		return q.scope(end)
	}
	interval := int64(q.JSON.Interval / time.Second)
	return workload.Scope{Project: workload.DefaultProject, Start: end - interval - 1, End: end - interval, Step: interval}
}

func (j JSON) request(query Query, scope workload.Scope) (call.Request, error) {
	q := query.JSON
	filters := []object{{"key": "__name__", "operator": "eq", "value": q.Metric}}
	for _, key := range slices.Sorted(maps.Keys(q.Matching)) {
		operator, value := "re", q.Matching[key]
		if regexp.QuoteMeta(value) == value {
			operator = "eq"
		}
		filters = append(filters, object{"key": key, "operator": operator, "value": value})
	}
	aggregation := object{"function": q.Function, "interval": model.Duration(q.Interval).String()}
	if q.Function == "rate" {
		aggregation["per"] = "1s"
	}
	a := object{"type": "metrics", "filters": filters, "aggregation": aggregation}
	if !query.ungrouped {
		a["groupBy"] = object{"attribute": append([]string{}, q.By...), "function": q.Across}
	}
	if q.Limit > 0 {
		a["limit"] = q.Limit
	}
	if query.panel != nil && query.panel.total {
		a["reduceTo"] = "sum"
	}
	return j.post(object{"queries": object{"A": a}, "expression": "A"}, scope)
}

func (j JSON) post(request object, scope workload.Scope) (call.Request, error) {
	request["start"], request["end"], request["step"] = scope.Start, scope.End, scope.Step
	body, err := json.Marshal(request)
	return call.Request{Method: http.MethodPost, URL: j.URL + "/query/" + scope.Project + "/metrics",
		Header: http.Header{"Content-Type": {"application/json"}}, Body: body, Token: j.Token}, err
}

// Check wants the generator's values, and no others. The tries must be of one query.
func (JSON) Check(fleet *workload.Fleet, tries ...Try) error {
	answer, err := fleet.Answer(*tries[0].JSON, widest(tries))
	if err != nil {
		return err
	}
	for _, t := range tries {
		if err := t.matches(answer); err != nil {
			return t.wrong(err)
		}
	}
	return nil
}

// widest returns the scope that holds those of all the tries.
func widest(tries []Try) workload.Scope {
	all := tries[0].scope
	for _, t := range tries {
		all.Start, all.End = min(all.Start, t.scope.Start), max(all.End, t.scope.End)
	}
	return all
}

// matches compares a try with its part of an answer over a scope that may be wider.
func (t Try) matches(answer workload.Answer) error {
	got, err := parseAnswer(*t.JSON, t.body)
	if err != nil {
		return err
	}
	if t.JSON.Limit > 0 {
		if answer, err = t.limited(answer, got); err != nil {
			return err
		}
	}
	unsettled := func(p workload.Point) bool { return t.Ingesting && p.Time > t.end }
	for point, w := range answer {
		if !t.scope.Covers(point.Time, t.JSON.Interval) || unsettled(point) {
			continue
		}
		g, found := got[point]
		if !found {
			return fmt.Errorf("%v is missing, want %v", point, w)
		}
		if math.Abs(g-w) > tolerance*max(1, math.Abs(w)) {
			return fmt.Errorf("%v is %v, want %v", point, g, w)
		}
		delete(got, point)
	}
	for point, g := range got {
		if !unsettled(point) {
			return fmt.Errorf("%v is %v, want no point", point, g)
		}
	}
	return nil
}

// limited returns the answer's part for the groups that a try kept, which must be those with the highest means.
func (t Try) limited(answer, got workload.Answer) (workload.Answer, error) {
	kept := map[string]bool{}
	for point := range got {
		kept[point.Group] = true
	}
	part, sums, counts := workload.Answer{}, map[string]float64{}, map[string]float64{}
	for point, value := range answer {
		if kept[point.Group] {
			part[point] = value
		}
		if t.scope.Covers(point.Time, t.JSON.Interval) {
			sums[point.Group] += value
			counts[point.Group]++
		}
	}
	if want := min(t.JSON.Limit, len(sums)); len(kept) != want {
		return nil, fmt.Errorf("%d results, want %d", len(kept), want)
	}
	slack := tolerance
	if t.Ingesting {
		slack = 1e-3 // unfinished intervals move a mean a little
	}
	for in := range kept {
		for out, sum := range sums {
			if !kept[out] && sum/counts[out] > sums[in]/counts[in]*(1+slack) {
				return nil, fmt.Errorf("%s is kept, but %s has a higher mean", in, out)
			}
		}
	}
	return part, nil
}

// Source returns where a try in JSON was answered from: "hot" or "clickhouse".
func (t Try) Source() (string, error) {
	var response struct{ Stats struct{ Source string } }
	err := json.Unmarshal(t.body, &response)
	return response.Stats.Source, err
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
