package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

// otherWayIn returns the same cluster as seen through a second collector and query service.
func (h *house) otherWayIn(t *testing.T) *house {
	t.Helper()
	h.roles.start(t, "collector2", "collector")
	h.roles.start(t, "query2", "query")
	other := *h
	other.Server = h.roles.running["query2"]
	other.roles = &roles{running: map[string]*server.Server{"collector": h.roles.running["collector2"]}}
	return &other
}

// changeOwner leaves the next one nothing of the last one's disk.
func (h *house) changeOwner(t *testing.T) {
	t.Helper()
	h.roles.start(t, "jobs2", "jobs")
	h.roles.end(t, "jobs")
	require.NoError(t, os.RemoveAll(filepath.Join(h.cfg.DataDir, "jobs")))
	address := h.roles.running["jobs2"].Addresses().HTTP
	require.Eventually(t, func() bool { return metricAt(t, address, "gaugehouse_cluster_owner") == 1 }, time.Minute, 5*time.Millisecond)
}

func (h *house) used(t *testing.T, project string, limit limits.Name) (own, shared float64) {
	t.Helper()
	for _, standing := range h.listLimits(t, project, "limits").Limits {
		if standing.Limit == limit {
			return *standing.Project.Used, *standing.Tenant.Used
		}
	}
	return 0, 0
}

// hearAll returns once each process has what the others had charged. A listing has all report, and the next waits for their replies.
func (h *house) hearAll(t *testing.T) {
	t.Helper()
	for range 2 {
		h.listLimits(t, "any/any", "limits")
	}
}

// pods has a series of each of some resources.
func pods(at int64, from, to int) (points []point) {
	for pod := from; pod < to; pod++ {
		p := gaugeAt("up", at, 1)
		p.resource = []attribute{{"pod", strconv.Itoa(pod)}}
		points = append(points, p)
	}
	return points
}

func TestClusterSharesRatesAndElections(t *testing.T) {
	t.Parallel()
	h := start(t, withConfigText(t, "tenants: {shop: {limits: {points_per_second: 1}}, eager: {limits: {queries_per_second: 1}}}"))
	other := h.otherWayIn(t)

	h.write(t, "shop/web", pods(1, 0, 600)...)
	h.hearAll(t)
	for _, way := range []*house{h, other, other} {
		assert.Contains(t, way.export(t, "shop/cart", otlpJSON(pods(1, 0, 1)...)).body, "points_per_second of tenant shop")
	}
	refusals := h.listLimits(t, "shop/cart", "refusals").Refusals
	require.Len(t, refusals, 1)
	assert.EqualValues(t, 3, refusals[0].Requests)
	own, shared := h.used(t, "shop/cart", limits.PointsPerSecond)
	assert.Zero(t, own)
	assert.InDelta(t, 7, shared, 3)

	began, answered := time.Now(), 0
	for _, way := range []*house{h, other} {
		for way.call(t, "eager/a", "query", url.Values{"query": {"1"}}).status == http.StatusOK {
			answered++
		}
		h.hearAll(t)
	}
	assert.GreaterOrEqual(t, answered, 10)
	assert.LessOrEqual(t, float64(answered), 11+time.Since(began).Seconds(), "one burst, and what has been paid back")

	keeps := func(way *house, cluster, replica string) bool {
		return way.pushBytes(t, "pair/a", remoteV1, encodeV1(sent{labels: labelsOf("up", "__replica__", replica, "cluster", cluster)})).status == http.StatusNoContent
	}
	assert.Equal(t, []bool{true, false, true, false}, []bool{keeps(h, "east", "a"), keeps(other, "east", "b"), keeps(other, "east", "a"), keeps(h, "east", "b")})
	assert.True(t, keeps(other, "west", "b"))

	h.changeOwner(t)
	// Each collector has refused some, so both have then found the new owner.
	await(t, func() (counts []string) {
		for _, refusal := range h.listLimits(t, "shop/cart", "refusals").Refusals {
			counts = append(counts, fmt.Sprint(refusal.Requests))
		}
		return counts
	}, "3")
	h.hearAll(t)
	assert.False(t, keeps(h, "west", "a"), "the new owner has heard who is kept")
	assert.Contains(t, other.export(t, "shop/cart", otlpJSON(pods(1, 0, 1)...)).body, "points_per_second of tenant shop")
	assert.EqualValues(t, 4, h.listLimits(t, "shop/cart", "refusals").Refusals[0].Requests)
}

