package ingester

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// hotTimes returns those of the points of a metric's only series, from when the hot store answers.
func (h *harness) hotTimes(project schema.Project, name string) (times []schema.UnixMilli) {
	h.t.Helper()
	view, batch := h.Hot().View(project, h.Hot().Since(project), hot.Never), series.NewBatch()
	defer batch.Release()
	metrics, err := view.Metrics(h.t.Context(), []string{name})
	require.NoError(h.t, err)
	found, err := view.Select(h.t.Context(), index.Selector{Metrics: metrics})
	require.NoError(h.t, err)
	require.Len(h.t, found.Series, 1)
	require.NoError(h.t, view.Load(h.t.Context(), found.Series, batch))
	batch.Sort(1)
	runs, _ := batch.Of(0)
	for _, run := range runs {
		times = run.AppendTimes(times)
	}
	return times
}

func TestAfterARestartTheHotStoreClaimsOnlyWhatItHas(t *testing.T) {
	h, now := newHarness(t, 1<<30), time.Now()
	milli := func(d time.Duration) schema.UnixMilli { return schema.UnixMilli(now.Add(d).UnixMilli()) }
	buffered, quiet := schema.Project{Tenant: "shop", Name: "buffered"}, schema.Project{Tenant: "shop", Name: "quiet"}
	// This run has no hot store, and must still leave word of points from the future.
	h.write(shop, "x", now.Add(-3*time.Hour), 1)
	h.write(shop, "x", now.Add(-time.Minute), 1)
	h.write(bank, "x", now.Add(5*time.Hour), 1)
	h.flush()
	h.db.down.Store(true)
	h.write(buffered, "x", now.Add(3*time.Hour), 1)

	h.cfg.HotWindow, h.cfg.HotBytes = 2*time.Hour, 1<<30
	for range 2 {
		h.stopWithoutDraining()
		h.start()
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { h.RunHot(ctx, h.db, h.cfg.Logger) })

	for project, latest := range map[schema.Project]schema.UnixMilli{shop: milli(0), quiet: milli(0), bank: milli(5 * time.Hour), buffered: milli(3 * time.Hour)} {
		assert.Greater(t, h.Hot().Since(project), latest, project)
		assert.Less(t, h.Hot().Since(project), latest+schema.MillisPerHour, project)
	}
	h.write(shop, "x", now.Add(time.Hour), 1)
	assert.Equal(t, []schema.UnixMilli{milli(time.Hour)}, h.hotTimes(shop, "x"))
	assert.False(t, h.Hot().Usage().Filled)

	h.db.down.Store(false)
	require.Eventually(t, func() bool { return h.Hot().Usage().Filled }, time.Minute, time.Millisecond)
	assert.Equal(t, []schema.UnixMilli{milli(-time.Minute), milli(time.Hour)}, h.hotTimes(shop, "x"))
	assert.Equal(t, []schema.UnixMilli{milli(5 * time.Hour)}, h.hotTimes(bank, "x"))
	assert.Equal(t, []schema.UnixMilli{milli(3 * time.Hour)}, h.hotTimes(buffered, "x"))
	assert.GreaterOrEqual(t, h.Hot().Since(shop), milli(-2*time.Hour), "it has an older point in ClickHouse")
	assert.Equal(t, hot.Always, h.Hot().Since(bank), "it has nothing older")
}
