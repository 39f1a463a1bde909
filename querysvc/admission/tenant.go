package admission

import (
	"hash/maphash"
	"maps"
	"math/bits"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// remembered is how long an idle tenant's costs, and a costly query, are kept.
	remembered = 15 * time.Minute
	// maxCosts is how many texts of a tenant have their cost kept.
	maxCosts = 4096
)

// tenant is whoever has a share.
type tenant struct {
	queues [classes]queue
	// turns counts those that have entered and not left, and seen is when one last left.
	turns int
	seen  time.Duration
	// flushing counts those that wait for a flush.
	flushing int
	costs    map[uint64]cost
	// costliest has the worst of its recent queries, each text once.
	costliest  []ranked
	statements chan struct{}
}

type cost struct {
	time   time.Duration
	memory int64
}

// payerOf returns the tenant of a query's projects or, if there is not just one, its caller.
func payerOf(q *Query) string {
	if last := len(q.Projects) - 1; last >= 0 && q.Projects[0].Tenant == q.Projects[last].Tenant {
		return string(q.Projects[0].Tenant)
	}
	return "/" + q.Caller
}

// tenantOf counts a turn of the one that it returns.
func (c *Controller) tenantOf(q *Query, now time.Duration) *tenant {
	name := payerOf(q)
	found := c.tenants[name]
	if found == nil {
		if len(c.tenants) >= c.sweepAt {
			maps.DeleteFunc(c.tenants, func(_ string, old *tenant) bool { return old.turns == 0 && now-old.seen > remembered })
			c.sweepAt = 2 * len(c.tenants)
		}
		found = &tenant{costs: map[uint64]cost{}, statements: make(chan struct{}, tenantStatements)}
		c.tenants[name] = found
	}
	found.turns++
	return found
}

// keyOf is the same for queries that should cost about the same.
func (c *Controller) keyOf(q *Query) uint64 {
	type likeness struct {
		api, text string
		first     schema.Project
		projects  int
		doublings int
	}
	like := likeness{api: q.API, text: q.Text, projects: len(q.Projects), doublings: bits.Len64(uint64(q.Range / time.Minute))}
	if len(q.Projects) > 0 {
		like.first = q.Projects[0]
	}
	return maphash.Comparable(c.seed, like)
}

// learn believes a lower cost at once and a higher one slowly, since load only ever adds to a measured time.
func (n *tenant) learn(t *Turn) {
	measured := cost{t.charged, t.mostMemory.Load()}
	before, known := n.costs[t.key]
	if t.ctx.Err() != nil && measured.time < t.expected.time {
		return // It was cut short.
	}
	if known && measured.time > before.time {
		measured.time = before.time + (measured.time-before.time)/8
	}
	if !known && len(n.costs) >= maxCosts {
		for key := range n.costs {
			delete(n.costs, key)
			break
		}
	}
	n.costs[t.key] = measured
}