func TestClusterHoldsARingToItsSeries(t *testing.T) {
	t.Parallel()
	const project, most = "shop/web", 40
	h := start(t, withConfigText(t, fmt.Sprintf("limits: {active_series: %d}", most)))
	awaitCount := func(want int) {
		t.Helper()
		await(t, func() []string { return []string{fmt.Sprint(h.used(t, project, limits.ActiveSeries))} }, fmt.Sprint(want, want))
	}
	// The new ones come first, and would take any room that a move had left.
	requireFull := func(at int64) {
		t.Helper()
		requireRejected(t, h.export(t, project, otlpJSON(pods(at, most, most+10)...)), "10", "active_series of tenant shop is 40 series")
		h.write(t, project, pods(at, 0, most)...)
		awaitCount(most)
	}
	h.write(t, project, pods(1, 0, most)...)
	requireRejected(t, h.export(t, project, otlpJSON(pods(1, most, most+1)...)), "1", "is 40 series, and this is 1 series over")
	refusals := h.listLimits(t, project, "refusals").Refusals
	require.Len(t, refusals, 1)
	assert.Equal(t, []int64{1, 1}, []int64{refusals[0].Requests, refusals[0].Points})
	requireFull(2)

	h.roles.setRing(t, "*", [][]string{{"a1"}, {"b1"}, {"c1"}})
	h.roles.end(t, "a0", "b0", "c0")
	requireFull(3)

	for _, name := range []string{"a2", "b2", "c2"} {
		h.roles.start(t, name, "ingester")
		h.roles.awaitReady(t, name)
	}
	h.roles.setRing(t, "*", [][]string{{"a1", "a2"}, {"b1", "b2"}, {"c1", "c2"}})
	requireFull(4)
	joined := h.roles.running["a2"].Addresses().HTTP
	require.Eventually(t, func() bool { return metricAt(t, joined, "gaugehouse_active_series") > 0 }, time.Minute, 5*time.Millisecond, "some have moved")
	assert.Equal(t, []string{"{} 160"}, h.instant(t, project, "10", "sum(count_over_time(up[1m]))"))
}

func TestClusterListsAndCancelsAllQueries(t *testing.T) {
	t.Parallel()
	const project = "slow/a"
	h := start(t)
	h.write(t, project, gaugeAt("x", 0, 1))
	h.operate(t, "flush")
	withEndlessReads(&h.cfg)
	other := h.otherWayIn(t)
	answered := make(chan response, 1)
	go func() {
		answered <- other.call(t, project, "query", overADay(t, "sum(x)"))
	}()
	texts := func(scope, path string) func() []string {
		return func() (all []string) {
			for _, query := range h.listQueries(t, scope, path) {
				all = append(all, fmt.Sprint(query.Text, " ", query.IsRule, " ", query.Series))
			}
			return all
		}
	}
	await(t, texts("", ""), "sum(x) false 1")
	assert.Empty(t, h.listQueries(t, "other/a", ""))
	path := queriesAPI + "/" + h.listQueries(t, project, "")[0].ID
	assert.Equal(t, http.StatusNotFound, h.request(t, "other/a", http.MethodDelete, path, "").status)
	assert.Equal(t, http.StatusOK, h.request(t, "", http.MethodDelete, path, "").status)
	assert.Equal(t, http.StatusUnprocessableEntity, (<-answered).status)

	h.report(t, project, "fresh", 1)
	h.setGroup(t, project, "n", "{name: g, interval: 1s, rules: [{record: r, expr: fresh}]}")
	for _, way := range []*house{h, other} {
		way.call(t, project, "query", url.Values{"query": {"1"}})
	}
	await(t, texts(project, "/costliest"), "1 false 0", "fresh true 1", "sum(x) false 1")
	assert.Empty(t, h.listQueries(t, "other/a", "/costliest"))
	assert.Contains(t, h.request(t, project, http.MethodGet, "/api/admin/v1/insights/metrics", "").body, `"lastUsedByRule":"2`, "the owner has not saved that use yet")
}

func TestClusterAlertsOutlastTheirOwner(t *testing.T) {
	t.Parallel()
	in := newInbox(t)
	h := start(t, notifying(in))
	h.report(t, "a", "depth", 10)
	h.setGroup(t, "a", "n", `{name: g, interval: 1s, rules: [{alert: Now, expr: depth > 5}, {alert: Slow, expr: depth > 5, for: 1h}]}`)
	h.setGroup(t, "a", "n", `{name: removed, interval: 1s, rules: [{record: r, expr: 1}]}`)
	require.Equal(t, http.StatusAccepted, h.request(t, "a", http.MethodDelete, rulerAPI+"/n/removed", "").status)
	h.awaitRules(t, "a", "Now ok firing", "Slow ok pending")
	alerts, db := h.call(t, "a", "alerts", nil).body, h.connect(t)
	// A crash would leave as much.
	await(t, func() []string {
		return selectRows(t, db, "SELECT countSubstrings(state, 'activeAt') FROM rule_states FINAL", nil)
	}, "0", "2")

	h.changeOwner(t)
	h.awaitRules(t, "a", "Now ok firing", "Slow ok pending")
	assert.JSONEq(t, alerts, h.call(t, "a", "alerts", nil).body)
	in.await(t, `{alertname="Now", gaugehouse_project="a/default"} {} firing`)
	h.report(t, "a", "depth", 0)
	in.await(t, `{alertname="Now", gaugehouse_project="a/default"} {} resolved`)
}
