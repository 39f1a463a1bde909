package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

const (
	// pagesProject is where GitLab's pages read: project 7 of group 3.
	pagesProject       = "3/7"
	oneTrace, twoTrace = "5b8e0c1f9a7d4e02b3c6d1f0a9e84c77", "00000000000000000000000000000002"
	awkwardText        = "a'b\"c\\d,eq,e%f\x00é☃ {{.x}}"
)

// page makes a call as GitLab's proxy does, with the names and values of parameters in turn.
func (h *house) page(t *testing.T, call string, parameters ...string) response {
	t.Helper()
	form := url.Values{}
	for pair := range slices.Chunk(parameters, 2) {
		form.Add(pair[0], pair[1])
	}
	return send(t, http.MethodGet, h.Addresses().HTTP+"/observability/v1/"+call+"?"+form.Encode(), nil,
		"X-GitLab-Namespace-id", "3", "X-GitLab-Project-id", "7")
}

func (h *house) pageBody(t *testing.T, call string, parameters ...string) string {
	t.Helper()
	reply := h.page(t, call, parameters...)
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	require.NotContains(t, reply.body, "null")
	return reply.body
}

type listedMetric struct {
	Name, Type, Description string
	Attributes              []string
	Last                    int64 `json:"last_ingested_at"`
	Traced                  int64 `json:"timestamp_of_datapoint_with_traceId"`
}

func (h *house) listed(t *testing.T, parameters ...string) (metrics []listedMetric, keys []string) {
	t.Helper()
	var reply struct {
		Metrics []listedMetric
		Keys    []string `json:"all_available_attributes"`
	}
	require.NoError(t, json.Unmarshal([]byte(h.pageBody(t, "metrics/autocomplete", parameters...)), &reply))
	return reply.Metrics, reply.Keys
}

func TestGitLabListsMetrics(t *testing.T) {
	t.Parallel()
	hotAndCold(t, func(t *testing.T, h *house) {
		now := time.Now().UnixNano() / second * second
		at := func(s series, time int64) point { return point{series: &s, time: time, value: int64(1)} }
		depth := series{kind: gauge, name: "queue.depth", attributes: []attribute{{"queue", "mail"}}, more: object{"description": "Old words"}}
		h.write(t, pagesProject, at(depth, epoch-day))
		depth.resource, depth.attributes, depth.more = []attribute{{"zone", "a"}}, nil, object{"description": "Waiting jobs"}
		h.write(t, pagesProject, at(depth, now-minute), at(depth, now-minute+1500e6), at(depth, now-5*hour),
			at(series{kind: counter, name: "Queue.Done"}, epoch+3*hour).withTrace(10790, oneTrace).withTrace(10700, oneTrace),
			at(series{kind: upDown, name: "Queue.Done", unit: "s", attributes: []attribute{{"k", "v"}}}, epoch+hour),
			at(series{kind: histogram, name: "Queue.Done"}, epoch-3*day).withTrace(-3*86400, twoTrace),
			at(series{kind: exponential, name: awkwardText, attributes: []attribute{{awkwardText, "v"}}}, now+2*hour))
		h.write(t, "3/8", at(series{kind: gauge, name: "secret", resource: []attribute{{"secret", "v"}}}, now).withTrace(0, oneTrace), at(depth, now))

		metrics, keys := h.listed(t)
		assert.Equal(t, []string{awkwardText, "k", "queue", "zone"}, keys)
		assert.Equal(t, []listedMetric{
			{"Queue.Done", "Sum", "", []string{"k"}, epoch + 3*hour, 0},
			{"Queue.Done", "Histogram", "", []string{}, epoch - 3*day, 0},
			{awkwardText, "ExponentialHistogram", "", []string{awkwardText}, now + 2*hour, 0},
			{"queue.depth", "Gauge", "Waiting jobs", []string{"queue", "zone"}, now - minute + 1500e6, 0},
		}, metrics)

		for want, parameters := range map[string][]string{
			"Sum Histogram Gauge":  {"search", "UEUE", "limit", "50"},
			"Sum Histogram":        {"search", "queue", "limit", "2"},
			"Gauge":                {"search", "queue", "search", "dep", "attributes", "zone", "attributes", "queue"},
			"ExponentialHistogram": {"starts_with", awkwardText, "attributes", awkwardText},
			"":                     {"starts_with", "ueue"},
			" ":                    {"attributes", "zone", "attributes", "k"},
			"  ":                   {"trace_id", awkwardText},
		} {
			metrics, allKeys := h.listed(t, parameters...)
			kinds := []string{}
			for _, m := range metrics {
				kinds = append(kinds, m.Type)
			}
			assert.Equal(t, strings.Fields(want), kinds, parameters)
			assert.Equal(t, keys, allKeys)
		}
		metrics, _ = h.listed(t, "trace_id", "5B8E0C1F-9a7d-4e02-b3c6-d1f0a9e84c77", "trace_id", twoTrace)
		require.Len(t, metrics, 2)
		assert.Equal(t, []int64{epoch + 10790*second, epoch - 3*day}, []int64{metrics[0].Traced, metrics[1].Traced})

		assert.JSONEq(t, fmt.Sprintf(`{"name":"queue.depth","type":"gauge","description":"Waiting jobs","last_ingested_at":%d,
			"attribute_keys":["queue","zone"],"supported_aggregations":["1m","1h","1d"],
			"supported_functions":["avg","sum","min","max","count","p50","p75","p90","p95","p99"],
			"default_group_by_attributes":["*"],"default_group_by_function":"avg"}`, now-minute+1500e6),
			h.pageBody(t, "metrics/searchmetadata", "mname", "queue.depth", "mtype", "GAUGE"))
		assert.Contains(t, h.pageBody(t, "metrics/searchmetadata", "mname", "Queue.Done", "mtype", "Histogram"), `"attribute_keys":[]`)
		assert.Contains(t, h.pageBody(t, "metrics/searchmetadata", "mname", awkwardText), `"exponentialhistogram"`)
		assert.Equal(t, http.StatusNotFound, h.page(t, "metrics/searchmetadata", "mname", "secret", "mtype", "Gauge").status)
		assert.Equal(t, http.StatusNotFound, h.page(t, "metrics/searchmetadata", "mname", "queue.depth", "mtype", "Sum").status)

		// Retention now begins within the day of the sum's last point, and after it.
		h.restart(t, func(cfg *server.Config) { cfg.Retention = model.Duration(now - epoch - 4*hour) })
		metrics, _ = h.listed(t, "search", "done")
		assert.Empty(t, metrics)
		assert.Equal(t, http.StatusNotFound, h.page(t, "metrics/searchmetadata", "mname", "Queue.Done", "mtype", "Sum").status)
	})
}

