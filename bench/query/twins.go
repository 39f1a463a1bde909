package query

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

const (
	// functionStep is also the window. With ends on whole steps, both languages then give the same points.
	functionStep = time.Minute
	functionEnds = 4
	// functionMargin keeps every window clear of the series' first points, which systems count differently.
	functionMargin = 8 * time.Minute
)

// FunctionSetBack returns how long before the data's end a try of one of Functions ends.
func FunctionSetBack(try int) time.Duration { return time.Duration(try%functionEnds) * functionStep }

// Language asks Functions in JSON.
type Language struct{ JSON }

func (Language) scope(q Query, end int64) workload.Scope {
	step := int64(functionStep / time.Second)
	end -= end % step
	return workload.Scope{Project: workload.DefaultProject, Start: end - int64(q.Span/functionStep)*step, End: end, Step: step}
}

func (l Language) request(q Query, scope workload.Scope) (call.Request, error) {
	f := q.function
	return l.post(object{"queries": json.RawMessage(f.json), "expression": cmp.Or(f.formula, "A"), "explain": f.explain}, scope)
}

// Check wants an answer that is not empty. AgreesWith checks its values.
func (Language) Check(_ *workload.Fleet, tries ...Try) error {
	for _, t := range tries {
		if !regexp.MustCompile(t.function.shows).Match(t.body) {
			return t.wrong(fmt.Errorf("it has no %s", t.function.shows))
		}
	}
	return notEmpty(Try.resultsAsSeries, tries)
}

// Twin asks Functions in MetricsQL.
type Twin struct{ PromQL }

// scope begins at the end of the first window.
func (Twin) scope(q Query, end int64) workload.Scope {
	scope := Language{}.scope(q, end)
	scope.Start += scope.Step
	return scope
}

// Check wants an answer that is not empty.
func (Twin) Check(_ *workload.Fleet, tries ...Try) error { return notEmpty(Try.series, tries) }

func notEmpty(parse func(Try) (model.Matrix, error), tries []Try) error {
	for _, t := range tries {
		matrix, err := parse(t)
		if err == nil && !slices.ContainsFunc(matrix, func(s *model.SampleStream) bool { return len(s.Values) > 0 }) {
			err = errors.New("it is empty")
		}
		if err != nil {
			return t.wrong(err)
		}
	}
	return nil
}

// AgreesWith compares a try of one of Functions with its twin's, on the labels that both answers have.
func (t Try) AgreesWith(twin Try) error {
	if err := t.compareTwin(twin); err != nil {
		return t.wrong(fmt.Errorf("%s: against %s: %w", t.function.json, t.PromQL, err))
	}
	return nil
}

func (t Try) compareTwin(twin Try) error {
	ours, err := t.resultsAsSeries()
	if err != nil {
		return err
	}
	theirs, err := twin.series()
	if err != nil {
		return err
	}
	if len(ours) != len(theirs) {
		return fmt.Errorf("%d results, want %d", len(ours), len(theirs))
	}
	got, want, err := onSharedLabels(ours, theirs)
	if err != nil {
		return err
	}
	first, last := model.TimeFromUnix(twin.scope.Start), model.TimeFromUnix(twin.scope.End)
	switch t.function.steps {
	case innerSteps:
		outer := func(p point, _ float64) bool { return p.time == first || p.time == last }
		maps.DeleteFunc(got, outer)
		maps.DeleteFunc(want, outer)
	case lastStep:
		maps.DeleteFunc(want, func(p point, _ float64) bool { return p.time != last })
	}
	return got.equal(want, cmp.Or(t.function.tolerance, tolerance))
}

// resultsAsSeries gives an answer in JSON its twin's form. The legend becomes a label, and a heatmap cumulative buckets.
func (t Try) resultsAsSeries() (matrix model.Matrix, err error) {
	var response struct {
		Results []struct {
			Legend     model.LabelValue
			Attributes map[string]model.LabelValue
			Buckets    [][2]any
			Points     [][2]any // without trace ids
		}
	}
	if err := json.Unmarshal(t.body, &response); err != nil {
		return nil, err
	}
	for _, result := range response.Results {
		series := make(model.Matrix, max(1, len(result.Buckets)))
		for i := range series {
			labels := model.Metric{"legend": result.Legend}
			for key, value := range result.Attributes {
				labels[model.LabelName(strings.ReplaceAll(key, ".", "_"))] = value
			}
			if len(result.Buckets) > 0 {
				labels[model.BucketLabel] = model.LabelValue(fmt.Sprint(result.Buckets[i][1]))
			}
			series[i] = &model.SampleStream{Metric: labels}
		}
		for _, p := range result.Points {
			at, timed := p[0].(float64)
			values, isList := p[1].([]any)
			if !isList {
				values = p[1:]
			}
			total := 0.0
			for i, value := range values {
				number, finite := value.(float64)
				if !timed || !finite || len(values) != len(series) {
					return nil, fmt.Errorf("%v has the point %v", result.Attributes, p)
				}
				total += number
				series[i].Values = append(series[i].Values, model.SamplePair{Timestamp: model.TimeFromUnix(int64(at)), Value: model.SampleValue(total)})
			}
		}
		matrix = append(matrix, series...)
	}
	return matrix, nil
}
