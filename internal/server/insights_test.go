package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/internal/server"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights"
)

func init() {
	rows := map[string]probe{}
	for _, report := range []string{"metrics", "labels", "unused"} {
		rows["GET "+adminapi.Prefix+"/insights/"+report] = probe{
			need: gatekeeper.Read, shows: report == "labels", parameters: onDay(0),
		}
	}
	for _, method := range []string{"GET ", "POST "} {
		for _, prefix := range []string{"/api/v1", "/prometheus/api/v1"} {
			rows[method+prefix+"/status/tsdb"] = probe{need: gatekeeper.Read}
		}
	}
	moreProbes = append(moreProbes, rows)
}

func onDay(fromEpoch int64) string {
	return "day=" + time.Unix(0, epoch+fromEpoch*day).UTC().Format(time.DateOnly)
}

func insight[R any](t *testing.T, h *house, project, call string) (report R) {
	t.Helper()
	reply := h.request(t, project, http.MethodGet, adminapi.Prefix+"/insights/"+call, "")
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	require.NoError(t, json.Unmarshal([]byte(reply.body), &report))
	return report
}

// metricCosts has a line for each metric: its series, earlier series, growth, came, went, points, bytes and interval.
func (h *house) metricCosts(t *testing.T, project, parameters string) (lines []string) {
	t.Helper()
	for _, m := range insight[insights.MetricsReport](t, h, project, "metrics?"+parameters).Metrics {
		lines = append(lines, fmt.Sprint(m.Name, " ", m.Amounts, m.Interval))
	}
	return lines
}

func (h *house) labelCosts(t *testing.T, project, parameters string) (lines []string) {
	t.Helper()
	for _, l := range insight[insights.LabelsReport](t, h, project, "labels?"+parameters).Labels {
		lines = append(lines, fmt.Sprintf("%s values %d%+d series %d%+d %v", l.Name, l.Values, l.ValueGrowth, l.Series, l.SeriesGrowth, l.TopValues))
	}
	return lines
}

func (h *house) unusedNames(t *testing.T, project string) (names []string) {
	t.Helper()
	for _, m := range insight[insights.MetricsReport](t, h, project, "unused?sort=name&"+onDay(0)).Metrics {
		names = append(names, m.Name)
	}
	return names
}

func latencyAt(name string, at int64, attributes ...attribute) point {
	return point{
		series: &series{kind: histogram, name: name, unit: "s", attributes: attributes}, time: at, value: int64(3),
		fields: object{"sum": 2, "explicitBounds": []float64{1}, "bucketCounts": []int{2, 1}},
	}
}

