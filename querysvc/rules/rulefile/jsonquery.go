package rulefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// QueryBody is the body of a JSON query, as compact JSON with sorted keys.
// A rule gives it as a YAML map, which JSON also is, or as text.
type QueryBody []byte

// UnmarshalYAML implements yaml.Unmarshaler.
func (b *QueryBody) UnmarshalYAML(node *yaml.Node) (err error) {
	var body map[string]any
	if node.Kind == yaml.ScalarNode {
		body, err = QueryBody(node.Value).fields()
	} else {
		keepDates(node)
		err = node.Decode(&body)
	}
	if err == nil {
		*b, err = json.Marshal(body)
	}
	return err
}

// keepDates stops YAML from respelling a filter's value such as 2027-01-02.
func keepDates(node *yaml.Node) {
	if node.ShortTag() == "!!timestamp" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepDates(child)
	}
}

// MarshalYAML implements yaml.Marshaler.
func (b QueryBody) MarshalYAML() (any, error) { return string(b), nil }

// MarshalJSON implements json.Marshaler.
func (b QueryBody) MarshalJSON() ([]byte, error) { return b, nil }

// UnmarshalJSON implements json.Unmarshaler.
func (b *QueryBody) UnmarshalJSON(text []byte) error {
	*b = slices.Clone(text)
	return nil
}

func (b QueryBody) fields() (body map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(b))
	decoder.UseNumber()
	if err = decoder.Decode(&body); err == nil && !json.Valid(b) {
		err = errors.New("there is more after the JSON object")
	}
	return body, err
}

// JSONQuery is a rule's JSON query, with its thresholds.
type JSONQuery struct {
	request      *search.Context
	above, below *float64
}

// Request asks for one point of each result: the latest that is finished at a time.
func (q *JSONQuery) Request(project schema.Project, at time.Time) *search.Context {
	request := *q.request
	request.Projects, request.Queries = []schema.Project{project}, slices.Clone(request.Queries)
	step := request.Step.Milliseconds()
	request.End = schema.UnixMilli(schema.FloorDiv(at.UnixMilli(), step) * step)
	request.Start = request.End
	for i := range request.Queries {
		query := &request.Queries[i]
		query.Grid.First, query.Grid.Step, query.Grid.Windows = request.End-schema.UnixMilli(query.Shift), step, 1
		request.Start = min(request.Start, request.End-schema.UnixMilli(query.Grid.Interval))
	}
	return &request
}

// Keeps reports whether a value is past a threshold, or there is none.
func (q *JSONQuery) Keeps(value float64) bool {
	return q.above == nil && q.below == nil || q.above != nil && value > *q.above || q.below != nil && value < *q.below
}

func (r *Rule) compileJSON(every time.Duration) error {
	if err := r.checkThresholds(); err != nil {
		return err
	}
	request, err := parseQuery(r.Query, every)
	if err != nil {
		return fmt.Errorf("query: %w", err)
	}
	r.JSON, r.Text = &JSONQuery{request: request, above: r.Above, below: r.Below}, string(r.Query)
	if r.Above != nil {
		r.Text += fmt.Sprint(" above ", *r.Above)
	}
	if r.Below != nil {
		r.Text += fmt.Sprint(" below ", *r.Below)
	}
	return nil
}

func (r *Rule) checkThresholds() error {
	for _, threshold := range []*float64{r.Above, r.Below} {
		if threshold != nil && (math.IsNaN(*threshold) || math.IsInf(*threshold, 0)) {
			return errors.New("above and below must be finite")
		}
	}
	switch hasThreshold := r.Above != nil || r.Below != nil; {
	case r.Alert != "" && !hasThreshold:
		return errors.New("an alert on a JSON query needs a threshold: above, below or both")
	case r.Alert == "" && hasThreshold:
		return errors.New("above and below are for alerting rules")
	case r.Above != nil && r.Below != nil && *r.Below > *r.Above:
		return fmt.Errorf("every value is above %v or below %v, so it would always fire", *r.Above, *r.Below)
	}
	return nil
}

// parseQuery shortens a default step to the group's interval, so that a long
// window moves on with each evaluation.
func parseQuery(text QueryBody, every time.Duration) (*search.Context, error) {
	if len(text) > search.MaxBodyBytes {
		return nil, fmt.Errorf("it is over the limit of %d bytes", search.MaxBodyBytes)
	}
	body, err := text.fields()
	if err != nil {
		return nil, err
	}
	if body["start"] != nil || body["end"] != nil {
		return nil, errors.New("leave out start and end: a rule reads the latest finished point")
	}
	request, err := search.Parse(gatekeeper.Grant{Caller: "a rule"}, text, time.Now())
	if err != nil {
		return nil, err
	}
	shown, longest := 0, int64(0)
	for _, query := range request.Queries {
		needsRange := slices.ContainsFunc(query.Functions, func(call search.Call) bool { return call.Transform().Neighbours })
		if needsRange || query.ReduceTo != "" || query.Function == eval.Heatmap || query.Exemplars > 0 || request.Explain {
			return nil, errors.New("a rule reads one point, and so takes no heatmap, exemplars, explain, reduceTo, cumSum, ewma or median")
		}
		if longest = max(longest, query.Grid.Interval); !query.Hidden {
			shown++
		}
	}
	if shown != 1 {
		return nil, errors.New("it has several queries: name the rule's own in expression")
	}
	if body["step"] == nil {
		request.Step = min(request.Step, max(every.Truncate(time.Second), shortestStep(longest)))
	}
	return request, nil
}

// shortestStep bounds the buckets that a window of some milliseconds is folded from.
func shortestStep(interval int64) time.Duration {
	const mostBuckets = 1000
	return (time.Duration(interval) * time.Millisecond / mostBuckets).Truncate(time.Second)
}
