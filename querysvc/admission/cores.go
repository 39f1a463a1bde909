package admission

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// lately is how long after a tenant's urgent query the others leave cores free for its next.
	lately = 10 * time.Second
	// A cheap query or a rule is urgent only for so long.
	cheapUrgency = 50 * time.Millisecond
	ruleUrgency  = 500 * time.Millisecond
	// No pause is longer than maxPause. One of at least longPause is followed by a quarter as much work.
	maxPause  = 20 * time.Millisecond
	longPause = 2 * time.Millisecond
)

// gauges are the parts of a controller that are read without its mutex.
type gauges struct {
	// memory is what all turns hold.
	memory atomic.Int64
	// latest is the tenant whose urgent query began last, at latestAt. otherAt is the same time for all others.
	latest            atomic.Pointer[tenant]
	latestAt, otherAt atomic.Int64
	// reserve is how many cores are kept free, and how many more for each urgent query.
	reserve    int
	statements chan struct{}
}

// cores keeps some free while tenants share the server. Go polls the network
// only on an idle core and preempts only after 10 ms, so without that no
// order of queries could keep a short one short.
type cores struct {
	urgent []*Turn
	// working counts the paced tasks that run, and paused has those that wait to, the oldest first.
	working int
	paused  []chan struct{}
}

// isShared reports whether another tenant has had an urgent query lately.
func (c *Controller) isShared(with *tenant, now time.Duration) bool {
	at := &c.latestAt
	if c.latest.Load() == with {
		at = &c.otherAt
	}
	return now-time.Duration(at.Load()) < lately
}

// spare is how many cores paced work may use while nothing is urgent.
func (c *Controller) spare() int { return max(c.Cores-c.reserve, 1) }

func (c *Controller) noteActive(n *tenant, now time.Duration) {
	if c.latest.Load() != n {
		c.otherAt.Store(c.latestAt.Load())
		c.latest.Store(n)
	}
	c.latestAt.Store(int64(now))
}

func (c *Controller) makeWayFor(t *Turn, until time.Duration) {
	t.urgentUntil.Store(int64(until))
	c.urgent = append(c.urgent, t)
}

func (c *Controller) endUrgency(t *Turn, now time.Duration) {
	if t.urgentUntil.Swap(0) != 0 {
		c.urgent = without(c.urgent, t)
		c.resume(now)
	}
}

// hasCore reports whether another paced task may run.
func (c *Controller) hasCore(now time.Duration) bool {
	c.urgent = slices.DeleteFunc(c.urgent, func(t *Turn) bool { return !t.isUrgent(now) })
	return c.working < max(c.spare()-c.reserve*len(c.urgent), (c.Cores-1)/2)
}

func (c *Controller) resume(now time.Duration) {
	for len(c.paused) > 0 && c.hasCore(now) {
		close(c.paused[0])
		c.paused = slices.Delete(c.paused, 0, 1)
		c.working++
	}
}

func (t *Turn) isUrgent(now time.Duration) bool { return now < time.Duration(t.urgentUntil.Load()) }

func (t *Turn) isPaced() bool {
	now := t.of.now()
	return t.of.isShared(t.tenant, now) && !t.isUrgent(now)
}

// pacer is a turn as an eval.Pacer.
type pacer Turn

func (p *pacer) Workers() int {
	if (*Turn)(p).isPaced() {
		if p.of.Crowded != nil {
			p.of.Crowded()
		}
		return p.of.spare()
	}
	return p.of.Cores
}

func (p *pacer) Begin(ctx context.Context) bool {
	if !(*Turn)(p).isPaced() {
		return false
	}
	c := p.of
	c.mutex.Lock()
	defer c.mutex.Unlock()
	began := c.now()
	if c.resume(began); began < p.unpausedUntil || c.hasCore(began) {
		c.working++
		return true
	}
	resumed, timer := make(chan struct{}), time.NewTimer(maxPause)
	defer timer.Stop()
	c.paused = append(c.paused, resumed)
	c.mutex.Unlock()
	select {
	case <-resumed:
	case <-timer.C:
	case <-ctx.Done():
	}
	c.mutex.Lock()
	if slices.Contains(c.paused, resumed) {
		c.paused = without(c.paused, resumed)
		c.working++
	}
	pause := c.now() - began
	if p.extra.Add(-int64(pause)); pause >= longPause {
		p.unpausedUntil = began + pause + pause/4
	}
	c.metrics.paused.Add(pause.Seconds())
	return true
}

func (p *pacer) End() {
	c := p.of
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.working--
	c.resume(c.now())
}

func (p *pacer) Add(extra time.Duration) { p.extra.Add(int64(extra)) }
