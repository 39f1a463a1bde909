package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// during returns the parameters of a metric between two seconds from the epoch, as GitLab's client writes them.
func during(name, kind string, from, to int64, more ...string) []string {
	iso := func(seconds int64) string {
		return time.Unix(0, epoch+seconds*second).UTC().Format("2006-01-02T15:04:05.000Z")
	}
	return append([]string{"mname", name, "mtype", kind, "start_time", iso(from), "end_time", iso(to)}, more...)
}

// drawn returns each line of a chart as its attributes and its points, at seconds from the epoch.
func (h *house) drawn(t *testing.T, parameters ...string) (lines []string) {
	t.Helper()
	var reply struct {
		Results []struct {
			Attributes map[string]string
			Values     [][3]any
		}
	}
	require.NoError(t, json.Unmarshal([]byte(h.pageBody(t, "metrics/search", parameters...)), &reply))
	for _, result := range reply.Results {
		line := fmt.Sprint(result.Attributes)[len("map"):]
		for _, value := range result.Values {
			at, err := strconv.ParseInt(value[0].(string), 10, 64)
			require.NoError(t, err)
			if line += fmt.Sprintf(" %s@%d", value[1].(string), (at-epoch)/second); len(value[2].([]any)) > 0 {
				line += fmt.Sprint(value[2])
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestGitLabChartsSuitTheirRange(t *testing.T) {
	t.Parallel()
	hotAndCold(t, func(t *testing.T, h *house) {
		h.write(t, pagesProject, gaugeAt("x", 10, 1), gaugeAt("x", 25, 3).withTrace(20, oneTrace), gaugeAt("x", 70, 8).withTrace(70, twoTrace), gaugeAt("x", 3700, 4))
		h.write(t, "3/8", gaugeAt("x", 11, 100))
		both := "[" + twoTrace + " " + oneTrace + "]"
		for end, want := range map[int64]string{
			1799:        "1@10 3@25[" + oneTrace + "] 8@70[" + twoTrace + "]",
			1800:        "2@60[" + oneTrace + "] 8@120[" + twoTrace + "]",
			3600:        "2@60[" + oneTrace + "] 8@120[" + twoTrace + "]",
			3601:        "4@3600" + both + " 4@7200",
			72 * 3600:   "4@3600" + both + " 4@7200",
			72*3600 + 1: "4@86400" + both,
		} {
			assert.Equal(t, []string{"[] " + want}, h.drawn(t, during("x", "Gauge", 0, end)...), end)
		}
		assert.Equal(t, []string{"[] 1@10"}, h.drawn(t, during("x", "Gauge", 10, 10)...))
		assert.Equal(t, `{"results":[]}`, h.pageBody(t, "metrics/search", during("x", "Gauge", 11, 11)...))

		now := (time.Now().UnixNano() - epoch) / second
		h.write(t, pagesProject, gaugeAt("live", now-100, 1), gaugeAt("live", now-5000, 1))
		assert.Equal(t, []string{fmt.Sprint("[] 1@", now-100)}, h.drawn(t, "mname", "live", "mtype", "Gauge", "period", "5m"))
		assert.Equal(t, []string{fmt.Sprint("[] 1@", (now-100+59)/60*60)}, h.drawn(t, "mname", "live", "mtype", "Gauge"))
		for _, period := range []string{"15m", "30m", "1h", "4h", "12h", "24h", "7d", "14d", "30d"} {
			assert.Len(t, h.drawn(t, "mname", "live", "mtype", "Gauge", "period", period), 1, period)
		}
	})
}

func TestGitLabChartsFilterAndGroup(t *testing.T) {
	t.Parallel()
	hotAndCold(t, func(t *testing.T, h *house) {
		at := func(value int64, zone, queue string) point {
			p := gaugeAt("x", 30, value, attribute{"queue", queue})
			p.resource = []attribute{{"zone", zone}}
			return p
		}
		sum := point{series: &series{kind: counter, name: "x", unit: "{job}"}, start: epoch, time: epoch + 30*second, value: int64(5)}
		later := sum
		later.time, later.value = epoch+45*second, int64(12)
		h.write(t, pagesProject, at(1, "a", "mail"), at(2, "a", "sms"), at(6, "b", "mail"), sum, later,
			gaugeAt(awkwardText, 30, 7, attribute{"a,b\\\x00'%☃", awkwardText}, attribute{"a", "1"}),
			gaugeAt(awkwardText, 30, 1, attribute{"a,b\\\x00'%☃", awkwardText}, attribute{"a", "2"}))
		const one, two, six = "[queue:mail zone:a] 1@30", "[queue:sms zone:a] 2@30", "[queue:mail zone:b] 6@30"
		for _, c := range []struct{ parameters, want []string }{
			{nil, []string{one, six, two}},
			{[]string{"groupby_attrs", "*", "groupby_fn", "max"}, []string{one, six, two}},
			{[]string{"groupby_attrs", "zone,queue", "groupby_fn", "avg"}, []string{one, six, two}},
			{[]string{"groupby_attrs", "zone"}, []string{"[zone:a] 1.5@30", "[zone:b] 6@30"}},
			{[]string{"groupby_attrs", "queue,absent", "groupby_fn", "sum"}, []string{"[queue:mail] 7@30", "[queue:sms] 2@30"}},
			{[]string{"groupby_attrs", "", "groupby_fn", "count"}, []string{"[] 3@30"}},
			{[]string{"groupby_fn", "count", "zone", "b"}, []string{"[queue:mail zone:b] 1@30"}},
			{[]string{"attrs", "queue,eq,mail", "attrs", "zone,neq,a"}, []string{six}},
			{[]string{"attrs", "queue,eq,mail", "attrs", "queue,eq,sms", "attrs", "zone,nre,b|c"}, []string{one, two}},
			{[]string{"attrs", "queue,re,s.{1,2}"}, []string{two}},
			{[]string{"queue", "mail", "not[zone]", "a"}, []string{six}},
			{[]string{"like[queue]", "m.*", "not_like[zone]", "b"}, []string{one}},
			{[]string{"attrs", "queue,eq,"}, nil},
		} {
			assert.Equal(t, c.want, h.drawn(t, during("x", "gauge", 0, 300, c.parameters...)...), c.parameters)
		}
		for _, function := range []string{"min", "p50", "p75", "p90", "p95", "p99"} {
			assert.Len(t, h.drawn(t, during("x", "Gauge", 0, 300, "groupby_attrs", "zone", "groupby_fn", function)...), 2, function)
		}
		assert.Equal(t, fmt.Sprintf(`{"results":[{"name":"x","type":"Sum","unit":"{job}","attributes":{},"values":[["%d","5",[]],["%d","7",[]]]}]}`, sum.time, later.time),
			h.pageBody(t, "metrics/search", during("x", "Sum", 0, 300)...))
		assert.Empty(t, h.drawn(t, during("x_total", "Sum", 0, 300)...))

		const key = "a,b\\\x00'%☃"
		assert.Equal(t, []string{"[" + key + ":" + awkwardText + "] 8@30"},
			h.drawn(t, during(awkwardText, "Gauge", 0, 300, "attrs", key+",eq,"+awkwardText, "attrs", "a,neq,{{.x}}", "groupby_attrs", key, "groupby_fn", "sum")...))
		assert.Len(t, h.drawn(t, during(awkwardText, "Gauge", 0, 300, key, awkwardText, "groupby_attrs", "a,"+key)...), 2)
	})
}

func TestGitLabChartsAddUpSeriesThatReportApart(t *testing.T) {
	t.Parallel()
	hotAndCold(t, func(t *testing.T, h *house) {
		// Each metric has two pods, whose values are 1 and 2.
		report := func(name string, every, apart int64) {
			var points []point
			for at := int64(-3590); at < 3600; at += every {
				points = append(points, gaugeAt(name, at, 1, attribute{"pod", "a"}), gaugeAt(name, at+apart, 2, attribute{"pod", "b"}))
			}
			h.write(t, pagesProject, points...)
		}
		report("together", 200, 0)
		report("seconds", 15, 7)
		report("minutes", 300, 120)
		summed := func(name string, end int64) []string {
			return h.drawn(t, during(name, "Gauge", 1, end, "groupby_attrs", "zone", "groupby_fn", "sum")...)
		}
		assert.Equal(t, []string{"[] 3@10 3@210"}, summed("together", 300))
		assert.Equal(t, []string{"[] 3@60 3@120 3@180"}, summed("seconds", 180))
		assert.Equal(t, []string{"[] 3@300"}, summed("minutes", 300))
		assert.Equal(t, []string{"[] 3@300 3@600 3@900 3@1200 3@1500 3@1800 3@2100"}, summed("minutes", 2100))
		assert.Equal(t, []string{"[pod:a] 1@10", "[pod:b] 2@130"}, h.drawn(t, during("minutes", "Gauge", 1, 300, "groupby_attrs", "pod")...))

		// One pod takes the place of another.
		for at := int64(-3590); at < 3600; at += 60 {
			h.write(t, pagesProject, gaugeAt("deployed", at, 1, attribute{"pod", fmt.Sprint(at > 100)}), gaugeAt("deployed", at+5, 2))
		}
		assert.Equal(t, []string{"[] 3@60 3@120 3@180 3@240 3@300"}, summed("deployed", 300))
	})
}

func TestGitLabHeatmaps(t *testing.T) {
	t.Parallel()
	hotAndCold(t, func(t *testing.T, h *house) {
		observed := func(kind, pod string, at, count int64, fields object) point {
			s := &series{kind: kind, name: "job.time", unit: "s", attributes: []attribute{{"pod", pod}}}
			return point{series: s, delta: true, start: epoch + (at-10)*second, time: epoch + at*second, value: count, fields: fields}
		}
		buckets := func(sum float64, counts ...int) object {
			return object{"sum": sum, "explicitBounds": []float64{0.5}, "bucketCounts": counts}
		}
		h.write(t, pagesProject,
			observed(histogram, "a", 30, 4, buckets(2, 3, 1)), observed(histogram, "b", 30, 1, buckets(0.25, 1, 0)), observed(histogram, "a", 150, 2, buckets(6, 0, 2)),
			observed(exponential, "a", 30, 3, object{"scale": 0, "positive": object{"offset": 0, "bucketCounts": []int{1, 2}}}),
			observed(exponential, "b", 40, 4, object{"scale": 1, "positive": object{"offset": 2, "bucketCounts": []int{3, 1}}}))
		heatmap := func(kind, buckets string, times []int64, rows ...[]int) string {
			var distribution [][][2]string
			for _, row := range rows {
				var cells [][2]string
				for i, count := range row {
					cells = append(cells, [2]string{fmt.Sprint(epoch + times[i]*second), fmt.Sprint(count)})
				}
				distribution = append(distribution, cells)
			}
			return fmt.Sprintf(`{"results":[{"name":"job.time","description":"","type":%q,"unit":"s","data":[{"bucketsHash":0,"buckets":%s,"distribution":%s}]}]}`,
				kind, buckets, marshal(distribution))
		}
		ask := func(kind string, end int64, more ...string) string {
			return h.pageBody(t, "metrics/search", slices.Concat(during("job.time", kind, 0, end, "mvisual", "heatmap"), more)...)
		}
		assert.Equal(t, heatmap("Histogram", `["0.5","+Inf"]`, []int64{60, 120, 180}, []int{4, 0, 0}, []int{1, 0, 2}),
			ask("Histogram", 3600, "groupby_fn", "avg", "groupby_attrs", "pod"))
		assert.Equal(t, heatmap("Histogram", `["0.5","+Inf"]`, []int64{30, 150}, []int{3, 0}, []int{1, 2}), ask("histogram", 300, "attrs", "pod,eq,a"))
		assert.Equal(t, heatmap("ExponentialHistogram", `["2","4"]`, []int64{60}, []int{1}, []int{6}), ask("ExponentialHistogram", 300))
		assert.Equal(t, `{"results":[]}`, ask("Histogram", 300, "attrs", "pod,eq,c"))
		h.write(t, pagesProject, observed(exponential, "idle", 30, 0, object{}))
		assert.Equal(t, `{"results":[]}`, ask("ExponentialHistogram", 300, "attrs", "pod,eq,idle"))

		assert.Equal(t, []string{"[pod:a] 0.5@30 3@150", "[pod:b] 0.25@30"}, h.drawn(t, during("job.time", "Histogram", 0, 300)...))
		assert.Equal(t, []string{"[] 0.3125@60 0.5@180"}, h.drawn(t, during("job.time", "Histogram", 0, 3600, "groupby_fn", "p50", "groupby_attrs", "")...))
	})
}

func TestAHotGitLabChartNeedsNoClickHouse(t *testing.T) {
	t.Parallel()
	h := start(t, hotSince(epoch-day))
	h.write(t, pagesProject, gaugeAt("x", 10, 1, attribute{"a,b", "1"}, attribute{"c", "1"}).withTrace(5, oneTrace))
	h.operate(t, "flush")
	db := h.connect(t)
	for _, table := range schema.Tables {
		require.NoError(t, db.Run(t.Context(), storage.Statement{SQL: "TRUNCATE TABLE " + table}, nil, nil))
	}
	assert.Equal(t, []string{"[a,b:1] 1@10[" + oneTrace + "]"}, h.drawn(t, during("x", "Gauge", 0, 300, "groupby_attrs", "a,b")...))
}

func TestGitLabChartErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	h := start(t)
	for want, parameters := range map[string][]string{
		"period":          {"period", "soon"},
		"start_time":      {"start_time", "2020-01-02T00:00:00Z", "end_time", "2020-01-01T00:00:00Z"},
		"end_time":        {"end_time", "yesterday"},
		"attrs":           {"attrs", "queue,gt,1"},
		"like[queue]":     {"like[queue]", "("},
		"groupby_fn":      {"groupby_fn", "median"},
		"needs a histogr": {"mvisual", "heatmap"},
		"mvisual":         {"mvisual", "pie"},
	} {
		reply := h.page(t, "metrics/search", append(parameters, "mname", "x", "mtype", "Gauge")...)
		assert.Equal(t, http.StatusBadRequest, reply.status, parameters)
		assert.Contains(t, reply.body, want)
	}
}
