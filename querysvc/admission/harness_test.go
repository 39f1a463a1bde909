package admission

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const ms = time.Millisecond

// rig is a controller of two cores, on a fake clock.
type rig struct {
	*Controller
	t       *testing.T
	keeper  *limits.Keeper
	clients sync.WaitGroup
}

// withRig fails a test that leaves any permit taken.
func withRig(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, keeper: limits.NewKeeper(limits.Settings{}, nil)}
		r.Controller = New(Config{Limits: r.keeper, Cores: 2, Memory: 1000, Retention: func(schema.Project) time.Duration { return 30 * 24 * time.Hour }, Estimate: func(q Query) time.Duration {
			cost, _ := time.ParseDuration(q.Text)
			return cost
		}})
		test(t, r)
		r.clients.Wait()
		time.Sleep(2 * tick)
		synctest.Wait()
		r.mutex.Lock()
		defer r.mutex.Unlock()
		assert.Zero(t, len(r.turns)+len(r.flushing)+len(r.urgent)+len(r.paused)+len(r.statements))
		assert.Zero(t, r.working)
		assert.Zero(t, r.memory.Load())
		assert.False(t, r.ticking)
		for _, l := range r.lanes {
			assert.Equal(t, []int{0, 0, 0, 0}, []int{l.running, l.rules, l.waiting, len(l.backlog)})
		}
		for _, n := range r.tenants {
			assert.Equal(t, []int{0, 0, 0, 0, 0}, []int{n.turns, n.flushing, len(n.statements), n.queues[cheap].running, n.queues[heavy].running})
		}
	})
}

func grantOf(tenants ...schema.Tenant) (grant gatekeeper.Grant) {
	for _, tenant := range tenants {
		grant.Projects = append(grant.Projects, schema.Project{Tenant: tenant, Name: "p"})
	}
	return grant
}

func viewerOf(tenants ...schema.Tenant) Viewer {
	return Viewer{Covers: func(p schema.Project) bool { return slices.Contains(tenants, p.Tenant) }}
}

// costing returns a query whose text is its estimate.
func costing(tenant schema.Tenant, cost time.Duration) Query {
	return Query{Grant: grantOf(tenant), Text: cost.String()}
}

func (q Query) asRule() Query {
	q.IsRule = true
	return q
}

// enter requires that a query starts at once.
func (r *rig) enter(q Query) (context.Context, *Turn) {
	r.t.Helper()
	began := time.Now()
	ctx, turn, err := r.Enter(r.t.Context(), q)
	require.NoError(r.t, err)
	require.Zero(r.t, time.Since(began))
	return ctx, turn
}

// run takes as long as the query's estimate, and returns how long it waited.
func (r *rig) run(q Query) (time.Duration, error) {
	began := time.Now()
	_, turn, err := r.Enter(r.t.Context(), q)
	waited := time.Since(began)
	if err == nil {
		time.Sleep(r.Estimate(q))
		turn.Leave()
	}
	return waited, err
}

// tally is what became of some queries.
type tally struct {
	sync.Mutex
	waits  []time.Duration
	errors []error
}

func (o *tally) add(waited time.Duration, err error) {
	o.Lock()
	defer o.Unlock()
	if err != nil {
		o.errors = append(o.errors, err)
	} else {
		o.waits = append(o.waits, waited)
	}
}

func (o *tally) median() time.Duration { return slices.Sorted(slices.Values(o.waits))[len(o.waits)/2] }

// flood has each of some clients ask again and again until a time has passed, and at least once.
func (r *rig) flood(q Query, clients int, length time.Duration) *tally {
	o, end := &tally{}, time.Now().Add(length)
	for range clients {
		r.clients.Go(func() {
			for again := true; again; again = time.Now().Before(end) {
				o.add(r.run(q))
			}
		})
	}
	synctest.Wait()
	return o
}
