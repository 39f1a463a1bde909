package admission

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// admission bounds the requests that run at once, and so their memory. A tenant
// may take half of the turns, and the rest of its requests wait in order.
type admission struct {
	perTenant int64
	all       *semaphore.Weighted

	mutex   sync.Mutex
	tenants map[schema.Tenant]*tenantTurns
}

// tenantTurns exists while a tenant has requests running or waiting.
type tenantTurns struct {
	*semaphore.Weighted
	requests int
}

func newAdmission(perTenant int) *admission {
	return &admission{perTenant: int64(perTenant), all: semaphore.NewWeighted(2 * int64(perTenant)), tenants: map[schema.Tenant]*tenantTurns{}}
}

// enter waits for a turn, which lasts until leave is called.
func (a *admission) enter(ctx context.Context, tenant schema.Tenant) (leave func(), err error) {
	own := a.count(tenant, 1)
	if own.Acquire(ctx, 1) == nil {
		if a.all.Acquire(ctx, 1) == nil {
			return func() {
				a.all.Release(1)
				own.Release(1)
				a.count(tenant, -1)
			}, nil
		}
		own.Release(1)
	}
	a.count(tenant, -1)
	return nil, fmt.Errorf("waiting behind other queries: %w", context.Cause(ctx))
}

func (a *admission) count(tenant schema.Tenant, change int) *tenantTurns {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	turns := a.tenants[tenant]
	if turns == nil {
		turns = &tenantTurns{Weighted: semaphore.NewWeighted(a.perTenant)}
		a.tenants[tenant] = turns
	}
	if turns.requests += change; turns.requests == 0 {
		delete(a.tenants, tenant)
	}
	return turns
}
