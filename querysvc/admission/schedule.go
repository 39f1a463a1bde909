package admission

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// class keeps cheap queries from waiting behind heavy ones.
type class uint8

const (
	cheap class = iota
	heavy
	classes
)

const (
	// cheapCost is the most core time that a cheap query is expected to take.
	cheapCost = 20 * time.Millisecond
	// ruleLead is how much cost a tenant's rules may take ahead of its fair share.
	ruleLead = 2 * time.Second
	// longRun is how long a query of a tenant that is held back keeps that tenant's next from starting.
	longRun = time.Second
	// tick is how often queues are looked at while nothing enters or leaves.
	tick = 100 * time.Millisecond
)

// lane shares the slots of one class between tenants, by start-time fair queuing.
type lane struct {
	slots, tenantSlots int
	running, waiting   int
	// rules counts those among the running.
	rules int
	// backlog has the queues in which any wait.
	backlog []*queue
	// clock is the least that a queue has been served. One that was idle begins there.
	clock time.Duration
}

func (t *Turn) queue() *queue { return &t.tenant.queues[t.class] }

// await returns once a turn runs. It takes the mutex locked, and unlocks it.
func (c *Controller) await(t *Turn, now time.Duration) error {
	l, q := &c.lanes[t.class], t.queue()
	// Whoever else waits is short of a permit that this one needs too, or else of one of their own.
	if q.len() == 0 && c.mayStart(t, now) {
		if l.waiting == 0 {
			l.clock = max(l.clock, q.served)
		}
		c.start(t, now, true)
		c.mutex.Unlock()
		return nil
	}
	if ahead := len(*q.listOf(t)); ahead >= maxQueue || ahead >= burst && l.waiting >= maxWaiting {
		c.mutex.Unlock()
		c.metrics.shed.WithLabelValues(queueFull).Inc()
		return fmt.Errorf("%w: %d queries of this tenant are waiting already", ErrOverloaded, ahead)
	}
	started := make(chan struct{})
	t.started = started
	c.enqueue(t, now)
	c.dispatch(now)
	c.mutex.Unlock()
	select {
	case <-started:
		return nil
	case <-t.ctx.Done():
		return fmt.Errorf("waiting behind other queries: %w", context.Cause(t.ctx))
	}
}

func (c *Controller) enqueue(t *Turn, now time.Duration) {
	l, q := &c.lanes[t.class], t.queue()
	if q.len() == 0 {
		l.backlog = append(l.backlog, q)
	}
	if !t.query.IsRule {
		q.lastArrival = now
	}
	*q.listOf(t) = append(*q.listOf(t), t)
	t.state, t.since = waiting, now
	if l.waiting++; !c.ticking {
		c.ticking = true
		time.AfterFunc(tick, c.review)
	}
}

func (c *Controller) dequeue(t *Turn, now time.Duration) {
	l, q := &c.lanes[t.class], t.queue()
	if *q.listOf(t) = without(*q.listOf(t), t); len(q.others) == 0 {
		q.slowSince, q.isStanding = 0, false
	}
	if l.waiting--; q.len() == 0 {
		l.backlog = without(l.backlog, q)
	}
	t.state = idle
	c.metrics.wait[t.class].Observe((now - t.since).Seconds())
}

// review sheds, and starts what the passing of time or the return of memory allows.
func (c *Controller) review() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := c.now()
	for i := range c.lanes {
		for _, q := range slices.Clone(c.lanes[i].backlog) {
			for range q.judge(now) {
				t := q.others[0]
				c.dequeue(t, now)
				c.metrics.shed.WithLabelValues(standingDelay).Inc()
				t.cancel(fmt.Errorf("%w: this tenant's queries come faster than its share answers them", ErrOverloaded))
			}
		}
	}
	c.dispatch(now)
	if c.ticking = c.lanes[cheap].waiting+c.lanes[heavy].waiting > 0; c.ticking {
		time.AfterFunc(tick, c.review)
	}
}

