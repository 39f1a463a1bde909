package server_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/pushdown"
)

const webDropsPods = "projects: {shop/web: " + dropPods + "}"

func onEmbedded(t *testing.T) func(*server.Config) {
	return func(cfg *server.Config) { cfg.ClickHouse, cfg.ClickHouseLibrary = "", chtest.Library(t) }
}

// writePods leaves a point of each of two pods in the lake, and a later one in staging.
func (h *house) writePods(t *testing.T) {
	t.Helper()
	a, b := attribute{"pod", "a"}, attribute{"pod", "b"}
	h.write(t, "shop/web", gaugeAt("depth", 10, 1, a), gaugeAt("depth", 10, 20, b))
	h.operate(t, "lake")
	h.write(t, "shop/web", gaugeAt("depth", 10, 1, a), gaugeAt("depth", 20, 2, a), gaugeAt("depth", 20, 40, b))
}

const byPod = "sum by (pod) (sum_over_time(depth[5m]))"

// requirePods asks for those, and checks how many pushdowns there have been.
func (h *house) requirePods(t *testing.T, answered, abandoned float64) {
	t.Helper()
	require.Equal(t, []string{`{pod="a"} 3`, `{pod="b"} 60`}, h.instant(t, "shop/web", "60", byPod))
	assert.Equal(t, answered, h.metric(t, `gaugehouse_promql_pushdowns_total{result="answered"}`))
	assert.Equal(t, abandoned, h.metric(t, `gaugehouse_promql_pushdowns_total{result="abandoned"}`))
}

func TestPromQLOnTheLakeRunsAsSQLWithinItsLimits(t *testing.T) {
	t.Parallel()
	h := start(t, onEmbedded(t), withConfigText(t, webDropsPods))
	h.writePods(t)
	h.requirePods(t, 1, 0)
	assert.Equal(t, "[[63]]", h.sql(t, "SELECT sum(value) FROM raw_points"))
	for limit, value := range map[string]int{"query_series": 1, "query_points": 3} {
		h.reconfigure(t, fmt.Sprintf("%s\nlimits: {%s: %d}", webDropsPods, limit, value))
		reply := h.call(t, "shop/web", "query", url.Values{"query": {byPod}, "time": {unixSeconds(t, "60")}})
		assert.Equal(t, http.StatusUnprocessableEntity, reply.status)
		assert.Contains(t, reply.body, limit)
	}
	h.reconfigure(t, webDropsPods+"\nlimits: {query_memory: 200KiB}")
	h.requirePods(t, 1, 1) // It is too little for ClickHouse, and enough for Go.
}

func TestAnExternalClickHouseLeavesALocalLakeToGo(t *testing.T) {
	t.Parallel()
	h := start(t, withConfigText(t, webDropsPods), func(cfg *server.Config) { cfg.LakeSQL = pushdown.Always })
	h.writePods(t)
	h.requirePods(t, 0, 0)
	reply := h.sendSQL(t, "SELECT count() FROM raw_points")
	assert.Equal(t, http.StatusBadRequest, reply.status)
	assert.Contains(t, reply.body, "--lake-url")

	h.operate(t, "lake")
	assert.JSONEq(t, `[["count",2],["last",42],["max",40],["min",1],["sum",31.5]]`, h.sql(t, "SELECT statistic, value FROM aggregated_points ORDER BY statistic"))
}

// TestRawViewsShowWhatPlainOnesWould has a project copy all its points to the lake.
func TestRawViewsShowWhatPlainOnesWould(t *testing.T) {
	t.Parallel()
	d := dice{Rand: rand.New(rand.NewPCG(*seed, 51))}
	h := start(t, onEmbedded(t), withConfigText(t, "projects: {shop/web: {lake: all}}"), func(cfg *server.Config) { cfg.NoRollups = true })
	points := slices.DeleteFunc(slices.Concat(d.history(), d.histogramHistory()), func(p point) bool {
		return p.time/hour%8 != 0 // Each hour is a file.
	})
	d.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	h.write(t, "shop/web", points[:len(points)*3/4]...)
	h.operate(t, "lake")
	h.write(t, "shop/web", points[len(points)/2:]...)
	for _, kind := range []string{"points", "distributions"} {
		const rows = "SELECT toString(tuple(* EXCEPT project)) FROM %s_%s WHERE project = '%s' ORDER BY ALL"
		want := h.sql(t, fmt.Sprintf(rows, "plain", kind, "shop/web"))
		require.Greater(t, len(want), 2000)
		require.Equal(t, strings.Split(want, "],["), strings.Split(h.sql(t, fmt.Sprintf(rows, "raw", kind, "shop/web")), "],["))
	}
	assert.Equal(t, "[[0]]", h.sql(t, "SELECT count() FROM raw_points WHERE project != 'shop/web'"))
}
