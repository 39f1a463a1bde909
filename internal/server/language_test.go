package server_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
)

func fromEachSource(t *testing.T, test func(t *testing.T, h *house, source string)) {
	for source, since := range map[string]int64{"hot": epoch - 20*day, "clickhouse": never} {
		t.Run(source, func(t *testing.T) { test(t, start(t, hotSince(since)), source) })
	}
}

// inFirstHour completes a request.
func inFirstHour(request object) []byte {
	request["start"], request["end"], request["step"] = epoch/second-1, epoch/second+3600, 60
	return marshal(request)
}

type wholeReply struct {
	Results []struct {
		result
		Query, Legend string
	}
	Warnings []string
	Explain  []*execute.Explanation
}

func (h *house) askWhole(t *testing.T, project string, request object) (decoded wholeReply) {
	t.Helper()
	reply := h.ask(t, project, inFirstHour(request))
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	require.NoError(t, json.Unmarshal([]byte(reply.body), &decoded))
	return decoded
}

func TestTextStaysDataInTheWholeLanguage(t *testing.T) {
	t.Parallel()
	texts := append(slices.Clone(awkwardTexts), "{{.v}}", "{{k}}", "9", "10", "-1.5", "1e2", "0x10", "1_0", " 9", "Inf", "NaN", "5.", "0.1", "0.10000000000000002")
	fromEachSource(t, func(t *testing.T, h *house, _ string) {
		const project = "text/a"
		var points []point
		for _, text := range append(texts, "") {
			points = append(points, gaugeAt("x", 60, 1, attribute{"k", text}))
		}
		h.write(t, project, points...)
		likeEscapes := strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)
		for i, text := range texts {
			leaves := []tree{
				{Operator: "in", Value: []string{text, "abc", texts[(i+1)%len(texts)]}}, {Operator: "nin", Value: []string{text, "abd"}},
				{Operator: "contains", Value: text}, {Operator: "like", Value: "%" + likeEscapes.Replace(text)}, {Operator: "nlike", Value: likeEscapes.Replace(text) + "_%"},
				{Operator: "regex", Value: regexp.QuoteMeta(text)}, {Operator: []string{">", ">=", "<", "<="}[i%4], Value: text},
			}
			queries, variables := object{}, object{"text": text}
			for j, leaf := range leaves {
				// A variable may have any name, and hold anything.
				name := fmt.Sprintf("%d%s.", j, text)
				variables[name] = leaf.Value
				queries[fmt.Sprint(j, text)] = object{
					"filters": []any{named("x"), tree{Key: "k", Operator: leaf.Operator, Value: "{{." + name + "}}"}},
					"legend":  strings.ReplaceAll(text, "{{", "") + "|{{ k }}|{{.text}}|{{__name__}}{{none}}",
				}
			}
			got := map[string][]string{}
			for _, r := range h.askWhole(t, project, object{"queries": queries, "variables": variables}).Results {
				got[r.Query] = append(got[r.Query], r.Attributes["k"])
				assert.Equal(t, strings.ReplaceAll(text, "{{", "")+"|"+r.Attributes["k"]+"|"+text+"|x", r.Legend)
			}
			for j, leaf := range leaves {
				want := slices.DeleteFunc(append(slices.Clone(texts), ""), func(text string) bool { return !leaf.accepts(text) })
				assert.ElementsMatch(t, want, got[fmt.Sprint(j, text)], "%s %q", leaf.Operator, leaf.Value)
			}
		}
	})
}

// Past a size, percentiles and distinct counts come from sketches. They keep to their stated errors, and are the same wherever points lie.
func TestSketches(t *testing.T) {
	t.Parallel()
	var r *rand.Rand
	draws := map[string]func() float64{
		"skewed": func() float64 { return math.Exp(3 * r.NormFloat64()) },
		"signed": func() float64 { return math.Round(100 * r.NormFloat64()) },
		"vast":   func() float64 { return math.Ldexp(r.Float64()-0.3, r.IntN(2000)-1000) },
		"edges": func() float64 {
			return []float64{math.Inf(-1), 7, 7, math.MaxFloat64, math.Inf(1), math.NaN(), 7, 7}[r.IntN(8)]
		},
	}
	sent, exact := map[string][]point{}, map[string][]float64{}
	for name, draw := range draws {
		r = rand.New(rand.NewPCG(*seed, uint64(name[1])))
		for i := range 150 {
			s := &series{kind: gauge, name: name, attributes: []attribute{{"i", strconv.Itoa(i)}}}
			for at := range int64(40) {
				value := draw()
				if sent[name] = append(sent[name], point{series: s, time: epoch + (at+1)*second, value: value}); !math.IsNaN(value) {
					exact[name] = append(exact[name], value)
				}
			}
		}
		slices.Sort(exact[name])
	}
	answers := map[string]map[string]string{}
	fromEachSource(t, func(t *testing.T, h *house, source string) {
		answers[source] = map[string]string{}
		for name, points := range sent {
			h.write(t, "sketch/a", points...)
			h.write(t, "sketch/a", points[:1000]...)
			ask := func(function string) float64 {
				q := firstHour(function, named(name))
				q.across = function
				written := h.query(t, "sketch/a", q)[0].Points[0].value
				answers[source][name+function] = written
				value, err := strconv.ParseFloat(strings.Trim(written, `"`), 64)
				require.NoError(t, err)
				return value
			}
			for _, percent := range []float64{0, 1, 25, 50, 75, 90, 99, 99.9, 100} {
				got, want := ask(fmt.Sprint("p", percent)), exactPercentile(percent/100, exact[name])
				assert.True(t, got == want || math.Abs(got-want) <= eval.SketchError*math.Abs(want), "%s p%v is %v, not %v", name, percent, got, want)
			}
			distinct := float64(len(slices.Compact(slices.Clone(exact[name]))))
			assert.InDelta(t, distinct, ask("count_distinct"), math.Floor(distinct/2048)*2048*3*0.008, name)
		}
	})
	assert.Equal(t, answers["hot"], answers["clickhouse"])
}

