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
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const aFilter = `{"key":"__name__","operator":"eq","value":"x"}`

var grant = gatekeeper.Grant{Projects: []schema.Project{{Tenant: "shop", Name: "cart"}}}

// parse writes FILTERS out as a valid list of filters.
func parse(body string) (*search.Context, error) {
	return search.Parse(grant, []byte(strings.ReplaceAll(body, "FILTERS", `"filters":[`+aFilter+`]`)), time.Unix(1_800_000_000, 5e8))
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
	assert.Equal(t, &search.Context{Grant: grant, Text: got.Text, Start: 1_800_000_000_000, End: 1_800_000_600_500, Step: time.Minute,
		Queries: []search.Query{{
			Name: "B", Filters: search.Filters{{Key: "code", Matcher: matcher}}, Function: eval.Rate, Per: 5 * time.Minute,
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
		{withTop(`"expression":"A/B"`), `expression: "B" is not the name of a query, which are ["A"]`},
		{withTop(`"expression":"A+"`), "expression: at byte 3"},
		{withTop(`"expression":"A^2"`), "expression: write a power as pow"},
		{withTop(`"expression":"A//2"`), "expression: a / needs"},
		{withTop(`"expression":"A>2"`), "expression: at byte 2: > is not one of"},
		{withTop(`"expression":"!A"`), "expression: at byte 1: ! is not one of"},
		{withTop(`"expression":"A[1]"`), "expression: at byte 1: expected"},
		{withTop(`"expression":"A+'x'"`), "expression: 'x' is not a number"},
		{withTop(`"expression":"1+2"`), "expression: it names none of the queries"},
		{withTop(`"expression":"root(A)"`), `expression: "root" is not one of the functions [abs acos`},
		{withTop(`"expression":"pow(A)"`), "expression: pow takes two"},
		{withTop(`"expression":"` + strings.Repeat("(", 3000) + `"`), "expression: it is over the limit"},
		{`{"queries":{"A":{"expression":"B+1"},"B":{"expression":"A"}}}`, "queries.A.expression: it depends on itself"},
		{`{"queries":{"A":{FILTERS},"B":{FILTERS,"expression":"A"}}}`, `queries.B: unknown field "filters": the fields are expression,`},
		{`{"queries":{"A":{FILTERS},"B":{"expression":"A","functions":[{"name":"timeShift","args":[1]}]}}}`, "queries.B.functions[0].name: timeShift goes"},
		{`{"expression":"A*2","queries":{"A":{FILTERS,"aggregation":{"function":"heatmap"}}}}`, `expression: "A" is a heatmap`},
		{`{"queries":{"` + strings.Repeat("A", 1025) + `":{FILTERS}}}`, "queries." + strings.Repeat("A", 100) + ": its name is over the limit"},
		{`{"queries":{"A":{FILTERS},"B":{"expression":"A","unit":"` + strings.Repeat("s", 1025) + `"}}}`, "queries.B.unit: it is over the limit"},
		{`{"variables":{"v":"` + strings.Repeat("v", 3000) + `"},"queries":{"A":{FILTERS,"legend":"{{.v}}{{k}}{{.v}}"}}}`, "queries.A.legend: with its variables"},
		{withQuery(`FILTERS,"disabled":true`), "queries: all of them are disabled"},
		{withTop(`"explain":"yes"`), "explain: expected true or false, not a string"},
		{withTop(`"variables":[]`), "variables: expected an object"},
		{withTop(`"start":"yesterday"`), "start: "},
		{withTop(`"start":2,"end":1`), "start: it is after the end"},
		{withTop(`"end":1800000000000`), "end: 1800000000000 is not between"},
		{withTop(`"end":"NaN"`), "end: "},
		{withTop(`"step":0.5`), "step: "},
		{withTop(`"step":-60`), "step: "},
		{withTop(`"start":0,"end":100001,"step":1`), "step: 1s gives 100001 points"},
		{withQuery(`FILTERS,"type":"logs"`), "queries.A.type: "},
		{withQuery(`FILTERS,"orderBy":1`), `queries.A: unknown field "orderBy": the fields are filters, aggregation,`},
		{withQuery(`FILTERS,"having":1`), "queries.A.having: expected an object, not a number"},
		{withQuery(`FILTERS,"having":[{"operator":"like","value":1}]`), `queries.A.having[0].operator: "like" is not one of eq neq gt gte lt lte in nin;`},
		{withQuery(`FILTERS,"having":[{"operator":"IN","value":[1,"many"]}]`), `queries.A.having[0].value[1]: "many" is not a finite number`},
		{withQuery(`FILTERS,"sortBy":{"order":"up"}`), `queries.A.sortBy.order: "up" is not one of asc desc`},
		{withQuery(`FILTERS,"sortBy":[{"key":"k","function":"max"}]`), "queries.A.sortBy[0]: give a key or a function"},
		{withQuery(`FILTERS,"limit":1.5`), "queries.A.limit: 1.5 is not a whole number"},
		{withQuery(`FILTERS,"reduceTo":"p99"`), `queries.A.reduceTo: "p99" is not one of last sum avg min max`},
		{withQuery(`FILTERS,"exemplars":101`), "queries.A.exemplars: 101 is not a whole number from 0 to 100"},
		{withQuery(`FILTERS,"legend":{"text":"x"}`), `queries.A.legend: unknown field "text"`},
		{withQuery(`FILTERS,"legend":"{{.env}}"`), "variables.env: it is missing"},
		{withQuery(`FILTERS,"legend":"` + strings.Repeat("{{k}}", 33) + `"`), "queries.A.legend: it has more than 32"},
		{withQuery(`FILTERS,"functions":[{"name":"ewma"}]`), `queries.A.functions[0].name: "ewma" is not one of absolute clampMax`},
		{withQuery(`FILTERS,"functions":[{"name":"clampMin"}]`), "queries.A.functions[0].args: clampMin needs a threshold"},
		{withQuery(`FILTERS,"functions":[{"name":"log2","args":[1]}]`), "queries.A.functions[0].args: log2 takes none"},
		{withQuery(`FILTERS,"functions":[{"name":"ewma3","args":[2]}]`), "queries.A.functions[0].args[0]: alpha must be"},
		{withQuery(`FILTERS,"functions":[{"name":"timeShift"}]`), "queries.A.functions[0].args: timeShift needs"},
		{withQuery(`FILTERS,"aggregation":{"function":"heatmap"},"reduceTo":"sum"`), "queries.A: a heatmap takes no"},
		{withQuery(`FILTERS,"aggregation":{"function":"heatmap"},"groupBy":{"function":"max"}`), "queries.A.groupBy.function: a heatmap takes only sum"},
		{`{"step":1,"queries":{"A":{FILTERS,"aggregation":{"function":"p50","interval":"1h"}}}}`, "queries.A.aggregation.interval: its 7199 points would each merge 3600"},
		{withQuery(`"filters":[1]`), "queries.A.filters[0]: expected an object"},
		{withQuery(`"filters":{"or":[]}`), "queries.A.filters.or: it needs 1 to 100"},
		{withQuery(`"filters":{"or":[` + aFilter + `],"key":"k"}`), `queries.A.filters: unknown field "key"`},
		{withQuery(`"filters":` + strings.Repeat(`{"or":`, 17) + aFilter + strings.Repeat("}", 17)), "queries.A.filters" + strings.Repeat(".or", 17) + ": it is nested"},
		{withQuery(`"filters":[{"or":[` + strings.Repeat(aFilter+",", 99) + aFilter + `]},` + aFilter + `]`), "queries.A.filters[1]: with it the query has more than 100"},
		{withQuery(`"filters":[` + strings.Repeat(aFilter+",", 100) + aFilter + `]`), "queries.A.filters: it has 101 elements"},
		{withFilter(`"key":"k","operator":"re","value":"` + strings.Repeat("a", 128<<10) + `"`), "queries.A.filters[1].value: with it the values"},
		{withFilter(`"operator":"eq","value":1`), "queries.A.filters[1].key: it is missing"},
		{withFilter(`"key":"k","operator":"~","value":1`), `queries.A.filters[1].operator: "~" is not one of eq neq gt`},
		{withFilter(`"key":"k","value":1`), "queries.A.filters[1].operator: it is missing"},
		{withFilter(`"key":"k","operator":"exists","value":false`), "queries.A.filters[1].value: exists takes none"},
		{withFilter(`"key":"k","operator":"like","value":"a\\"`), "queries.A.filters[1].value: the pattern ends in a backslash"},
		{withFilter(`"key":"k","operator":"in","value":[{}]`), "queries.A.filters[1].value[0]: expected a string"},
		{withFilter(`"key":"k","operator":"eq"`), "queries.A.filters[1].value: it is missing"},
		{withFilter(`"key":"k","operator":"eq","value":[]`), "queries.A.filters[1].value: eq takes one value"},
		{withFilter(`"key":"k","operator":"re","value":"a)|(b"`), "queries.A.filters[1].value: error parsing regexp"},
		{withFilter(`"key":"k","operator":"eq","value":"{{.env}}"`), "variables.env: it is missing"},
		{withQuery(`FILTERS,"aggregation":{"function":"p101"}`), "queries.A.aggregation.function: "},
		{withQuery(`FILTERS,"aggregation":{"function":1}`), "queries.A.aggregation.function: expected a string"},
		{withQuery(`FILTERS,"aggregation":{"interval":"11y"}`), "queries.A.aggregation.interval: "},
		{withQuery(`FILTERS,"aggregation":{"per":"often"}`), "queries.A.aggregation.per: "},
		{withQuery(`FILTERS,"groupBy":{"function":"rate"}`), "queries.A.groupBy.function: "},
		{withQuery(`FILTERS,"groupBy":{"attribute":[` + strings.Repeat(`"k",`, 100) + `"k"]}`), "queries.A.groupBy.attribute: it has 101 elements"},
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
