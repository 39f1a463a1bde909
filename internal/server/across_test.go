package server_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

var acrossProjects = []string{"shop/a", "shop/b", "shop/c"}

// fillProjects gives them series that are alike, and some of their own.
func (h *house) fillProjects(t *testing.T) {
	t.Helper()
	resource := []attribute{{"service.name", "web"}, {"zone", "z"}}
	for n, project := range append(slices.Clone(acrossProjects), "bank/a") {
		var points []point
		for at := int64(0); at < 4*3600; at += 600 {
			add := func(kind, name string, attributes ...attribute) *point {
				p := gaugeAt(name, at, (at+1)*int64(n+1), attributes...)
				p.kind, p.resource, p.start = kind, resource, epoch-second
				points = append(points, p)
				return &points[len(points)-1]
			}
			add(gauge, "level", attribute{"k", "v"})
			add(gauge, fmt.Sprint("own", n), attribute{fmt.Sprint("key", n), project})
			jobs := add(counter, "jobs")
			if n == 1 {
				jobs.delta, jobs.start = true, jobs.time-600*second
			}
			*jobs = jobs.withTrace(at, fmt.Sprintf("%032x", at+int64(n)+1))
			took := add(histogram, "took")
			took.fields = object{"explicitBounds": []int{n + 1}, "bucketCounts": []any{took.value, 0}}
			size := add(exponential, "size")
			size.fields = object{"scale": 0, "positive": object{"offset": n, "bucketCounts": []any{size.value}}}
		}
		h.write(t, project, points...)
	}
}

func (h *house) matrix(t *testing.T, scope, query string, label model.LabelSet) (lines []string) {
	t.Helper()
	var data struct{ Result model.Matrix }
	h.data(t, scope, "query_range", url.Values{
		"query": {query}, "start": {unixSeconds(t, "0")}, "end": {unixSeconds(t, "14400")}, "step": {"1800"},
	}, &data)
	for _, s := range data.Result {
		maps.Copy(s.Metric, label)
		lines = append(lines, s.String())
	}
	slices.Sort(lines)
	return lines
}

