package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/internal/server"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
)

func TestPromQLIsHeldToItsLimits(t *testing.T) {
	t.Parallel()
	hotAndCold(t, func(t *testing.T, h *house) {
		h.restart(t, withConfigText(t, `projects:
  p/range: {limits: {query_range: 1h}}
  p/series: {limits: {query_series: 20}}
  p/points: {limits: {query_points: 200}}
  p/memory: {limits: {query_memory: 256KiB}}
`))
		var points []point
		for i := range int64(21 * 10) {
			points = append(points, gaugeAt("x", i/21, i, attribute{"i", fmt.Sprint(i % 21)}))
		}
		for _, name := range []string{"range", "series", "points", "memory"} {
			h.write(t, "p/"+name, points...)
		}
		ask := func(project, path, query, end string) response {
			return h.call(t, project, path, url.Values{
				"query": {query}, "match[]": {query}, "step": {"1"}, "time": {unixSeconds(t, end)}, "start": {unixSeconds(t, "0")}, "end": {unixSeconds(t, end)},
			})
		}
		// Each passes without its last series, or with the shorter range. Those with @ or timestamp are for Prometheus's engine.
		for _, c := range []struct{ limit, path, query, passing, end string }{
			{"range", "query_range", "sum(x)", "3600", "3601"},
			{"range", "series", "x", "3600", "3601"},
			{"series", "query", "sum(x{M})", "", "10"},
			{"series", "query", "timestamp(x{M})", "", "10"},
			{"series", "series", "x{M}", "", "10"},
			{"points", "query", "sum_over_time(x{M}[1m])", "", "10"},
			{"points", "query", "x{M}[1m] @ end()", "", "10"},
			{"memory", "query_range", "last_over_time(x[1h])", "10", "2000"},
			{"memory", "query_range", "x @ start()", "10", "2000"},
		} {
			project, passing := "p/"+c.limit, c.passing
			if passing == "" {
				passing = c.end
			}
			reply := ask(project, c.path, strings.ReplaceAll(c.query, "M", `i!="0"`), passing)
			assert.Equal(t, http.StatusOK, reply.status, "%v: %s", c, reply.body)

			query := strings.ReplaceAll(c.query, "M", "")
			reply = ask(project, c.path, query, c.end)
			assert.Equal(t, http.StatusUnprocessableEntity, reply.status, c)
			assert.Contains(t, reply.body, fmt.Sprintf("query_%s of project %s is", c.limit, project), c)
			refusals := h.listLimits(t, project, "refusals").Refusals
			require.Len(t, refusals, 1, c)
			assert.Equal(t, limits.Name("query_"+c.limit), refusals[0].Limit)
			assert.Contains(t, refusals[0].Samples, query)
		}
		assert.Contains(t, ask("p/range", "query", "max_over_time(rate(x[31m])[30m:1m])", "10").body, "query_range of")
		assert.Contains(t, ask("p/*", "query", "x", "10").body, "query_series of project p/series")
		assert.Equal(t, []string{`"__name__"`, `"i"`}, h.lookUp(t, "p/range", "labels", nil), "a look-up needs no start")
		assert.Len(t, h.lookUp(t, "p/series", "label/i/values", []string{"match[]=x"}), 21)
		require.Eventually(t, func() bool { return h.metric(t, "gaugehouse_query_memory_bytes") == 0 }, time.Minute, time.Millisecond)
	})
}

func TestPromQLPastItsRateIsToldWhenToRetry(t *testing.T) {
	t.Parallel()
	h := start(t, withConfigText(t, "tenants: {eager: {limits: {queries_per_second: 1}}}"))
	form := url.Values{"query": {"1"}}
	var reply response
	for i := 0; i < 1000 && reply.status != http.StatusTooManyRequests; i++ {
		reply = h.call(t, "eager/a", "query", form)
	}
	require.Equal(t, http.StatusTooManyRequests, reply.status)
	assert.NotEmpty(t, reply.header.Get("Retry-After"))
	assert.Contains(t, reply.body, "queries_per_second of tenant eager")
	assert.Equal(t, []string{"1"}, h.listLimits(t, "eager/a", "refusals").Refusals[0].Samples)
	assert.Equal(t, http.StatusOK, h.call(t, "calm/a", "query", form).status)
}

