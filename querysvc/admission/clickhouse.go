package admission

import (
	"context"
	"fmt"
	"time"
)

const (
	// Of the 32 connections for reads, queries that are not urgent may hold these: one tenant's, and all.
	tenantStatements = 16
	pacedStatements  = 24
	// maxFlushLag is how long a query may have waited for a flush before others that need one are shed.
	maxFlushLag = 30 * time.Second
)

// Statement runs one in ClickHouse once it may have a connection.
func (t *Turn) Statement(ctx context.Context, run func() error) error {
	if t == nil || t.isUrgent(t.of.now()) {
		return run()
	}
	for _, permits := range [...]chan struct{}{t.tenant.statements, t.of.statements} {
		select {
		case permits <- struct{}{}:
			defer func() { <-permits }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return run()
}

var alreadyEnded = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// Flush waits for the buffer without a slot, so that queries of the hot store go on
// while ClickHouse lags. sync must succeed if it need not wait, even if its context has ended.
func (t *Turn) Flush(ctx context.Context, sync func(context.Context) error) error {
	return t.standAside(ctx, sync, true)
}

// Await is Flush for work of the tenant's own, whose length says nothing of ClickHouse and so sheds no other query.
func (t *Turn) Await(ctx context.Context, sync func(context.Context) error) error {
	return t.standAside(ctx, sync, false)
}

func (t *Turn) standAside(ctx context.Context, sync func(context.Context) error, isFlush bool) error {
	if t == nil {
		return sync(ctx)
	}
	if sync(alreadyEnded) == nil {
		return nil
	}
	c := t.of
	c.mutex.Lock()
	if t.state != running { // Another of its goroutines has given up the slot.
		c.mutex.Unlock()
		return sync(ctx)
	}
	now := c.now()
	if isFlush && len(c.flushing) > 0 && now-c.flushing[0].since > maxFlushLag || t.tenant.flushing >= maxQueue {
		c.mutex.Unlock()
		c.metrics.shed.WithLabelValues(bufferLag).Inc()
		return fmt.Errorf("%w: the query needs points that wait for ClickHouse, which is behind", ErrOverloaded)
	}
	c.stop(t, now)
	if t.state, t.since = flushing, now; isFlush {
		c.flushing = append(c.flushing, t)
	}
	t.tenant.flushing++
	c.dispatch(now)
	c.mutex.Unlock()

	err := sync(ctx)

	c.mutex.Lock()
	t.state, c.flushing = idle, without(c.flushing, t)
	if t.tenant.flushing--; err != nil {
		c.mutex.Unlock()
		return err
	}
	return c.await(t, c.now())
}
