package rulefile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/rulefile"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const filters = `"filters": [{"key": "day", "operator": "eq", "value": "2027-01-02"}]`

const sample = `groups:
- name: café
  interval: 30s
  labels: {team: a}
  rules:
  - alert: Down
    expr: |
      up == 0
    for: 5m
    annotations:
      summary: "{{ $labels.job }} is down"
  - alert: Busy
    above: 1e3
    query: {"queries": {"A": {` + filters + `}}}
`

func parse(t *testing.T, text string) (encoded []string) {
	t.Helper()
	groups, err := rulefile.ParseFile(strings.NewReader(text))
	require.NoError(t, err)
	for _, g := range groups {
		again, err := rulefile.Decode(g.Encoded())
		require.NoError(t, err)
		require.Equal(t, g.Encoded(), again.Encoded())
		encoded = append(encoded, g.Encoded())
	}
	return encoded
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	want := parse(t, sample)
	require.Len(t, want, 1)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF":              strings.ReplaceAll(sample, "\n", "\r\n"),
		"byte-order mark":   "\ufeff" + sample,
		"UTF-16":            utf16,
		"documents":         "---\ngroups: []\n---\n" + sample + "---\n",
		"mimirtool's":       "namespace: shop\n" + sample,
		"JSON":              `{"groups": [` + want[0] + `]}`,
		"a quoted number":   strings.Replace(sample, "1e3", `"1_000"`, 1),
		"a leading zero":    strings.Replace(sample, "1e3", "01000", 1),
		"merged keys":       strings.Replace(sample, "for: 5m", "<<: {for: 5m}", 1),
		"the query as text": strings.Replace(sample, "query: ", "query: |\n      ", 1),
		"the query as YAML": strings.Replace(sample, filters, "filters: [{key: day, operator: eq, value: 2027-01-02}]", 1),
	} {
		assert.Equal(t, want, parse(t, text), name)
	}
	for _, empty := range []string{"", "# nothing yet", "groups:"} {
		assert.Empty(t, parse(t, empty))
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	const query = `query: {queries: {A: {` + filters + `}}}`
	rule := func(keys string) string { return "groups:\n- name: g\n  rules:\n  - {" + keys + "}" }
	for text, want := range map[string]string{
		"groups:\n\t- name: g":                                                "line 2: found character",
		"- name: g":                                                           "line 1: expected a rule file",
		"\nname: g":                                                           `line 2: "name" is not a key of a rule file; there are groups,`,
		"groups: g":                                                           "line 1: groups needs a list",
		"groups:\n- rules: []":                                                `line 2: group "": it needs a name`,
		"groups:\n- name: g\n- name: g":                                       `line 3: there is already a group "g" on line 2`,
		"groups:\n- name: g\n  name: h":                                       `line 3: mapping key "name" already defined`,
		"groups:\n- name: g\n  interval: 30":                                  "line 3: interval needs a duration such as",
		"groups:\n- {name: g, interval: 10ms}":                                "line 2: group \"g\": the interval is 10ms, and must be at least 1s",
		"groups:\n- {name: g, limit: -1}":                                     "must not be negative",
		"groups:\n- {name: g, source_tenants: [a]}":                           `"source_tenants" is not a key of a group`,
		"groups: &a [*a]":                                                     "with its aliases written out",
		strings.Repeat(" ", rulefile.MaxBytes+1):                              "over the limit of 4194304 bytes",
		rule("alert: A"):                                                      `line 4: group "g", rule "A": it needs either expr`,
		rule("expr: up"):                                                      "one of 'record' or 'alert' must be set",
		rule("alert: A, expr: 'up +'"):                                        "line 4: group \"g\", rule \"A\": expr: 1:5: parse error",
		rule("alert: A, expr: 'up[5m]'"):                                      "gives a range vector",
		rule("alert: A, expr: up, fro: 1m"):                                   `line 4: "fro" is not a key of a rule`,
		rule("record: a, expr: up, for: 1m"):                                  "invalid field 'for' in recording rule",
		rule("alert: A, expr: up, above: 1"):                                  "write the comparison in expr",
		rule("alert: A, expr: up, labels: {a: {{ b }}}"):                      "line 4: labels needs a map of names to text, with quotes",
		rule("alert: A, expr: up, labels: {a: '{{ nope }}'}"):                 `function "nope" not defined`,
		rule("alert: A, expr: up, annotations: {a: '{{ $b }}'}"):              `annotation "a": template: text:1: undefined variable`,
		rule("alert: A, expr: " + strings.Repeat("1+", 3000)):                 "more than 5000",
		rule("alert: A, " + query):                                            "needs a threshold",
		rule("alert: A, above: 1, below: 2, " + query):                        "would always fire",
		rule("alert: A, above: .nan, " + query):                               "must be finite",
		rule("alert: A, above: '1,5', " + query):                              "above needs a number",
		rule("record: a, above: 1, " + query):                                 "are for alerting rules",
		rule("record: a, query: up"):                                          "query needs the body of a JSON query",
		rule("record: a, query: {end: 5}"):                                    "leave out start and end",
		rule("record: a, query: {queries: {A: {filters: []}}}"):               "query: queries.A.filters: it needs",
		rule("record: a, query: {queries: {A: &a {" + filters + "}, B: *a}}"): "several queries",
		"groups:\n- name: g\n  rules: [" + strings.Repeat("{record: a, expr: b},", 1001) + "]": "1001 rules, over the limit of 1000",
	} {
		_, err := rulefile.ParseFile(strings.NewReader(text))
		assert.ErrorContains(t, err, want, "%.200s", text)
	}
}

func TestAJSONRuleReadsTheLatestFinishedPoint(t *testing.T) {
	for settings, want := range map[[3]string][2]schema.UnixMilli{
		{"1m", "5m", "null"}:  {660_000, 960_000},
		{"1m", "5m", "5m"}:    {600_000, 900_000},
		{"10m", "5m", "null"}: {600_000, 900_000},
		{"1s", "1d", "null"}:  {946_000 - 86_400_000, 946_000},
		{"10s", "0", "null"}:  {930_000, 990_000},
	} {
		g, err := rulefile.ParseGroup(strings.NewReader(fmt.Sprintf(
			"{name: g, interval: %s, rules: [{record: a, query: {queries: {A: {%s, aggregation: {interval: %s}}}, step: %s}}]}",
			settings[0], filters, settings[1], settings[2])))
		require.NoError(t, err)
		grid := g.Rules[0].JSON.Request(schema.DefaultProject, time.Unix(999, 0)).Queries[0].Grid
		assert.Equal(t, 1, grid.Windows)
		assert.Equal(t, want, [2]schema.UnixMilli{grid.From(), grid.To()}, settings)
	}
}
