package admission

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestTenantsShareByCostAndNotByCount(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		costs := map[schema.Tenant]time.Duration{"a": 30 * ms, "b": 100 * ms, "c": 500 * ms, "d": 900 * ms}
		tallies := map[schema.Tenant]*tally{}
		for tenant, cost := range costs {
			tallies[tenant] = r.flood(costing(tenant, cost), 10, time.Minute)
		}
		r.clients.Wait()
		for tenant, cost := range costs {
			// Four tenants share eight slots.
			assert.InEpsilon(t, 2*time.Minute, cost*time.Duration(len(tallies[tenant].waits)), 0.1, tenant)
			assert.Empty(t, tallies[tenant].errors)
		}
	})
}

func TestCheapQueriesNeverWaitBehindHeavyOnes(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		for _, tenant := range []schema.Tenant{"a", "b", "c"} {
			r.flood(costing(tenant, time.Second), 20, 0)
		}
		for _, tenant := range []schema.Tenant{"a", "other"} {
			_, turn := r.enter(costing(tenant, ms))
			turn.Leave()
		}
	})
}

func TestAMeasuredCostReplacesTheEstimate(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		classAfter := func(q Query, takes ...time.Duration) class {
			for _, length := range takes {
				_, turn := r.enter(q)
				time.Sleep(length)
				turn.Leave()
			}
			_, turn := r.enter(q)
			defer turn.Leave()
			turn.cancel(nil) // So this look teaches nothing.
			return turn.class
		}
		assert.Equal(t, heavy, classAfter(costing("a", time.Second)))
		assert.Equal(t, cheap, classAfter(costing("a", time.Second), ms))
		assert.Equal(t, cheap, classAfter(costing("a", time.Second), 80*ms), "one slow run is put down to load")
		assert.Equal(t, heavy, classAfter(costing("a", time.Second), 80*ms, 80*ms))
		assert.Equal(t, heavy, classAfter(costing("b", ms), time.Second))
	})
}

func TestRulesGoFirst(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for _, tenant := range []schema.Tenant{"a", "b", "c"} {
			r.flood(costing(tenant, 100*ms), 50, 0)
		}
		rules := r.flood(costing("a", 100*ms).asRule(), 4, 0)
		r.clients.Wait()
		assert.LessOrEqual(t, slices.Max(rules.waits), 100*ms)
	})
}

func TestRulesStarveNoOtherTenant(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var rules *tally
		for _, tenant := range []schema.Tenant{"a", "b", "c"} {
			rules = r.flood(costing(tenant, 100*ms).asRule(), 200, time.Minute)
		}
		plain := r.flood(costing("d", 100*ms), 4, time.Minute)
		r.clients.Wait()
		assert.Empty(t, rules.errors, "rules are not shed")
		assert.Greater(t, len(plain.waits), 500, "it keeps a slot for most of the minute")
	})
}

func TestADashboardIsNeverShed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for _, length := range []time.Duration{0, 5 * time.Minute} {
			panels := r.flood(costing("a", 5*time.Second), 50, length)
			r.clients.Wait()
			assert.Empty(t, panels.errors)
		}
		once := r.flood(costing("a", time.Second), 500, 0)
		r.clients.Wait()
		assert.Empty(t, once.errors, "a burst that nothing follows drains")
	})
}

func TestStandingDelayTurnsToLIFOAndRecovers(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		arrive := func(every, length time.Duration) *tally {
			o := &tally{}
			for range length / every {
				r.clients.Go(func() { o.add(r.run(costing("hog", 200*ms))) })
				time.Sleep(every)
			}
			return o
		}
		bystander := r.flood(costing("calm", 200*ms), 20, 30*time.Second)
		// Four slots answer 20 a second.
		early := arrive(10*ms, 500*ms)
		arrive(10*ms, 5*time.Second)
		standing := arrive(10*ms, 20*time.Second)
		time.Sleep(5 * time.Second)
		after := arrive(10*ms, 600*ms)
		r.clients.Wait()

		assert.Empty(t, bystander.errors)
		assert.Less(t, standing.median(), 50*ms, "the newest are answered")
		assert.InEpsilon(t, 400, len(standing.waits), 0.15, "no slot is idle")
		status, retryAfter := Status(standing.errors[0])
		assert.Equal(t, http.StatusServiceUnavailable, status)
		assert.Positive(t, retryAfter)
		for _, inOrder := range []*tally{early, after} {
			assert.Empty(t, inOrder.errors)
			assert.InDelta(t, slices.Max(inOrder.waits), inOrder.waits[len(inOrder.waits)-1], float64(50*ms), "the last to come waits longest")
		}
	})
}

