package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const nameKey = "__name__"

type filter struct {
	Key      string `json:"key"`
	Operator string `json:"operator"`
	Value    string `json:"value"`
}

// tree is a filter of the whole language: a leaf, or else an or or an and.
type tree struct {
	Key      string `json:"key,omitempty"`
	Operator string `json:"operator,omitempty"`
	Value    any    `json:"value,omitempty"`
	Or       []tree `json:"or,omitempty"`
	And      []tree `json:"and,omitempty"`
}

// query is ungrouped if across is empty. Its times are seconds from the epoch.
type query struct {
	filters                         []filter
	trees                           []tree
	function, across                string
	by                              []string
	start, end, step, interval, per int64
	shaping
	// formula, if set, is over this query as A and the operand as B.
	formula string
	operand *query
}

// firstHour asks for the minutes of the hour that begins with the epoch.
func firstHour(function string, filters ...filter) query {
	return query{function: function, filters: filters, start: -1, end: 3600, step: 60}
}

func named(name string) filter { return filter{nameKey, "eq", name} }

func (q query) body() []byte {
	queries := object{"A": q.fields()}
	if q.operand != nil {
		queries["B"] = q.operand.fields()
	}
	return marshal(object{"start": epoch/second + q.start, "end": epoch/second + q.end, "step": q.step, "queries": queries, "expression": q.formula})
}

func (q query) fields() object {
	var filters []any
	for _, f := range q.filters {
		filters = append(filters, f)
	}
	for _, f := range q.trees {
		filters = append(filters, f)
	}
	fields := q.shaping.fields()
	fields["filters"], fields["groupBy"] = filters, object{"attribute": q.by, "function": q.across}
	fields["aggregation"] = object{"function": q.function, "interval": q.interval, "per": q.per}
	return fields
}

type result struct {
	Name, Unit string
	Attributes map[string]string
	Buckets    [][2]any
	Points     []sample
}

// sample has its time in seconds from the epoch, and its value as it was written.
type sample struct {
	at    int64
	value string
}

func (s *sample) UnmarshalJSON(text []byte) error {
	var pair []json.RawMessage
	if err := json.Unmarshal(text, &pair); err != nil {
		return err
	}
	err := json.Unmarshal(pair[0], &s.at)
	if s.at, s.value = s.at-epoch/second, string(pair[1]); len(pair) > 2 {
		s.value += string(pair[2])
	}
	return err
}

func (h *house) ask(t *testing.T, project string, body []byte, headers ...string) response {
	t.Helper()
	return post(t, h.Addresses().HTTP+"/query/"+project+"/metrics", body, headers...)
}

func (h *house) query(t *testing.T, project string, q query) []result {
	t.Helper()
	results, _ := h.queryWithSource(t, project, q)
	return results
}

func (h *house) queryWithSource(t *testing.T, project string, q query) (_ []result, source string) {
	t.Helper()
	return h.answerTo(t, project, q.body())
}

func (h *house) answerTo(t *testing.T, project string, body []byte) (_ []result, source string) {
	t.Helper()
	reply := h.ask(t, project, body)
	require.Equal(t, http.StatusOK, reply.status, "%s\n%s", body, reply.body)
	var decoded struct {
		Results []result
		Stats   struct{ Source string }
	}
	require.NoError(t, json.Unmarshal([]byte(reply.body), &decoded))
	return decoded.Results, decoded.Stats.Source
}

// lines returns each result as in: name{key=value} [unit] 60:5 120:7.
func (h *house) lines(t *testing.T, project string, q query) []string {
	t.Helper()
	return linesOf(h.query(t, project, q))
}

func linesOf(results []result) (lines []string) {
	for _, r := range results {
		line := title(r.Name, r.Attributes)
		if r.Unit != "" {
			line += " [" + r.Unit + "]"
		}
		if r.Buckets != nil {
			line += fmt.Sprint(" ", r.Buckets)
		}
		for _, s := range r.Points {
			line += fmt.Sprintf(" %d:%s", s.at, s.value)
		}
		lines = append(lines, line)
	}
	return lines
}

func title(name string, attributes map[string]string) string {
	if len(attributes) == 0 {
		return name
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		pairs = append(pairs, key+"="+attributes[key])
	}
	return name + "{" + strings.Join(pairs, ",") + "}"
}