// mayStart reports whether there are permits for a turn.
func (c *Controller) mayStart(t *Turn, now time.Duration) bool {
	l, q := &c.lanes[t.class], t.queue()
	slots, tenantSlots := l.slots, l.tenantSlots
	// One rule needs no slot. While it runs, all compete alike for the rest.
	if t.query.IsRule || l.rules > 0 {
		slots++
	}
	if t.query.IsRule {
		tenantSlots++
	}
	switch {
	case l.running >= slots, q.running >= tenantSlots:
		return false
	case t.class == cheap, l.running == 0:
		return true
	case q.running == 0 && now-t.arrived > longRun:
		return c.memory.Load() <= c.Memory // Or else smaller ones could pass it for ever.
	case q.running == 0:
		return c.memory.Load()+t.expected.memory <= c.Memory
	case c.memory.Load()+t.expected.memory > c.Memory/2:
		return false // The other half is for tenants that run nothing yet.
	}
	// Much of a query is not in tasks, so only running fewer keeps a core free.
	return t.query.IsRule || q.running < c.spare() || !c.isShared(t.tenant, now) || now-q.lastStart >= longRun
}

// dispatch starts all that may start.
func (c *Controller) dispatch(now time.Duration) {
	for i := range c.lanes {
		for l := &c.lanes[i]; l.waiting > 0; {
			t := c.pick(l, now)
			if t == nil {
				break
			}
			c.dequeue(t, now)
			c.start(t, now, t.query.IsRule && len(t.queue().rules) == 0)
			close(t.started)
		}
	}
}

// pick returns the next of the queue that has been served least, or nil if none may start.
func (c *Controller) pick(l *lane, now time.Duration) (best *Turn) {
	var bestRank, least time.Duration
	for _, q := range l.backlog {
		t := q.next()
		if !c.mayStart(t, now) {
			continue
		}
		rank := max(q.served, l.clock)
		if best == nil || rank < least {
			least = rank
		}
		if t.query.IsRule {
			rank -= ruleLead
		}
		if best == nil || rank < bestRank {
			best, bestRank = t, rank
		}
	}
	l.clock = max(l.clock, least)
	return best
}

// start charges the expected cost. isAlone says that the turn is not one of a flood.
func (c *Controller) start(t *Turn, now time.Duration, isAlone bool) {
	l, q := &c.lanes[t.class], t.queue()
	owed := max(t.expected.time-t.charged, 0)
	q.served, t.charged = max(q.served, l.clock)+owed, t.charged+owed
	l.running++
	if q.running++; t.query.IsRule {
		l.rules++
	}
	t.state, t.since, t.hasRun, q.lastStart = running, now, true, now
	switch {
	case !isAlone:
	case t.class == cheap:
		c.noteActive(t.tenant, now)
		c.makeWayFor(t, now+cheapUrgency)
	case t.query.IsRule:
		c.noteActive(t.tenant, now)
		c.makeWayFor(t, now+ruleUrgency)
	case !t.isMeasured && q.running == 1:
		c.makeWayFor(t, now+cheapCost) // A guess knows nothing of filters, and is often far too high.
	}
}

// stop takes a turn out of its queue, or takes its slot and settles its cost.
func (c *Controller) stop(t *Turn, now time.Duration) {
	switch q := t.queue(); t.state {
	case waiting:
		c.dequeue(t, now)
	case running:
		measured := t.cost(now)
		q.served, t.charged = q.served+measured-t.charged, measured
		c.lanes[t.class].running--
		if q.running--; t.query.IsRule {
			c.lanes[t.class].rules--
		}
		t.ran, t.state = t.runTime(now), idle
		if t.class == heavy && t.isUrgent(now) {
			c.noteActive(t.tenant, now)
		}
		c.endUrgency(t, now)
	case idle, flushing, left:
	}
}
