package server_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

func withConfigText(t *testing.T, text string) func(*server.Config) {
	return func(cfg *server.Config) {
		cfg.File = filepath.Join(cfg.DataDir, "gaugehouse.yaml")
		require.NoError(t, os.WriteFile(cfg.File, []byte(text), 0o600))
	}
}

type limitListing struct {
	Refusals []limits.Refusal
	Limits   []limits.Standing
}

func (h *house) listLimits(t *testing.T, project, what string) (listing limitListing) {
	t.Helper()
	reply := h.request(t, project, http.MethodGet, "/api/admin/v1/"+what, "")
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	require.NoError(t, json.Unmarshal([]byte(reply.body), &listing))
	return listing
}

func gaugesNamed(at int64, names string) (points []point) {
	for name := range strings.FieldsSeq(names) {
		points = append(points, gaugeAt(name, at, at, attribute{"k", "v"}))
	}
	return points
}

func TestNewSeriesPastTheLimitAreRejected(t *testing.T) {
	t.Parallel()
	hotAndCold(t, func(t *testing.T, h *house) {
		const project = "shop/web"
		h.restart(t, withConfigText(t, "limits: {active_series: 3}"))
		h.write(t, project, gaugesNamed(1, "a b c")...)
		overLimit := func(at int64) {
			requireRejected(t, h.export(t, project, otlpJSON(gaugesNamed(at, "x a b y c")...)), "2",
				`active_series of tenant shop is 3 series, and this is 2 series over`, `such as x{k="v"`)
		}
		overLimit(2)
		whole := h.cfg
		h.restart(t, func(cfg *server.Config) { cfg.ClickHouse, cfg.DrainTimeout, cfg.HotWindow = awayDSN(t), 0, 0 })
		overLimit(3)
		h.restart(t, func(cfg *server.Config) { *cfg = whole })
		overLimit(4)
		require.Equal(t, []string{"{} 12"}, h.instant(t, project, "10", `sum(count_over_time(a[1m])) + sum(count_over_time(b[1m])) + sum(count_over_time(c[1m]))`))
		require.Equal(t, []string{`"a"`, `"b"`, `"c"`}, h.lookUp(t, project, "label/__name__/values", nil))

		requireRejected(t, h.export(t, "shop/cart", otlpJSON(gaugesNamed(1, "secret")...)), "1")
		h.write(t, "bank/web", gaugesNamed(1, "x y z")...)
		refusals := h.listLimits(t, project, "refusals").Refusals
		require.Len(t, refusals, 1)
		require.Equal(t, []any{limits.ActiveSeries, int64(2), 2}, []any{refusals[0].Limit, refusals[0].Points, len(refusals[0].Samples)})
		require.Contains(t, refusals[0].Samples[1], `y{k="v"`)
		require.Empty(t, h.listLimits(t, "bank/web", "refusals").Refusals)
		require.Contains(t, h.listLimits(t, "shop/cart", "limits").Limits, limits.Standing{
			Limit: limits.ActiveSeries, Unit: "series", Project: limits.Share{Used: new(0.0)}, Tenant: limits.Share{Allowed: 3, Used: new(3.0)},
		})
		require.EqualValues(t, 2, h.metric(t, `gaugehouse_refusals_total{limit="active_series"}`))
	})
}

func TestRemoteWriteAndRulesShareTheSeriesLimit(t *testing.T) {
	t.Parallel()
	const project = "shop/web"
	h := start(t, withConfigText(t, "projects: {shop/web: {limits: {active_series: 2}}}"))
	h.setGroup(t, project, "n", "{name: g, interval: 1s, rules: [{record: first, expr: 1}]}")
	h.awaitSeries(t, project, "first", "first 1")
	reply := h.pushBytes(t, project, remoteV2, encodeV2(sent{labels: labelsOf("a"), at: 1}, sent{labels: labelsOf("b"), at: 1}, sent{labels: labelsOf("b"), at: 2}))
	require.Contains(t, reply.body, "1 samples were stored and 2 rejected: active_series of project shop/web is 2 series, and this is 1 series over")
	require.Equal(t, []string{"1", "0", "0"}, written(reply))

	h.setGroup(t, project, "n", "{name: h, interval: 1s, rules: [{record: second, expr: 1}]}")
	await(t, func() []string { return h.listLimits(t, project, "refusals").Refusals[0].Samples }, "b{}", "second{}")

	withConfigText(t, "projects: {shop/web: {limits: {active_series: 3}}}")(&h.cfg)
	h.awaitSeries(t, project, "second", "second 1")
}

func TestRatesSpareRulesAndInvalidPointsAreListed(t *testing.T) {
	t.Parallel()
	const project = "shop/web"
	h := start(t, withConfigText(t, "tenants: {shop: {limits: {bytes_per_second: 1}}}"))
	requireRejected(t, h.export(t, project, otlpJSON(append(gaugesNamed(1, "a b c d e"), gaugeAt("old", -100*86400, 1))...)), "1")
	reply := h.export(t, project, otlpJSON(gaugesNamed(1, "late")...))
	require.Contains(t, reply.body, "bytes_per_second of tenant shop is 1 byte a second")
	refusals := h.listLimits(t, project, "refusals").Refusals
	require.Len(t, refusals, 2)
	require.Equal(t, []any{limits.BytesPerSecond, int64(1)}, []any{refusals[0].Limit, refusals[0].Requests})
	require.Contains(t, refusals[1].Samples[0], `metric "old"`)

	h.setGroup(t, project, "n", "{name: g, interval: 1s, rules: [{record: recorded, expr: 1}]}")
	h.awaitSeries(t, project, "recorded", "recorded 1")
	require.Empty(t, h.instant(t, project, "10", "late"))
}