// ofEach joins what each project answers by itself.
func ofEach(projects []string, ask func(project string) []string) (lines []string) {
	for _, project := range projects {
		lines = append(lines, ask(project)...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func TestAReadAcrossProjectsIsTheUnionOfTheirOwn(t *testing.T) {
	t.Parallel()
	for name, since := range map[string]int64{"hot": epoch - day, "cold": never, "spanning": epoch + 2*hour} {
		t.Run(name, func(t *testing.T) {
			h := start(t, hotSince(since))
			h.fillProjects(t)
			t.Run("queries", h.checkQueriesAcross)
			t.Run("look-ups", h.checkLookUpsAcross)
		})
	}
}

func (h *house) checkQueriesAcross(t *testing.T) {
	for _, query := range []string{
		"level{P}", "rate(jobs_total{P}[1h])", "sum by (__project__, le) (rate(took_bucket{P}[1h]))", "target_info{P}",
		`{__name__=~"own.",P}`, "histogram_quantile(0.5, rate(size{P}[1h]))", "level{P} / on (__project__) jobs_total{P}",
		// These are for Prometheus's engine.
		"timestamp(level{P})", "size{P}", "rate(jobs_total{P}[1h] @ end())", `count_values by (__project__) ("v", took_count{P})`,
	} {
		for matcher, projects := range map[string][]string{"": acrossProjects, `__project__!="shop/a"`: acrossProjects[1:]} {
			want := ofEach(projects, func(project string) []string {
				return h.matrix(t, project, strings.ReplaceAll(query, "P", ""), model.LabelSet{"__project__": model.LabelValue(project)})
			})
			require.GreaterOrEqual(t, len(want), len(projects), query)
			assert.Equal(t, want, h.matrix(t, "shop/*", strings.ReplaceAll(query, "P", matcher), nil), query)
		}
		assert.Empty(t, h.matrix(t, "shop/*", strings.ReplaceAll(query, "P", `__project__="bank/a"`), nil), query)
		assert.Empty(t, h.matrix(t, "nobody/*", strings.ReplaceAll(query, "P", ""), nil), query)
	}
	assert.Equal(t, []string{"{} 6"}, h.instant(t, "shop/*", "0", "sum(level)"))
	assert.Equal(t, []string{`{__project__="bank/a"} 4`}, h.instant(t, "bank/*", "0", "sum by (__project__) (level)"))
}

func (h *house) checkLookUpsAcross(t *testing.T) {
	ask := func(scope, path string, parameters ...string) []string {
		return slices.Sorted(slices.Values(h.lookUp(t, scope, path, append(parameters, "start=0", "end=14400"))))
	}
	own := func(path string, parameters ...string) []string {
		return ofEach(acrossProjects, func(project string) (lines []string) {
			for _, line := range ask(project, path, parameters...) {
				var element object
				if json.Unmarshal([]byte(line), &element) == nil {
					set, isExemplars := element["seriesLabels"].(object)
					if !isExemplars {
						set = element
					}
					set["__project__"] = project
					line = string(marshal(element))
				}
				lines = append(lines, line)
			}
			return lines
		})
	}
	for _, call := range [][]string{
		{"series", `match[]={job="web"}`}, {"label/__name__/values"}, {"label/le/values"}, {"label/key1/values", "match[]=own1"},
		{"query_exemplars", "query=jobs_total or jobs_total"},
	} {
		require.NotEmpty(t, own(call[0], call[1:]...), call)
		assert.Equal(t, own(call[0], call[1:]...), ask("shop/*", call[0], call[1:]...), call)
		assert.Empty(t, ask("nobody/*", call[0], call[1:]...), call)
	}
	assert.ElementsMatch(t, append(own("labels"), `"__project__"`), ask("shop/*", "labels"))
	assert.Equal(t, []string{`"shop/a"`, `"shop/b"`, `"shop/c"`}, ask("shop/*", "label/__project__/values"))
	assert.Equal(t, []string{`"shop/b"`}, ask("shop/*", "label/__project__/values", "match[]=own1"))
	assert.Equal(t, ask("shop/c", "label/__name__/values"), ask("shop/*", "label/__name__/values", `match[]={__project__="shop/c"}`))
	assert.Len(t, ask("shop/*", "query_exemplars", `query=jobs_total{__project__="shop/b"}`), 1)

	var metadata map[string][]object
	h.data(t, "shop/*", "metadata", nil, &metadata)
	assert.Equal(t, []string{"jobs_total", "level", "own0", "own1", "own2", "size", "took"}, slices.Sorted(maps.Keys(metadata)))
	assert.Len(t, metadata["level"], 1)
}

func TestASenderCannotPassForAnotherProject(t *testing.T) {
	t.Parallel()
	hotAndCold(t, func(t *testing.T, h *house) {
		onResource := gaugeAt("x", 0, 3, attribute{"k", "v"})
		onResource.resource = []attribute{{"__project__", "shop/b"}}
		h.write(t, "shop/a", gaugeAt("x", 0, 1, attribute{"__project__", "shop/b"}), gaugeAt("x", 0, 2, attribute{"__project__", "shop/c"}), onResource)
		h.write(t, "shop/b", gaugeAt("x", 0, 10))
		for _, query := range []string{"x", "x @ end()"} {
			assert.Equal(t, []string{`x{__project__="shop/a", k="v"} 3`, `x{__project__="shop/a"} 2`, `x{__project__="shop/b"} 10`},
				h.instant(t, "shop/*", "0", query))
		}
		assert.Equal(t, []string{"{} 10"}, h.instant(t, "shop/*", "0", `sum(x{__project__="shop/b"})`))
		assert.Equal(t, []string{`"shop/a"`, `"shop/b"`}, h.lookUp(t, "shop/*", "label/__project__/values", nil))
		assert.Len(t, h.instant(t, "shop/a", "0", "x"), 3)
	})
}

func TestAMatcherOnTheProjectReadsNoOther(t *testing.T) {
	t.Parallel()
	h := start(t)
	h.fillProjects(t)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	h.log = log
	h.restart(t, func(cfg *server.Config) { cfg.LogLevel = slog.LevelDebug })
	const selector = `jobs_total{__project__=~".*/b"}`
	for _, query := range []string{selector, "rate(" + selector + "[1h] @ end())"} {
		require.Len(t, h.instant(t, "shop/*", "3600", query), 1)
	}
	for _, path := range []string{"series", "labels", "label/job/values", "query_exemplars"} {
		require.NotEmpty(t, h.lookUp(t, "shop/*", path, []string{"match[]=" + selector, "query=" + selector}))
	}
	text, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	read := regexp.MustCompile(`shop/.`).FindAllString(string(text), -1)
	assert.Equal(t, []string{"shop/b"}, slices.Compact(read))
}

func TestRulesAndAlertsAcrossProjects(t *testing.T) {
	t.Parallel()
	h := start(t, hotSince(epoch))
	for _, project := range []string{"shop/a", "shop/b", "bank/a"} {
		h.write(t, project, gaugeAt("x", 0, 1))
		h.setGroup(t, project, "n", "{name: g, interval: 1s, rules: [{alert: Always, expr: vector(1)}]}")
	}
	alertsOf := func(scope string) func() []string {
		return func() (lines []string) {
			var data struct {
				Alerts []struct{ Labels model.LabelSet }
			}
			h.data(t, scope, "alerts", nil, &data)
			for _, alert := range data.Alerts {
				lines = append(lines, alert.Labels.String())
			}
			return lines
		}
	}
	await(t, alertsOf("shop/*"), `{__project__="shop/a", alertname="Always"}`, `{__project__="shop/b", alertname="Always"}`)
	first := h.listRules(t, "shop/*", "group_limit=1")
	require.Len(t, first.Groups, 1)
	rest := h.listRules(t, "shop/*", "group_limit=5&group_next_token="+first.GroupNextToken)
	assert.Len(t, rest.Groups, 1)
	assert.Len(t, h.listRules(t, "shop/*", "match[]="+url.QueryEscape(`{__project__="shop/b"}`)).Groups, 1)
	await(t, alertsOf("shop/a"), `{alertname="Always"}`)
	assert.NotContains(t, h.request(t, "shop/a", http.MethodGet, "/api/v1/rules", "").body, "__project__")
}