func TestInsightsCountMetricsAndLabels(t *testing.T) {
	t.Parallel()
	const project, aDay = "shop/web", 86400
	h := start(t)
	var all []point
	every := func(name, pod string, from, step, count int64, attributes ...attribute) {
		for i := range count {
			p := gaugeAt(name, from+i*step, i, attributes...)
			p.resource, p.time = []attribute{{"k8s.pod", pod}, {"zone", "eu"}}, p.time+i%3*1e6
			all = append(all, p)
		}
	}
	every("queue", "a", 0, 15, 2)
	every("queue", "b", 0, 15, 2)
	every("gone", "a", 0, 15, 2)
	every("queue", "b", aDay, 15, 20)
	every("queue", "c", aDay+7200, 15, 20)
	every("queue", "c", aDay+7200, 15, 20, attribute{"zone", "us"})
	every("slow", "b", aDay, 3*3600, 3)
	all = append(all, latencyAt("latency", epoch+day, attribute{"route", "/"}).withTrace(aDay, oneTrace))
	h.write(t, project, all...)
	h.write(t, "shop/other", gaugeAt("queue", aDay, 1, attribute{"secret", "x"}))

	queue, slow, latency, gone := "queue {3 2 1 2 1 60 84} 15", "slow {1 0 1 1 0 3 11} 10800", "latency {1 0 1 1 0 1 48} 0", "gone {0 1 -1 0 1 0 0} 0"
	for parameters, want := range map[string][]string{
		"":                          {queue, latency, slow, gone},
		"&sort=points":              {queue, slow, latency, gone},
		"&sort=interval&limit=2":    {queue, slow},
		"&sort=growth&reverse=true": {gone, latency, queue, slow},
		"&metric=latency_seconds":   {latency},
	} {
		assert.Equal(t, want, h.metricCosts(t, project, onDay(1)+parameters), parameters)
	}
	cut := insight[insights.MetricsReport](t, h, project, "metrics?limit=1&"+onDay(1))
	assert.Equal(t, "1 4 true {5 3 2 4 2 64 143}", fmt.Sprint(len(cut.Metrics), cut.Total, cut.Truncated, cut.Sum))
	assert.Equal(t, []string{"queue {0 2 -2 0 2 0 0} 0"}, h.metricCosts(t, project, onDay(3)+"&metric=queue&earlier="+onDay(0)[len("day="):]))

	assert.Equal(t, []string{
		"k8s.pod values 2+0 series 4+1 [{b 2} {c 2}]", "zone values 2+1 series 4+1 [{eu 3} {us 1}]", "route values 1+1 series 1+1 [{/ 1}]",
	}, h.labelCosts(t, project, onDay(1)))
	assert.Equal(t, []string{"k8s.pod values 2+0 series 3+1 [{c 2}]", "zone values 2+1 series 3+1 [{eu 2}]"}, h.labelCosts(t, project, onDay(1)+"&metric=queue&values=1"))
	assert.Equal(t, []string{"queue {1 0 1 1 0 1 9} 0"}, h.metricCosts(t, project, onDay(1)+"&project=shop/other"))
	assert.Empty(t, h.metricCosts(t, project, ""))

	for call, want := range map[string]string{
		"metrics?limit=0": "400 limit:", "metrics?day=soon": "400 day:", "metrics?day=2199-01-01": "400 day:", "metrics?earlier=2199-01-01": "400 earlier:",
		"labels?sort=bytes": "400 sort:", "unused?within=0": "400 within:", "metrics?limt=1": "400 .*limt", "metrics?project=shop/*": "400",
		"labels?metric=x'y": "404 no metric", "metrics?metric=none": "404 no metric",
	} {
		reply := h.request(t, project, http.MethodGet, adminapi.Prefix+"/insights/"+call, "")
		var failure adminapi.Failure
		require.NoError(t, json.Unmarshal([]byte(reply.body), &failure))
		assert.Regexp(t, "^"+want, fmt.Sprint(reply.status, " ", failure.Error), call)
	}

	// Retention now begins in the middle of an hour, after the last point of pod b's queue.
	h.restart(t, func(cfg *server.Config) {
		cfg.Retention = model.Duration(time.Now().UnixNano() - (epoch + day + 20*minute))
	})
	assert.Equal(t, []string{"queue {2 0 2 2 0 40 56} 15", "slow {1 0 1 1 0 2 10} 10800"}, h.metricCosts(t, project, onDay(1)))
	assert.Equal(t, []string{"k8s.pod values 2+2 series 3+3 [{c 2} {b 1}]", "zone values 2+2 series 3+3 [{eu 2} {us 1}]"}, h.labelCosts(t, project, onDay(1)))
	assert.Empty(t, h.metricCosts(t, project, onDay(0)))
	assert.Empty(t, h.labelCosts(t, project, onDay(0)))
}

func TestInsightsKnowWhatWasUsed(t *testing.T) {
	t.Parallel()
	for name, since := range map[string]int64{"hot": epoch - day, "cold": never} {
		t.Run(name, func(t *testing.T) {
			const project, other = pagesProject, "3/other"
			h, began := start(t, hotSince(since)), time.Now().Truncate(time.Second)
			all := []point{latencyAt("latency", epoch+10*second), gaugeAt("picked", 10, 1, attribute{"only", "here"})}
			for _, name := range []string{"by.json", "by.json.regex", "by.gitlab", "by.regex", "by.own.name", "by.rule", "filtered.out", "idle", "across"} {
				all = append(all, gaugeAt(name, 10, 1, attribute{"a.b", "1"}, attribute{"c", "1"}, attribute{"d", "1"}))
			}
			h.write(t, project, all...)
			h.write(t, other, all...)
			h.lookUp(t, project, "series", []string{"match[]=idle"})
			h.pageBody(t, "metrics/searchmetadata", "mname", "idle", "mtype", "Gauge")
			h.data(t, project, "status/tsdb", nil, nil)
			require.Len(t, h.unusedNames(t, project), len(all))

			h.query(t, project, firstHour("max", named("by.json"), filter{"c", "eq", "1"}))
			h.query(t, project, firstHour("max", filter{nameKey, "re", "by.json.re.*"}))
			h.drawn(t, during("by.gitlab", "Gauge", 0, 300)...)
			for _, expression := range []string{
				`sum by (a_b) ({__name__=~"by_reg.*", d="1"})`, `{"by.own.name"}`, `latency_seconds_bucket`, `{only="here"}`, `filtered_out{c="2"}`,
			} {
				h.instant(t, project, "20", expression)
			}
			h.instant(t, project+"|"+other, "20", `{__name__=~"acr.*", __project__="3/other"}`)
			h.setGroup(t, project, "n", fmt.Sprintf("{name: g, interval: 1s, rules: [{alert: A, expr: by_rule @ %d}]}", epoch/second+20))
			await(t, func() []string { return h.unusedNames(t, project) }, "across", "idle")

			check := func() {
				assert.Equal(t, []string{"across", "idle"}, h.unusedNames(t, project))
				assert.NotContains(t, h.unusedNames(t, other), "across")
				assert.Len(t, h.unusedNames(t, other), len(all)-1)
				for _, m := range insight[insights.MetricsReport](t, h, project, "metrics?"+onDay(0)).Metrics {
					assert.Equal(t, m.Name == "by.rule", !m.LastRuled.Before(began), m.Name)
					assert.Equal(t, !slices.Contains([]string{"by.rule", "across", "idle"}, m.Name), !m.LastQueried.Before(began), m.Name)
				}
				for metric, want := range map[string][]string{"by.regex": {"a.b", "d"}, "by.json": {"c"}, "by.own.name": nil} {
					var used []string
					for _, l := range insight[insights.LabelsReport](t, h, project, "labels?sort=name&metric="+metric+"&"+onDay(0)).Labels {
						if !l.LastUsed.IsZero() {
							used = append(used, l.Name)
						}
					}
					assert.Equal(t, want, used, metric)
				}
			}
			check()
			before := insight[insights.MetricsReport](t, h, project, "unused?"+onDay(0))
			assert.Contains(t, before.Warnings[0], "less than 2w")
			assert.Equal(t, &insights.Evidence{UnusedSince: before.UsageSince}, before.Metrics[0].Evidence)
			await(t, func() []string {
				return []string{fmt.Sprint(insight[insights.MetricsReport](t, h, project, "unused?within=1s&metric=idle&"+onDay(0)).Metrics[0].Conclusive)}
			}, "true")
			h.restart(t)
			check()
			assert.Equal(t, before.UsageSince, insight[insights.MetricsReport](t, h, project, "unused").UsageSince)
		})
	}
}

