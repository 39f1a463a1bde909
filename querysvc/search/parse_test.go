package search_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const aFilter = `{"key":"__name__","operator":"eq","value":"x"}`

var project = schema.Project{Tenant: "shop", Name: "cart"}

// parse writes FILTERS out as a valid list of filters.
func parse(body string) (*search.Context, error) {
	return search.Parse(project, []byte(strings.ReplaceAll(body, "FILTERS", `"filters":[`+aFilter+`]`)), time.Unix(1_800_000_000, 5e8))
}

func withQuery(fields string) string { return `{"queries":{"A":{` + fields + `}}}` }

func withTop(fields string) string { return `{` + fields + `,"queries":{"A":{FILTERS}}}` }

func TestWholeSearchContext(t *testing.T) {
	got, err := parse(`{"authContext":{"project":"other/secret"},"backendContext":{"type":"x"},"correlationContext":{},
		"start":"2027-01-15T09:00:00+01:00","end":1800000600.5,"step":60,"variables":{"code":500},
		"queryContext":{"expression":"B","queries":{"A":{FILTERS},"B":{"type":"metrics",
			"filters":[{"key":"code","operator":"neq","value":"{{.code}}"}],
			"aggregation":{"function":"rate","interval":"5m"},
			"groupBy":{"attribute":["queue","__name__","queue"],"function":"max"},"sortBy":{},"legend":{}}}}}`)
	require.NoError(t, err)
	matcher, err := eval.NewMatcher(eval.NotEqual, "500")
	require.NoError(t, err)
	assert.Equal(t, &search.Context{Project: project, Start: 1_800_000_000_000, End: 1_800_000_600_500, Step: time.Minute,
		Queries: []search.Query{{
			Name: "B", Filters: []search.Filter{{Key: "code", Matcher: matcher}}, Function: eval.Rate, Per: 5 * time.Minute,
			Grid:    eval.Grid{First: 1_800_000_060_000, Step: 60_000, Interval: 300_000, Windows: 15},
			GroupBy: &search.GroupBy{Keys: []string{"queue"}, Function: eval.Max},
		}}}, got)
}

func TestDefaults(t *testing.T) {
	for body, want := range map[string]string{
		withQuery(`FILTERS`):                                          "1799996401 to 1800000001 by 60 over 60 per 1s, <nil>",
		withTop(`"end":7200,"step":"15s"`):                            "3600 to 7200 by 15 over 15 per 1s, <nil>",
		withTop(`"start":0,"end":604800`):                             "0 to 604800 by 3600 over 3600 per 1s, <nil>",
		withQuery(`FILTERS,"groupBy":{}`):                             "1799996401 to 1800000001 by 60 over 60 per 1s, <nil>",
		withQuery(`FILTERS,"groupBy":{"attribute":["a"]}`):            "1799996401 to 1800000001 by 60 over 60 per 1s, &{[a] sum}",
		withQuery(`FILTERS,"aggregation":{"interval":"5m"}`):          "1799996401 to 1800000001 by 300 over 300 per 5m0s, <nil>",
		withQuery(`FILTERS,"aggregation":{"interval":10,"per":"1h"}`): "1799996401 to 1800000001 by 10 over 10 per 1h0m0s, <nil>",
	} {
		c, err := parse(body)
		require.NoError(t, err, body)
		q := c.Queries[0]
		assert.Equal(t, want, fmt.Sprintf("%d to %d by %d over %d per %v, %v",
			c.Start/1000, c.End/1000, q.Grid.Step/1000, q.Grid.Interval/1000, q.Per, q.GroupBy), body)
	}
}