const queriesAPI = "/api/admin/v1/queries"

func (h *house) listQueries(t *testing.T, scope, path string) []admission.Report {
	t.Helper()
	reply := h.request(t, scope, http.MethodGet, queriesAPI+path, "")
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	var listing struct{ Queries []admission.Report }
	require.NoError(t, json.Unmarshal([]byte(reply.body), &listing))
	return listing.Queries
}

// withEndlessReads makes a read of points in ClickHouse run until it is cancelled.
func withEndlessReads(cfg *server.Config) {
	endless := url.Values{"additional_table_filters": {"{'points':'hour IN (SELECT toInt32(number % 2 + sleep(0.01)) FROM system.numbers)'}"}}
	cfg.ClickHouse += "?" + endless.Encode()
}

// overADay has a query count its series before it first reads the table of points.
func overADay(t *testing.T, query string) url.Values {
	return url.Values{"query": {query}, "time": {unixSeconds(t, "0")}, "lookback_delta": {"1d"}}
}

func TestAnOperatorCancelsAQueryInClickHouse(t *testing.T) {
	t.Parallel()
	h := start(t)
	db := h.connect(t)
	const project = "slow/a"
	h.write(t, project, gaugeAt("x", 0, 1))
	h.operate(t, "flush")
	h.restart(t, withEndlessReads)
	isReading := func() bool {
		return selectRows(t, db, `SELECT 1 FROM system.processes
			WHERE current_database = currentDatabase() AND query_id != queryID() AND match(query, 'FROM points\\b') AND elapsed > 0.1`, nil) != nil
	}
	// The second is for Prometheus's engine.
	for i, query := range []string{"sum(x)", "timestamp(x)"} {
		answered := make(chan response, 1)
		go func() {
			answered <- h.call(t, project, "query", overADay(t, query))
		}()
		require.Eventually(t, isReading, time.Minute, 10*time.Millisecond, query)

		running := h.listQueries(t, "", "")
		require.Len(t, running, 1)
		assert.Equal(t, []any{"running", query, project, int64(1)}, []any{running[0].State, running[0].Text, running[0].Projects[0].String(), running[0].Series})
		assert.Empty(t, h.listQueries(t, "other/a", ""))
		path := queriesAPI + "/" + running[0].ID
		assert.Equal(t, http.StatusNotFound, h.request(t, "other/a", http.MethodDelete, path, "").status)
		assert.Equal(t, http.StatusOK, h.request(t, "", http.MethodDelete, path, "").status)

		reply := <-answered
		assert.Equal(t, http.StatusUnprocessableEntity, reply.status)
		assert.Contains(t, reply.body, admission.ErrCancelled.Error())
		require.Eventually(t, func() bool { return !isReading() && len(h.listQueries(t, project, "/costliest")) == i+1 }, time.Minute, 10*time.Millisecond)
		assert.Empty(t, h.listQueries(t, "other/a", "/costliest"))
		assert.Equal(t, http.StatusNotFound, h.request(t, "", http.MethodDelete, path, "").status)
		await(t, func() []string {
			return selectRows(t, db, "SELECT count() FROM audit WHERE action = 'query.cancel' AND position(detail, {id:String}) > 0", object{"id": running[0].ID})
		}, "1")
	}
}

func TestLimitsFromAPipeStayInForce(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *server.Config) {
		cfg.File, cfg.Limits.Defaults = os.DevNull, limits.Values{limits.QueryRange: 60} // As empty as a pipe that has been read.
	})
	h.operate(t, "reload")
	assert.Contains(t, h.call(t, "a/x", "query", url.Values{"query": {"rate(x[1h])"}}).body, "query_range of tenant a")
}
