package admission

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// work returns how long a heavy query takes for 1,000 tasks of 1 ms.
func (r *rig) work(tenant schema.Tenant) time.Duration {
	ctx, turn := r.enter(costing(tenant, time.Second))
	defer turn.Leave()
	r.dropUrgency(turn)
	began := time.Now()
	assert.NoError(r.t, eval.Parallel(ctx, 100, 2, func(ctx context.Context, _, _ int) error {
		return eval.Parallel(ctx, 10, 1, func(context.Context, int, int) error {
			time.Sleep(ms)
			return nil
		})
	}))
	return time.Since(began)
}

// dropUrgency treats a query as one whose cost is known.
func (r *rig) dropUrgency(turn *Turn) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.endUrgency(turn, r.now())
}

func withTwoWorkers(t *testing.T) {
	before := eval.Workers
	eval.Workers = 2
	t.Cleanup(func() { eval.Workers = before })
}

func TestACoreIsKeptFreeOnlyForOtherTenants(t *testing.T) {
	withTwoWorkers(t)
	withRig(t, func(t *testing.T, r *rig) {
		glance := func(tenant schema.Tenant) {
			_, err := r.run(costing(tenant, ms))
			require.NoError(t, err)
		}
		glance("hog")
		assert.Equal(t, 500*ms, r.work("hog"))
		glance("calm")
		glance("hog")
		assert.Equal(t, time.Second, r.work("hog"))

		// Two heavy tenants take turns on the one core.
		r.clients.Go(func() { r.work("other") })
		assert.InEpsilon(t, 2*time.Second, r.work("hog"), 0.01)

		// A flood runs one at a time.
		flood := r.flood(costing("hog", 100*ms), 10, 0)
		r.clients.Wait()
		assert.Equal(t, 900*ms, flood.waits[9])

		time.Sleep(lately)
		assert.Equal(t, 500*ms, r.work("hog"))
	})
}

func TestHeavyWorkPausesButDoesNotStarve(t *testing.T) {
	withTwoWorkers(t)
	withRig(t, func(t *testing.T, r *rig) {
		_, short := r.enter(costing("calm", ms))
		time.AfterFunc(6*ms, short.Leave)
		assert.Equal(t, time.Second+6*ms, r.work("hog"))

		r.flood(costing("calm", 7*ms), 1, 8*time.Second)
		r.flood(costing("calm", 11*ms), 1, 8*time.Second)
		assert.InDelta(t, 4*time.Second, r.work("hog"), float64(1500*ms), "it works for about a fifth of the time")
		r.clients.Wait()

		_, stuck := r.enter(costing("calm", ms))
		defer stuck.Leave()
		assert.Less(t, r.work("hog"), time.Second+2*cheapUrgency, "a query that overruns is no longer urgent")
	})
}

func TestAQueryThatWasOnlyGuessedHeavyIsUrgentAtFirst(t *testing.T) {
	withTwoWorkers(t)
	withRig(t, func(t *testing.T, r *rig) {
		_, long := r.enter(costing("calm", time.Minute))
		time.Sleep(cheapCost)
		long.Leave()
		assert.Equal(t, 500*ms, r.work("hog"))

		_, short := r.enter(costing("calm", time.Hour))
		assert.False(t, short.isPaced())
		time.Sleep(ms)
		short.Leave()
		assert.Equal(t, time.Second, r.work("hog"))
	})
}

func TestOneTenantCannotHoldEveryConnection(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var open atomic.Int64
		answered := make(chan struct{})
		opened := func(q Query) int64 {
			ctx, turn := r.enter(q)
			defer turn.Leave()
			time.Sleep(cheapCost)
			before := open.Load()
			for range 40 {
				r.clients.Go(func() {
					_ = turn.Statement(ctx, func() error {
						open.Add(1)
						<-answered
						return nil
					})
				})
			}
			synctest.Wait()
			return open.Load() - before
		}
		assert.EqualValues(t, tenantStatements, opened(costing("a", time.Second)))
		assert.EqualValues(t, pacedStatements-tenantStatements, opened(costing("b", time.Second)))
		assert.EqualValues(t, 40, opened(costing("c", ms)))
		close(answered)
	})
}

func BenchmarkEnterAndLeave(b *testing.B) {
	c := New(Config{Limits: limits.NewKeeper(limits.Settings{Defaults: limits.Values{limits.QueriesPerSecond: 0}}, nil), Cores: 2, Estimate: func(Query) time.Duration { return ms }})
	q := costing("a", ms)
	b.ReportAllocs()
	for b.Loop() {
		_, turn, _ := c.Enter(context.Background(), q)
		turn.Leave()
	}
}
