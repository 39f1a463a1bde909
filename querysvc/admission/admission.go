// Package admission decides when each query runs, and holds it to its limits.
package admission

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Query is what is known of one before it runs.
type Query struct {
	gatekeeper.Grant
	// API and Text are for operators to read. The text is the same whenever a dashboard asks the same again.
	API, Text string
	// Range is the time that it reads.
	Range time.Duration
	// Metrics has all the names that it reads, or is nil if they cannot be listed.
	Metrics []string
	// IsRule marks the query of an alerting or a recording rule.
	IsRule bool
}

// Limits is a *limits.Keeper as queries need it.
type Limits interface {
	AdmitQuery([]schema.Project) error
	ForQuery([]schema.Project) limits.Query
	Refused(project schema.Project, refusal *limits.Exceeded, samples ...string)
}

// Config is what a Controller runs with.
type Config struct {
	Limits Limits
	// Estimate guesses the core time of a query that has not run lately.
	Estimate func(Query) time.Duration
	// Retention is the longest range that a query can read of a project, whatever it asks for.
	Retention func(schema.Project) time.Duration
	Cores     int
	// Crowded, unless it is nil, is called whenever work is held back for another tenant.
	Crowded func()
	// Memory is what running queries may hold before heavy ones wait, and the limit of one that has no other. It has a default.
	Memory     int64
	Registerer prometheus.Registerer
}

const defaultMemory = 1 << 30

// Controller admits queries.
type Controller struct {
	Config
	epoch   time.Time
	seed    maphash.Seed
	metrics metrics
	gauges

	// mutex guards what follows, and the same of every tenant and turn.
	mutex   sync.Mutex
	tenants map[string]*tenant
	// sweepAt is the number of tenants at which the idle ones are forgotten.
	sweepAt int
	// turns has all that have entered and not left.
	turns   []*Turn
	lanes   [classes]lane
	ticking bool
	// flushing has those that wait for a flush, the oldest first.
	flushing []*Turn
	cores
}

// New returns one with nothing running.
func New(cfg Config) *Controller {
	cfg.Memory = cmp.Or(cfg.Memory, defaultMemory)
	// The clock begins late enough that nothing has happened lately.
	c := &Controller{Config: cfg, epoch: time.Now().Add(-remembered), seed: maphash.MakeSeed(), tenants: map[string]*tenant{}}
	each := max(4, cfg.Cores)
	c.lanes = [classes]lane{cheap: {slots: 4 * each, tenantSlots: each}, heavy: {slots: 2 * each, tenantSlots: each}}
	c.reserve, c.statements = max(1, cfg.Cores/8), make(chan struct{}, pacedStatements)
	c.register()
	return c
}

// now is the time since the epoch, as all times here are.
func (c *Controller) now() time.Duration { return time.Since(c.epoch) }

// Enter waits for a query's turn. The query must use the context that is returned, and Leave the turn.
func (c *Controller) Enter(ctx context.Context, q Query) (context.Context, *Turn, error) {
	if !q.IsRule {
		if err := c.Limits.AdmitQuery(q.Projects); err != nil {
			if refusal, is := errors.AsType[*limits.Exceeded](err); is && len(q.Projects) == 1 {
				c.Limits.Refused(q.Projects[0], refusal, q.Text)
			}
			return ctx, nil, err
		}
	}
	var kept time.Duration
	for _, project := range q.Projects {
		kept = max(kept, c.Retention(project))
	}
	q.Range = min(q.Range, kept)
	t := &Turn{query: q, of: c, limits: c.Limits.ForQuery(q.Projects), id: rand.Uint64(), key: c.keyOf(&q)}
	t.limits.Memory = cmp.Or(t.limits.Memory, limits.Bound{Value: c.Memory, Owner: "the server"})
	if err := t.check(limits.QueryRange, t.limits.Range, int64(q.Range/time.Second)); err != nil {
		return ctx, nil, err
	}
	t.ctx, t.cancel = context.WithCancelCause(ctx)

	c.mutex.Lock()
	t.arrived = c.now()
	t.tenant = c.tenantOf(&q, t.arrived)
	if t.expected, t.isMeasured = t.tenant.costs[t.key]; !t.isMeasured {
		c.mutex.Unlock()
		t.expected.time = c.Estimate(q)
		c.mutex.Lock()
	}
	if t.expected.time > cheapCost {
		t.class = heavy
	}
	t.place, c.turns = len(c.turns), append(c.turns, t)
	if err := c.await(t, t.arrived); err != nil {
		t.Leave()
		return ctx, nil, err
	}
	return eval.WithPacer(t.ctx, (*pacer)(t)), t, nil
}

// Leave ends the turn. It may be called again.
func (t *Turn) Leave() {
	if t == nil {
		return
	}
	c := t.of
	defer t.cancel(nil)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if t.state == left {
		return
	}
	now := c.now()
	c.stop(t, now)
	last := c.turns[len(c.turns)-1]
	c.turns[t.place], last.place = last, t.place
	c.turns[len(c.turns)-1], c.turns = nil, c.turns[:len(c.turns)-1]
	t.state, t.tenant.seen = left, now
	t.tenant.turns--
	c.memory.Add(-t.memory.Load())
	if t.hasRun {
		t.tenant.learn(t)
		t.tenant.rank(t, now)
	}
	c.dispatch(now)
}