func TestTraceIDs(t *testing.T) {
	t.Parallel()
	id := func(n byte) string { return hex.EncodeToString(slices.Repeat([]byte{n}, 16)) }
	fromEachSource(t, func(t *testing.T, h *house, _ string) {
		for _, words := range []string{
			fmt.Sprintf("k=a 1@60 exemplar:1@10:%s: exemplar:9@20:%s: exemplar:99@30:: 1@300 exemplar:4@100:%s: exemplar:1@10:%[1]s: 1@360", id(1), id(2), id(3)),
			fmt.Sprintf("k=b 1@60 exemplar:5@50:%s: exemplar:7@55:%s: exemplar:0@58:%s:", id(4), id(1), id(5)),
		} {
			h.write(t, "traces/a", parsePoints(t, gauge, "x", strings.Fields(words))...)
		}
		ask := func(fields object) []string {
			fields["filters"] = named("x")
			results, _ := h.answerTo(t, "traces/a", inFirstHour(object{"queries": object{"A": fields}}))
			return strings.Fields(strings.NewReplacer(id(1), "1", id(2), "2", id(3), "3", id(4), "4", id(5), "5", `"`, "").Replace(strings.Join(linesOf(results), " ")))
		}
		assert.Equal(t, strings.Fields("x{k=a} 60:1[2,1] 300:1[3] 360:1[] x{k=b} 60:1[1,4,5]"), ask(object{"exemplars": true}))
		assert.Equal(t, strings.Fields("x 60:2[2,1,4] 300:1[3] 360:1[]"), ask(object{"exemplars": 3, "groupBy": object{"function": "sum"}}))
		assert.Equal(t, strings.Fields("x 60:1[2] 120:1[2] 300:1[] 360:1[] 420:1[]"),
			ask(object{"exemplars": 1, "groupBy": object{"function": "max"}, "aggregation": object{"interval": 120}}))
	})
}

func TestExplain(t *testing.T) {
	t.Parallel()
	fromEachSource(t, func(t *testing.T, h *house, source string) {
		h.write(t, "explain/a", parsePoints(t, counter, "x", strings.Fields("@pod=p k=it's (0,60]=5 (0,120]=9"))...)
		reply := h.askWhole(t, "explain/a", object{"explain": true, "expression": "A*2", "queries": object{"A": object{
			"filters": []filter{named("x"), {"k", "eq", "it's"}}, "groupBy": object{"function": "sum"}, "limit": 3,
		}}})
		assert.Equal(t, []sample{{60, "10"}, {120, "8"}}, reply.Results[0].Points)
		require.Len(t, reply.Explain, 2)
		plan := reply.Explain[0]
		assert.Equal(t, []string{"A", "explain/a", source}, []string{plan.Query, plan.Project, plan.Source})
		assert.Contains(t, plan.Steps, "select 1 series of 1 metrics, for 1 results")
		assert.Contains(t, plan.Steps, "keep the first 3 results")
		assert.Contains(t, reply.Explain[1].Steps[0], "compute A*2")
		var tables, parameters []string
		for _, s := range plan.Statements {
			assert.Equal(t, source != "hot", s.Ran)
			assert.NotContains(t, s.SQL, "it's")
			tables = append(tables, regexp.MustCompile(`FROM (\w+)`).FindStringSubmatch(s.SQL)[1])
			for _, value := range s.Parameters {
				parameters = append(parameters, value)
			}
		}
		assert.Equal(t, []string{"metrics", "resources", "series", "points"}, tables)
		assert.Contains(t, parameters, "it's")
	})
}

