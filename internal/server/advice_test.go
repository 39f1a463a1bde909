package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights"
)

func init() {
	moreProbes = append(moreProbes, map[string]probe{
		"GET " + adminapi.Prefix + "/insights/advice": {need: gatekeeper.Read, parameters: onDay(0)},
		"POST " + adminapi.Prefix + "/insights/preview": {
			need: gatekeeper.Read, shows: true, parameters: untilFirstHour(), body: `{"metrics":["*"],"drop":["absent"]}`,
		},
	})
}

func untilFirstHour() string { return "end=" + time.Unix(0, epoch+hour).UTC().Format(time.RFC3339) }

// smallFleet has 40 pods of 2 services, with 3 routes in each metric, and 4 points a series in 2 minutes.
func smallFleet(metrics ...series) (points []point) {
	for pod := range 40 {
		resource := []attribute{
			{"service.name", fmt.Sprint("s", pod%2)}, {"cloud.region", "eu"},
			{"k8s.pod.name", fmt.Sprint("p", pod)}, {"k8s.pod.uid", fmt.Sprint("u", pod)}, {"service.instance.id", fmt.Sprint("i", pod)},
		}
		for _, m := range metrics {
			for route := range 3 {
				s := &series{kind: m.kind, name: m.name, resource: resource, attributes: []attribute{{"route", fmt.Sprint("/", route)}}}
				for at := int64(30); at <= 120; at += 30 {
					points = append(points, point{series: s, start: epoch + second, time: epoch + at*second, value: at})
				}
			}
		}
	}
	return points
}

func (h *house) preview(t *testing.T, project, rules string) (report insights.PreviewReport) {
	t.Helper()
	reply := h.request(t, project, http.MethodPost, adminapi.Prefix+"/insights/preview?sort=name&"+untilFirstHour(), rules)
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	require.NoError(t, json.Unmarshal([]byte(reply.body), &report))
	return report
}

func TestAdviceCanBePastedAndComesTrue(t *testing.T) {
	t.Parallel()
	const project, odd = "shop/web", `odd: "name", #1`
	h := start(t, hotSince(epoch-day), withConfigText(t, "limits: {}"))
	points := smallFleet(series{kind: counter, name: "requests"}, series{kind: counter, name: odd}, series{kind: gauge, name: "depth"},
		series{kind: counter, name: "by.pod"}, series{kind: counter, name: "by.instance"})
	h.write(t, project, points...)
	for _, expression := range []string{"sum by (route) (requests_total)", `by_pod_total{k8s_pod_uid="u1"}`, "sum by (instance) (by_instance_total)"} {
		require.NotEmpty(t, h.instant(t, project, "120", expression))
	}
	advise := func(project string) (insights.AdviceReport, []string) {
		report, lines := insight[insights.AdviceReport](t, h, project, "advice?saving=50&"+onDay(0)), []string{}
		for _, p := range report.Proposals {
			lines = append(lines, fmt.Sprint(p.Metrics, p.Drop, p.Saving))
		}
		return report, lines
	}
	report, lines := advise(project)
	assert.Equal(t, []string{
		`[odd: "name", #1 requests] [k8s.pod.name k8s.pod.uid service.instance.id] {240 12 228}`,
		"[by.instance by.pod] [route] {240 80 160}",
		"[depth] [k8s.pod.name k8s.pod.uid route service.instance.id] {120 10 110}",
	}, lines)
	assert.False(t, report.Conclusive)
	assert.Len(t, strings.Split(report.Config, "\n"), 7, "each rule is one line")

	foreseen := h.preview(t, project, report.Config)
	require.Len(t, foreseen.Metrics, 5)
	assert.Equal(t, insights.Effect{Series: 600, SeriesAfter: 102, Points: 2400, PointsAfter: 204}, foreseen.Sum)

	// The same points under those rules, in a project that has none from before them.
	const ruled = "shop/ruled"
	h.reconfigure(t, report.Config+strings.Replace(strings.TrimPrefix(report.Config, "projects:\n"), project, ruled, 1))
	h.write(t, ruled, points...)
	for _, m := range foreseen.Metrics {
		q := firstHour("increase", named(m.Name))
		if q.across = "sum"; m.Type == "Gauge" {
			q.function, q.across = "max", "max"
		}
		require.NotEmpty(t, h.query(t, ruled, q), "a read brings the aggregate up to date")
	}
	costs := insight[insights.MetricsReport](t, h, ruled, "metrics?sort=name&"+onDay(0))
	require.Len(t, costs.Metrics, 5)
	for i, m := range costs.Metrics {
		assert.Zero(t, m.Amounts, m.Name)
		want := foreseen.Metrics[i]
		assert.Equal(t, []int64{want.Series, want.SeriesAfter, want.PointsAfter}, []int64{m.Aggregated.RawSeries, m.Aggregated.Series, m.Aggregated.Points}, m.Name)
	}
	assert.Equal(t, insights.Aggregated{RawSeries: 600, Series: 102, Points: 204, Bytes: 204 + 8*102}, costs.Aggregated)
	assert.Empty(t, h.labelCosts(t, ruled, onDay(0)))
	assert.Len(t, h.labelCosts(t, ruled, "raw=true&metric=depth&"+onDay(0)), 6)
	for _, where := range []string{"staging", "the lake"} {
		assert.Equal(t, foreseen.Sum, h.preview(t, ruled, strings.Replace(report.Config, project, ruled, 1)).Sum, "raw points in %s", where)
		h.operate(t, "lake")
	}
	for _, aggregated := range []string{project, ruled} {
		_, lines = advise(aggregated)
		assert.Empty(t, lines, aggregated)
	}
}