func TestQueuesAreBounded(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.flood(costing("a", 30*ms), 4+maxQueue, 0)
		_, err := r.run(costing("a", 30*ms))
		require.ErrorIs(t, err, ErrOverloaded)
		_, turn := r.enter(costing("b", 30*ms))
		turn.Leave()
	})
}

func TestHeavyQueriesWaitForMemory(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		_, large := r.enter(costing("a", time.Second))
		require.NoError(t, large.Memory(600))
		next := r.flood(costing("a", 2*time.Second), 1, 0)
		_, other := r.enter(costing("b", time.Second))
		other.Leave()
		time.Sleep(time.Minute)
		require.NoError(t, large.Memory(-500))
		r.clients.Wait()
		large.Leave()
		assert.InDelta(t, time.Minute, next.waits[0], float64(tick))
	})
}

func TestAWaitForAFlushHoldsNoSlot(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		flushed := make(chan struct{})
		needFlush := func() error {
			ctx, turn := r.enter(costing("a", ms))
			defer turn.Leave()
			return turn.Flush(ctx, func(ctx context.Context) error {
				select {
				case <-flushed:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
		}
		for range 20 {
			r.clients.Go(func() { assert.NoError(t, needFlush()) })
			synctest.Wait()
		}
		time.Sleep(maxFlushLag + ms)
		require.ErrorIs(t, needFlush(), ErrOverloaded)
		ctx, turn := r.enter(costing("a", ms))
		require.NoError(t, turn.Flush(ctx, func(context.Context) error { return nil }), "one that need not wait is not shed")
		turn.Leave()
		close(flushed)
	})
}

// Whatever queries do, the bounds hold, each one ends, and the rig finds nothing leaked.
func TestRandomQueriesKeepTheBounds(t *testing.T) {
	for seed := range uint64(8) {
		withRig(t, func(t *testing.T, r *rig) {
			dice, tenants, ends := rand.New(rand.NewPCG(seed, 1)), []schema.Tenant{"a", "a", "a", "b", "c", "d"}, &tally{}
			for i := range 600 {
				q := costing(tenants[dice.IntN(len(tenants))], ms<<dice.IntN(11))
				q.IsRule = dice.IntN(8) == 0
				own := rand.New(rand.NewPCG(seed, uint64(i)))
				r.clients.Go(func() { ends.add(0, r.behaveRandomly(q, own)) })
				time.Sleep(time.Duration(dice.IntN(20)) * ms)
				if all := r.Present(viewerOf(tenants...)); i%10 == 0 && len(all) > 0 {
					r.Cancel(viewerOf(tenants...), all[dice.IntN(len(all))].ID)
				}
				r.mutex.Lock()
				for class, l := range r.lanes {
					assert.LessOrEqual(t, l.running, l.slots+1)
					assert.False(t, l.running == 0 && l.waiting > 0, "seed %d: some wait while nothing runs", seed)
					for _, n := range r.tenants {
						assert.LessOrEqual(t, n.queues[class].running, l.tenantSlots+1)
					}
				}
				r.mutex.Unlock()
			}
			r.clients.Wait()
			assert.NotEmpty(t, ends.waits)
			for _, err := range ends.errors {
				status, _ := Status(err)
				assert.True(t, status != 0 || errors.Is(err, context.DeadlineExceeded), "seed %d: %v", seed, err)
			}
		})
	}
}

func (r *rig) behaveRandomly(q Query, dice *rand.Rand) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), 10*ms<<dice.IntN(12))
	defer cancel()
	ctx, turn, err := r.Enter(ctx, q)
	if err != nil {
		return err
	}
	defer turn.Leave()
	if dice.IntN(4) == 0 {
		err = turn.Flush(ctx, func(ctx context.Context) error {
			if ctx.Err() == nil {
				time.Sleep(50 * ms)
			}
			return context.Cause(ctx)
		})
	}
	if err != nil {
		return err
	}
	bytes := dice.Int64N(280)
	return eval.Parallel(ctx, 4, 2, func(ctx context.Context, _, _ int) error {
		eval.Pause(ctx)
		return turn.Statement(ctx, func() error {
			time.Sleep(r.Estimate(q) / 4)
			return turn.Memory(bytes)
		})
	})
}
