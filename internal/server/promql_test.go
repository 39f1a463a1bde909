package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (h *house) call(t *testing.T, project, path string, form url.Values) response {
	t.Helper()
	return post(t, h.Addresses().HTTP+"/api/v1/"+path, []byte(form.Encode()),
		"X-Scope-OrgID", project, "Content-Type", "application/x-www-form-urlencoded")
}

func unixSeconds(t *testing.T, fromEpoch string) string {
	t.Helper()
	return model.TimeFromUnixNano(parseTime(t, fromEpoch)).String()
}

func (h *house) data(t *testing.T, project, path string, form url.Values, into any) {
	t.Helper()
	reply := h.call(t, project, path, form)
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	require.NoError(t, json.Unmarshal([]byte(reply.body), &struct{ Data any }{into}))
}

// instant returns a line for each series of an instant query, in order.
func (h *house) instant(t *testing.T, project, at, expression string) (lines []string) {
	t.Helper()
	var data struct{ Result model.Vector }
	h.data(t, project, "query", url.Values{"query": {expression}, "time": {unixSeconds(t, at)}}, &data)
	for _, s := range data.Result {
		value := s.Value.String()
		if s.Histogram != nil {
			value = fmt.Sprintf("count %v sum %v %v", s.Histogram.Count, s.Histogram.Sum, s.Histogram.Buckets)
		}
		lines = append(lines, s.Metric.String()+" "+value)
	}
	slices.Sort(lines)
	return lines
}

// lookUp returns a line for each element of a call's data, as JSON. The
// parameters start and end, and exemplars' times, are seconds from the epoch.
func (h *house) lookUp(t *testing.T, project, path string, parameters []string) (lines []string) {
	t.Helper()
	form := url.Values{}
	for _, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		if name == "start" || name == "end" {
			value = unixSeconds(t, value)
		}
		form.Add(name, value)
	}
	var data any
	h.data(t, project, path, form, &data)
	elements, isList := data.([]any)
	if !isList {
		elements = []any{data}
	}
	for _, element := range elements {
		if result, is := element.(object); is && path == "query_exemplars" {
			for _, exemplar := range result["exemplars"].([]any) {
				exemplar.(object)["timestamp"] = exemplar.(object)["timestamp"].(float64) - float64(epoch/second)
			}
		}
		lines = append(lines, string(marshal(element)))
	}
	return lines
}

func TestWhatGrafanaCallsOfAnEmptyProject(t *testing.T) {
	t.Parallel()
	h := start(t)
	for call, data := range map[string]string{
		"query?query=1%2B1&time=4":                                `{"resultType":"scalar","result":[4,"2"]}`,
		`query?query="a"&time=1970-01-01T00:00:04.5Z`:             `{"resultType":"string","result":[4.5,"a"]}`,
		"query?query=x":                                           `{"resultType":"vector","result":[]}`,
		"query_range?query=x&start=0&end=9999999999&step=1y":      `{"resultType":"matrix","result":[]}`,
		"query_range?query=1&start=1&end=1.5&step=0.5&timeout=1m": `{"resultType":"matrix","result":[{"metric":{},"values":[[1,"1"],[1.5,"1"]]}]}`,
		"labels":                             `[]`,
		"label/job/values":                   `[]`,
		`series?match[]={__name__=~".%2B",}`: `[]`,
		"metadata":                           `{}`,
		"query_exemplars?query=x":            `[]`,
		"rules":                              `{"groups":[]}`,
		"status/buildinfo":                   `{"version":"3.16.0","application":"Gaugehouse"}`,
	} {
		for _, prefix := range []string{"/api/v1/", "/prometheus/api/v1/"} {
			reply := post(t, h.Addresses().HTTP+prefix+call, nil)
			assert.JSONEq(t, `{"status":"success","data":`+data+`}`, reply.body, call)
		}
	}
}

func TestPrometheusErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	h := start(t)
	const project = "errors/a"
	h.write(t, project, gaugeAt("a", 0, 1), gaugeAt("b", 0, 1))
	at := "&time=" + unixSeconds(t, "0")
	for _, c := range []struct {
		call             string
		status           int
		errorType, cause string
	}{
		{"query?query=sum(", 400, "bad_data", "parse error"},
		{"query?query=1&time=noon", 400, "bad_data", `"time"`},
		{"query?query=1&limit=-1", 400, "bad_data", `"limit"`},
		{"query_range?query=1&start=2&end=1&step=1", 400, "bad_data", "before the start"},
		{"query_range?query=1&start=1&end=2&step=0", 400, "bad_data", `"step"`},
		{"query_range?query=1&end=2&step=1", 400, "bad_data", `"start"`},
		{"query_range?query=1&start=0&end=11001&step=1", 400, "bad_data", "11000 points"},
		{"query_range?query=a[5m]&start=1&end=2&step=1", 400, "bad_data", "range vector"},
		{"query?query=" + strings.Repeat("-", 5001) + "x", 400, "bad_data", "more than 5000"},
		{"series?match[]=" + strings.Repeat("x", 128<<10+1), 400, "bad_data", "over the limit"},
		{"series", 400, "bad_data", "match[]"},
		{`labels?match[]={a=""}`, 400, "bad_data", "non-empty"},
		{`query?query=abs({__name__=~"a|b"})` + at, 422, "execution", "same labelset"},
		{"query?query=max_over_time(sum_over_time(vector(1)[5d:1s])[5d:1s])&timeout=0.001", 503, "timeout", ""},
	} {
		reply := post(t, h.Addresses().HTTP+"/api/v1/"+c.call, nil, "X-Scope-OrgID", project)
		var got struct{ Status, ErrorType, Error string }
		require.NoError(t, json.Unmarshal([]byte(reply.body), &got), reply.body)
		assert.Equal(t, []any{c.status, "error", c.errorType}, []any{reply.status, got.Status, got.ErrorType}, c.call)
		assert.Contains(t, got.Error, c.cause, c.call)
	}

	cut := h.call(t, project, "label/__name__/values", url.Values{"limit": {"1"}})
	assert.JSONEq(t, `{"status":"success","data":["a"],"warnings":["results truncated due to limit"]}`, cut.body)
	assert.Equal(t, http.StatusBadRequest, h.call(t, "no/such/name", "labels", nil).status)
	assert.Empty(t, h.lookUp(t, "errors/b", "labels", nil), "another project sees nothing")
	assert.Empty(t, h.instant(t, "other/a", "0", "a"))
}

// A range this long is loaded a few series at a time.
func TestPromQLOverManyBatches(t *testing.T) {
	t.Parallel()
	h := start(t)
	const project, count = "batches/a", 300
	var points []point
	for i := range int64(count) {
		name := attribute{"i", fmt.Sprint(i)}
		points = append(points, gaugeAt("x", 0, i, name), gaugeAt("x", -4*86400, i, name))
	}
	h.write(t, project, points...)
	assert.Equal(t, []string{fmt.Sprint("{} ", count*(count-1))}, h.instant(t, project, "0", "sum(sum_over_time(x[10d]))"))
	assert.Equal(t, []string{fmt.Sprint("{} ", count)}, h.instant(t, project, "0", "count(max_over_time(x[10d]) == x)"))
}