// A query across projects answers as one project would that had all their series, each labelled.
func TestJSONAcrossProjects(t *testing.T) {
	t.Parallel()
	fromEachSource(t, func(t *testing.T, h *house, _ string) {
		d := dice{Rand: rand.New(rand.NewPCG(*seed, 3))}
		var labelled []point
		for _, project := range []string{"shop/web", "shop/api", "other/web"} {
			points := append(d.histogramHistory(), d.stream(&series{kind: counter, name: "c", attributes: []attribute{{"__project__", "forged"}}}, integers, epoch)...)
			h.write(t, project, points...)
			copies := map[*series]*series{}
			for _, p := range points {
				if copies[p.series] == nil {
					copies[p.series] = new(*p.series)
					copies[p.series].resource = append(slices.Clip(p.resource), attribute{"__project__", project})
					copies[p.series].attributes = append(slices.Clip(p.attributes), attribute{"__project__", project})
				}
				if p.series = copies[p.series]; project != "other/web" {
					labelled = append(labelled, p)
				}
			}
		}
		var queries []query
		for _, pair := range [][2]string{{"increase", ""}, {"increase", "sum"}, {"count", "avg"}, {"last", "p50"}, {"p90", "p90"}, {"heatmap", "sum"}} {
			for _, by := range [][]string{nil, {"zone"}, {"__project__", "zone"}} {
				q := query{function: pair[0], across: pair[1], filters: []filter{{nameKey, "re", "p[he]"}}, end: 3 * 86400, step: 6 * 3600}
				if pair[0] == "increase" {
					q.filters[0] = everything
				}
				if q.across != "" {
					q.by = by
				}
				q.trees = pick(d, nil, []tree{{Key: "__project__", Operator: "like", Value: "%/web"}},
					[]tree{{Or: []tree{{Key: "__project__", Operator: "=", Value: "shop/api"}, {Key: "k", Operator: "=", Value: "a"}}}})
				queries = append(queries, q)
			}
		}
		h.compare(t, "shop/*", oracle{points: labelled}, queries)
	})
}

func TestWhatAnAnswerCannotSay(t *testing.T) {
	t.Parallel()
	h := start(t)
	const project = "warned/a"
	for _, words := range []string{
		"gauge g k=a 1@60", "gauge other k=a 1@60", "gauge far z=1 1@60", `summary s (0,60]=1 {"quantileValues":[{"quantile":0.5,"value":2}]}`,
		`histogram h k=a (0,60]=1 {"explicitBounds":[1],"bucketCounts":[1,0]}`, `histogram h k=b (0,60]=1 {"explicitBounds":[2],"bucketCounts":[1,0]}`,
	} {
		h.run(t, nil, project, "write "+words)
	}
	of := func(name, function string) object {
		return object{"filters": filter{nameKey, "re", name}, "aggregation": object{"function": function}}
	}
	merged := of("h", "p50")
	merged["groupBy"] = object{"function": "p50"}
	for warning, request := range map[string]object{
		"only a histogram has a heatmap": {"queries": object{"A": of("g|h", "heatmap")}},
		"is a summary":                   {"queries": object{"A": of("s", "p50")}},
		"no bound in common":             {"queries": object{"A": merged}},
		`as "B" has none`:                {"queries": object{"A": of("g", "max"), "B": of("nothing", "")}, "expression": "A+B"},
		"join only where":                {"queries": object{"A": of("g", "max"), "B": of("far", "max")}, "expression": "A+B"},
	} {
		assert.Contains(t, strings.Join(h.askWhole(t, project, request).Warnings, ";"), warning)
	}
	reply := h.ask(t, project, inFirstHour(object{"queries": object{"A": of("g|other", "max")}, "expression": "A+1"}))
	assert.Equal(t, http.StatusUnprocessableEntity, reply.status)
	assert.Contains(t, reply.body, "two results with the attributes")
}

func TestJSONQueriesKeepToTheLimits(t *testing.T) {
	t.Parallel()
	for since, limit := range map[int64]string{never: "1", epoch - 20*day: "2"} {
		h := start(t, hotSince(since), withConfigText(t, `
projects:
  p/series: {limits: {query_series: `+limit+`}}
  p/points: {limits: {query_points: 5}}
  p/memory: {limits: {query_memory: 4KiB}}
  p/range: {limits: {query_range: 30m}}`))
		for _, name := range []string{"series", "points", "memory", "range"} {
			for _, k := range []string{"a", "b", "c"} {
				h.run(t, nil, "p/"+name, "write gauge x k="+k+" 1@60 2@120")
			}
			for _, function := range []string{"max", "p50"} {
				reply := h.ask(t, "p/"+name, firstHour(function, named("x")).body())
				assert.Equal(t, http.StatusUnprocessableEntity, reply.status, name)
				assert.Contains(t, reply.body, "query_"+name+" of project p/"+name)
			}
			within := firstHour("max", named("x"), filter{"k", "eq", "a"})
			within.end = 600
			assert.Len(t, h.query(t, "p/"+name, within), 1)
		}
	}
}