func TestTSDBStatus(t *testing.T) {
	t.Parallel()
	hotAndCold(t, func(t *testing.T, h *house) {
		const project = "shop/web"
		now, resource := time.Now().UnixNano()-second, []attribute{{"service.name", "web"}, {"k8s.pod", "a"}}
		all := []point{latencyAt("http.latency", now), gaugeAt("queue", 0, 1, attribute{"k8s.pod", "b"}), gaugeAt("queue", 0, 1, attribute{"kind", "x"})}
		for i := range all {
			all[i].time, all[i].resource = now, resource
		}
		h.write(t, project, append(all, gaugeAt("old", 0, 1))...)
		h.report(t, "shop/other", "secret", 1)
		var status struct {
			HeadStats struct{ NumSeries, NumLabelPairs, MinTime, MaxTime int64 }
			Metrics   []struct{ Name, Value any } `json:"seriesCountByMetricName"`
			Values    []struct{ Name, Value any } `json:"labelValueCountByLabelName"`
			Bytes     []struct{ Name, Value any } `json:"memoryInBytesByLabelName"`
			Pairs     []struct{ Name, Value any } `json:"seriesCountByLabelValuePair"`
		}
		h.data(t, project, "status/tsdb", nil, &status)
		head := status.HeadStats
		assert.Equal(t, []int64{7, 12, 3600_000}, []int64{head.NumSeries, head.NumLabelPairs, head.MaxTime - head.MinTime})
		assert.Equal(t, "[{http_latency_seconds_bucket 2} {queue 2} {http_latency_seconds_count 1} {http_latency_seconds_sum 1} {target_info 1}]", fmt.Sprint(status.Metrics))
		assert.Equal(t, "[{__name__ 5} {k8s_pod 2} {le 2} {job 1} {kind 1} {service_name 1}]", fmt.Sprint(status.Values))
		assert.Equal(t, "[{__name__ 195} {service_name 102} {k8s_pod 70} {job 56} {le 13} {kind 7}]", fmt.Sprint(status.Bytes))
		h.data(t, project, "status/tsdb", url.Values{"limit": {"3"}}, &status)
		assert.Equal(t, "[{job=web 7} {k8s_pod=a 6} {service_name=web 6}]", fmt.Sprint(status.Pairs))
		h.data(t, "shop/*", "status/tsdb", url.Values{"limit": {"1"}}, &status)
		assert.Equal(t, "8 [{__project__=shop/web 7}]", fmt.Sprint(status.HeadStats.NumSeries, status.Pairs))
		for _, limit := range []string{"0", "10001", "x"} {
			assert.Equal(t, http.StatusBadRequest, h.call(t, project, "status/tsdb", url.Values{"limit": {limit}}).status)
		}
	})
}

func TestInsightsTakeOnlyAProjectOfTheToken(t *testing.T) {
	t.Parallel()
	h := start(t, withAdminToken(t))
	reader := h.mint(t, "reader", "read", "shop/web")
	h.mint(t, "other", "read", "shop/api")
	for project, want := range map[string]int{"": http.StatusOK, "shop/web": http.StatusOK, "shop/api": http.StatusForbidden} {
		assert.Equal(t, want, h.administer(t, reader.Secret, http.MethodGet, "/insights/metrics?project="+project, "").status, project)
	}
}