func TestGitLabUsageCountsEachOfAProjectsPointsOnce(t *testing.T) {
	t.Parallel()
	h := start(t)
	// Two days of one month.
	first := epoch
	if time.Unix(0, epoch).UTC().Month() != time.Unix(0, epoch+day).UTC().Month() {
		first -= day
	}
	seconds := (first - epoch) / second
	delta := point{series: &series{kind: counter, name: "d"}, delta: true, start: first, time: first + minute, value: 0.25}
	other := delta
	other.value = 0.5
	for range 2 {
		h.write(t, pagesProject, gaugeAt("x", seconds, 1), gaugeAt("x", seconds+86399, 1).withTrace(seconds, oneTrace), delta, other,
			point{series: &series{kind: histogram, name: "h"}, time: first + day, value: int64(0)})
		h.operate(t, "flush")
	}
	h.write(t, "3/8", gaugeAt("x", seconds+1, 1))

	year, month, _ := time.Unix(0, first).UTC().Date()
	amounts := func(unit string, one, two int) string {
		return fmt.Sprintf(`{"%d":{"start_ts":%d,"end_ts":%d,"aggregated_total":%d,"aggregated_per_feature":{"metrics":%[4]d},`+
			`"data":{"metrics":[[%d,%d],[%d,%d]]},"data_breakdown":"daily","data_unit":%q}}`, month, time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).UnixNano(),
			time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).UnixNano(), one+two, first, one, first+day, two, unit)
	}
	assert.Equal(t, `{"events":`+amounts("", 4, 1)+`,"storage":`+amounts("bytes", 4+32+2*8, 8+8)+`}`,
		h.pageBody(t, "analytics/storage", "month", fmt.Sprint(int(month)), "year", fmt.Sprint(year)))
	assert.Contains(t, h.pageBody(t, "analytics/storage", "month", "6", "year", "2020"), `"aggregated_total":0,"aggregated_per_feature":{"metrics":0},"data":{"metrics":[]}`)

	h.restart(t, func(cfg *server.Config) { cfg.Retention = model.Duration(time.Now().UnixNano() - first - 10*minute) })
	assert.Contains(t, h.pageBody(t, "analytics/storage", "month", fmt.Sprint(int(month)), "year", fmt.Sprint(year)), `{"events":`+amounts("", 1, 1))
}

func TestGitLabReadsOnEveryRoute(t *testing.T) {
	t.Parallel()
	h := start(t)
	h.write(t, pagesProject, gaugeAt("x", 0, 1))
	h.write(t, "default/9", gaugeAt("x", 0, 1))
	for prefix, usage := range map[string]string{"/v3/query/9": "/analytics", "/observability/v1": "/analytics/storage", "/v1": "/analytics/storage"} {
		for call, want := range map[string]string{
			"/metrics/autocomplete": `"name":"x"`, "/metrics/search?mname=x&mtype=Gauge&period=7d": `"name":"x"`,
			"/metrics/searchmetadata?mname=x&mtype=Gauge": `"name":"x"`, usage: `"data_unit":"bytes"`,
		} {
			reply := send(t, http.MethodGet, h.Addresses().HTTP+prefix+call, nil, "X-GitLab-Namespace-id", "3", "X-GitLab-Project-id", "7")
			assert.Equal(t, http.StatusOK, reply.status, prefix+call)
			assert.Contains(t, reply.body, want, prefix+call)
		}
	}
	for path, want := range map[string]string{
		"/observability/v1/alerts": `[]`, "/v1/alerts": `[]`, "/v3/query/10/metrics/autocomplete": `{"metrics":[],"all_available_attributes":[]}`,
	} {
		assert.Equal(t, want, send(t, http.MethodGet, h.Addresses().HTTP+path, nil).body)
	}
	for want, call := range map[string][]string{
		"limit":       {"metrics/autocomplete", "limit", "many"},
		"not UTF-8":   {"metrics/autocomplete", "search", "\xff"},
		"mname":       {"metrics/searchmetadata"},
		"[Gauge Sum ": {"metrics/searchmetadata", "mname", "x", "mtype", "Meter"},
		"month":       {"analytics/storage", "month", "13"},
	} {
		reply := h.page(t, call[0], call[1:]...)
		assert.Equal(t, http.StatusBadRequest, reply.status, call)
		assert.Contains(t, reply.body, want)
	}
}