func TestErrorsNameTheField(t *testing.T) {
	var tooMany []string
	for i := range 33 {
		tooMany = append(tooMany, fmt.Sprintf(`"%d":{FILTERS}`, i))
	}
	withFilter := func(fields string) string { return withQuery(`"filters":[` + aFilter + `,{` + fields + `}]`) }
	for _, c := range [][2]string{
		{``, "the body: the JSON is empty"},
		{`{"queries":}`, "the body: not JSON at byte"},
		{`[]`, "the body: expected an object"},
		{withQuery(`FILTERS`) + `{}`, "the body: there is more"},
		{withTop(`"from":1`), `the body: unknown field "from"`},
		{`{}`, "queries: it needs 1 to 32"},
		{`{"queries":[]}`, "queries: expected an object"},
		{`{"queries":{` + strings.Join(tooMany, ",") + `}}`, "queries: it needs 1 to 32"},
		{withTop(`"queryContext":{}`), "queries: give the queries here or in queryContext"},
		{`{"queryContext":{"queries":{"A":{}}}}`, "queryContext.queries.A.filters: it needs"},
		{withTop(`"expression":"A/B"`), "expression: "},
		{withTop(`"start":"yesterday"`), "start: "},
		{withTop(`"start":2,"end":1`), "start: it is after the end"},
		{withTop(`"end":1800000000000`), "end: 1800000000000 is not between"},
		{withTop(`"end":"NaN"`), "end: "},
		{withTop(`"step":0.5`), "step: "},
		{withTop(`"step":-60`), "step: "},
		{withTop(`"start":0,"end":100001,"step":1`), "step: 1s gives 100001 points"},
		{withQuery(`FILTERS,"type":"logs"`), "queries.A.type: "},
		{withQuery(`FILTERS,"having":1`), `queries.A: unknown field "having"`},
		{withQuery(`"filters":{}`), "queries.A.filters: expected a list"},
		{withQuery(`"filters":[` + strings.Repeat(aFilter+",", 100) + aFilter + `]`), "queries.A.filters: it needs 1 to 100"},
		{withFilter(`"key":"k","operator":"re","value":"` + strings.Repeat("a", 128<<10) + `"`), "queries.A.filters[1].value: with it the values"},
		{withFilter(`"operator":"eq","value":1`), "queries.A.filters[1].key: it is missing"},
		{withFilter(`"key":"k","operator":"like","value":1`), "queries.A.filters[1].operator: "},
		{withFilter(`"key":"k","operator":"eq"`), "queries.A.filters[1].value: it is missing"},
		{withFilter(`"key":"k","operator":"eq","value":[]`), "queries.A.filters[1].value: expected a string"},
		{withFilter(`"key":"k","operator":"re","value":"a)|(b"`), "queries.A.filters[1].value: error parsing regexp"},
		{withFilter(`"key":"k","operator":"eq","value":"{{.env}}"`), "variables.env: it is missing"},
		{withQuery(`FILTERS,"aggregation":{"function":"p99"}`), "queries.A.aggregation.function: "},
		{withQuery(`FILTERS,"aggregation":{"function":1}`), "queries.A.aggregation.function: expected a string"},
		{withQuery(`FILTERS,"aggregation":{"interval":"11y"}`), "queries.A.aggregation.interval: "},
		{withQuery(`FILTERS,"aggregation":{"per":"often"}`), "queries.A.aggregation.per: "},
		{withQuery(`FILTERS,"groupBy":{"function":"rate"}`), "queries.A.groupBy.function: "},
		{withQuery(`FILTERS,"groupBy":{"attribute":[` + strings.Repeat(`"k",`, 100) + `"k"]}`), "queries.A.groupBy.attribute: it has 101 keys"},
	} {
		if _, err := parse(c[0]); assert.Error(t, err, c[0]) {
			assert.True(t, strings.HasPrefix(err.Error(), c[1]), "%s\ngave %v", c[0], err)
		}
	}
}

func TestByteOrderMarks(t *testing.T) {
	plain := withQuery(`"filters":[` + aFilter + `]`)
	want, err := parse(plain)
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for _, body := range []string{"\uFEFF" + plain, wide} {
		got, err := parse(body)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
