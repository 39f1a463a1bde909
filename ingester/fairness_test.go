package ingester

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/buffer"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestTenantsTakeTurnsAtTheDecoders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := &decoders[int]{idle: make(chan int, 1), lines: map[schema.Tenant]*line{}}
		var served []schema.Tenant
		for _, tenant := range append(slices.Repeat([]schema.Tenant{"noisy"}, 100), "quiet") {
			go func() {
				_ = pool.use(t.Context(), tenant, func(int) error {
					served = append(served, tenant)
					return nil
				})
			}()
			synctest.Wait()
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, pool.use(ctx, "noisy", nil), context.DeadlineExceeded)
		pool.idle <- 1
		synctest.Wait()
		require.Len(t, served, 101)
		require.Equal(t, 1, slices.Index(served, "quiet"))
		require.Empty(t, pool.lines)
	})
}

func TestPressureRefusesTheLargestTenantFirst(t *testing.T) {
	ticket := func(project schema.Project, size int64) buffer.Ticket {
		return buffer.Ticket{Header: entry.Header{Project: project, Points: size / 10}, Size: size}
	}
	for cause, press := range map[string]func(*backlog){
		"disk is nearly full": func(b *backlog) { b.setPressure(500<<20, false) },
		"short of memory":     func(b *backlog) { b.setPressure(math.MaxInt64, true) },
		"not keeping up":      func(b *backlog) { b.pressure.observeFlush(minBatchPoints, time.Minute, nil) },
	} {
		b := newBacklog(4 << 30)
		require.NoError(t, b.reserve(ticket(shop, 1<<30)))
		require.NoError(t, b.reserve(ticket(bank, 10<<20)))
		press(b)
		require.ErrorContains(t, b.reserve(ticket(shop, 100)), cause)
		require.NoError(t, b.reserve(ticket(bank, 100)), cause)

		b.setPressure(math.MaxInt64, false)
		b.pressure.observeFlush(0, time.Second, errors.New("ClickHouse is away"))
		require.NoError(t, b.reserve(ticket(shop, 100)), "an outage is no lag")
	}
}

func TestARefusedRequestStoresNothingAndTakesNoSeries(t *testing.T) {
	for _, cause := range []limits.Name{limits.PointsPerSecond, limits.BufferFull} {
		h := newHarness(t, 1<<30)
		h.stopWithoutDraining()
		if h.cfg.Limits = limits.NewKeeper(limits.Settings{}, nil); cause == limits.BufferFull {
			h.cfg.BufferBytes = 1
		} else {
			h.cfg.Limits.Configure(limits.Settings{Defaults: limits.Values{cause: 1}})
		}
		h.db.down.Store(true)
		h.start()
		h.write(shop, "first", noon, 1000)
		_, err := h.Write(t.Context(), shop, request(t, "second", noon, 5))
		require.Error(t, err)
		require.Equal(t, cause, h.cfg.Limits.Refusals(shop)[0].Limit)
		h.write(bank, "second", noon, 5)
		h.db.down.Store(false)
		require.Eventually(t, func() bool { return h.Flush(t.Context()) == nil }, time.Minute, time.Millisecond)
		series, _ := h.ActiveSeries(shop)
		require.Equal(t, []int64{1000, 1000}, []int64{series, h.stored(shop)})
	}
}
