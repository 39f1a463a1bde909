package census

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/link"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/peer"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// tellEvery is how late the ring hears of series that were within this partition's share.
	tellEvery = 5 * time.Second
	// atOnce is how many tenants are seen to at a time.
	atOnce      = 16
	bequestKeys = 100_000
)

// bequest is series of an ingester that has left their ring.
type bequest struct {
	Project schema.Project
	Keys    []entry.SeriesKey
}

func (c *Census) bequeathCall() peer.Call[bequest, peer.None] {
	return peer.Call[bequest, peer.None]("bequeath-" + c.limit)
}

func (c *Census) wakeUp() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Run tells the others of new series until ctx ends. It then finishes a hand-over, since an ingester that leaves is soon stopped.
func (c *Census) Run(ctx context.Context) {
	c.link.OnRing(c.wakeUp)
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-c.wake:
		case <-tick:
		}
		var group errgroup.Group
		group.SetLimit(atOnce)
		for name, hasAdded := range c.tracker.Tenants() {
			if job := c.due(c.tenant(name), hasAdded && ctx.Err() == nil); job != nil {
				group.Go(func() error {
					job()
					return nil
				})
			}
		}
		_ = group.Wait()
	}
}

// due returns nil if a tenant needs nothing.
func (c *Census) due(t *tenant, hasAdded bool) func() {
	ring := c.link.Ring(t.name)
	switch {
	case len(ring.Writes) > 0 && !slices.ContainsFunc(ring.Writes, c.isIn) && !slices.ContainsFunc(ring.Joining, c.isIn):
		return func() { c.bequeath(t.name, ring.Writes[0]) }
	case !hasAdded:
	case len(ring.Reads()) < 2:
		c.tracker.TakeAdded(t.name)
	case time.Since(t.view.Load().at) >= tellEvery:
		return func() { c.compare(t, "", nil) }
	}
	return nil
}

// bequeath has another partition keep the places of a tenant's series, until their next points show where they belong.
func (c *Census) bequeath(name schema.Tenant, heir cluster.Partition) {
	for project, all := range c.tracker.All(name) {
		for keys := range slices.Chunk(all, bequestKeys) {
			ctx, cancel := context.WithTimeout(context.Background(), roundTimeout)
			_, err := link.AskAll(ctx, c.link, []cluster.Partition{heir}, link.Manner{}, c.bequeathCall(), bequest{schema.Project{Tenant: name, Name: project}, keys})
			if cancel(); err != nil {
				return // It is tried again.
			}
		}
		c.tracker.Forget(schema.Project{Tenant: name, Name: project}, nil)
	}
}