func TestPreview(t *testing.T) {
	t.Parallel()
	const project = "shop/web"
	h := start(t)
	points := smallFleet(series{kind: counter, name: "requests"}, series{kind: histogram, name: "waits"})
	for range 2 {
		h.write(t, project, points...)
		h.operate(t, "flush")
	}
	h.write(t, project, point{series: &series{kind: counter, name: "requests"}, time: epoch + 2*hour, value: int64(1)})
	require.NotEmpty(t, h.instant(t, project, "120", `sum by (k8s_pod_name) (requests_total)`))

	report := h.preview(t, project, `{"metrics": "requests_total", "match": ["service.name=s1"], "keep": ["route"], "interval": "30s"}`)
	require.Len(t, report.Metrics, 1)
	m := report.Metrics[0]
	assert.Equal(t, insights.Effect{Series: 60, SeriesAfter: 3, Points: 240, PointsAfter: 12}, m.Effect)
	assert.Equal(t, []string{"cloud.region", "k8s.pod.name", "k8s.pod.uid", "service.instance.id", "service.name"}, m.Dropped)
	require.Len(t, m.UsedLabels, 1)
	assert.Equal(t, "k8s.pod.name", m.UsedLabels[0].Name)
	assert.Contains(t, m.Samples, insights.Output{Attributes: map[string]string{"route": "/1"}, Inputs: 20})

	report = h.preview(t, project, "aggregations:\n- {metrics: [waits], match: [route=/0], keep: []}\n- {metrics: ['*'], drop: [k8s_pod_name, k8s.pod.nmae], interval: 1h}")
	assert.Equal(t, insights.Effect{Series: 120, SeriesAfter: 81, Points: 480, PointsAfter: 82}, report.Metrics[1].Effect, "the first rule counts")
	assert.Contains(t, fmt.Sprint(report.Warnings), `"requests" would have no fewer series`)
	assert.Contains(t, fmt.Sprint(report.Warnings), `no series that the rules take has "k8s.pod.nmae"`)
	assert.Contains(t, h.preview(t, project, "{metrics: [absent], drop: [a]}").Warnings[0], "take no series")

	const good = "{metrics: [a], drop: [b]}"
	for _, c := range [][3]string{
		{"", "", "it has no rule for shop/web"},
		{"", "projects: {a/b: {aggregations: [" + good + "]}}", "it has no rule for shop/web"},
		{"", "metrics: [a]\ndorp: [b]", `line 2: \"dorp\" is not a key of an aggregation rule`},
		{"", "{metrics: [a], drop: [b], interval: 7s}", "divide an hour"},
		{"", "text", "expected a list of rules"},
		{"", strings.Repeat(" ", 1<<20), "too large"},
		{"range=2d", good, "of up to 24h"},
		{"end=2001-01-01T00:00:00Z", good, "past retention"},
		{"end=2999-01-01T00:00:00Z", good, "and no later"},
	} {
		reply := h.request(t, project, http.MethodPost, adminapi.Prefix+"/insights/preview?"+c[0], c[1])
		assert.Equal(t, http.StatusBadRequest, reply.status, reply.body)
		assert.Contains(t, reply.body, c[2])
	}
	h.restart(t, withConfigText(t, "limits: {query_memory: 10KiB}"))
	reply := h.request(t, project, http.MethodPost, adminapi.Prefix+"/insights/preview?"+untilFirstHour(), "{metrics: ['*'], keep: []}")
	assert.Contains(t, reply.body, "query_memory of tenant shop")
}
