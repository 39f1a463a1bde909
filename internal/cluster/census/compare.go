package census

import (
	"context"
	"maps"
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/ingester/active"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/link"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/peer"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// roundTimeout leaves a write most of its time.
	roundTimeout = 2 * time.Second
	// grace is for the replica that alone may know a series, or release it.
	grace = 50 * time.Millisecond
)

// report is an ingester's counts, at a time on its own clock.
type report struct {
	Counts active.Counts
	At     schema.UnixNano
}

func (c *Census) report(name schema.Tenant) report {
	at := schema.UnixNano(time.Now().UnixNano())
	return report{c.tracker.Counts(name), at}
}

// note is what one ingester tells another of a tenant.
type note struct {
	Tenant schema.Tenant
	From   string
	Report report
	// Added are for the other to release, and Sought to look for.
	Added, Sought active.Keys
}

type reply struct {
	Report report
	Held   active.Keys
}

func (c *Census) compareCall() peer.Call[note, reply] {
	return peer.Call[note, reply]("compare-" + c.limit)
}

// Serve answers the other ingesters from now on.
func (c *Census) Serve(s *peer.Server) {
	c.compareCall().Serve(s, func(_ context.Context, in note) (reply, error) {
		c.tracker.Release(in.Tenant, in.Added)
		t := c.tenant(in.Tenant)
		t.mutex.Lock()
		t.heard[in.From] = in.Report
		if v := t.view.Load(); v.ring != nil {
			c.survey(t, v.ring, v.at)
		}
		t.mutex.Unlock()
		// In this order, a series that a replica takes meanwhile is not counted without being held.
		own := c.report(in.Tenant)
		return reply{own, c.tracker.Held(in.Tenant, in.Sought)}, nil
	})
	c.bequeathCall().Serve(s, func(_ context.Context, in bequest) (peer.None, error) {
		c.adopt(in.Project, in.Keys)
		return peer.None{}, nil
	})
}

// adopt makes series active that already have their place in the ring.
func (c *Census) adopt(project schema.Project, keys []entry.SeriesKey) {
	_, _ = c.tracker.Admit(project, keys, limits.Bound{}, limits.Bound{})
}

// round is one comparison, which all the writes that wait for it share.
type round struct {
	sought active.Keys
	// outcome is nil until it is done.
	outcome *view
}

// compare returns the outcome of a round that began after the call. Those of some series that it counts are then active
// here. A later view may count them at a replica that has taken them since.
func (c *Census) compare(t *tenant, project string, sought []entry.SeriesKey) *view {
	t.mutex.Lock()
	if t.next == nil {
		t.next = &round{sought: active.Keys{}}
	}
	r := t.next
	if len(sought) > 0 {
		r.sought[project] = append(r.sought[project], sought...)
	}
	t.mutex.Unlock()

	t.comparing.Lock()
	defer t.comparing.Unlock()
	if r.outcome != nil {
		return r.outcome
	}
	t.mutex.Lock()
	t.next = nil
	t.mutex.Unlock()
	ring := c.link.Ring(t.name)
	answers, hasAdopted := c.exchange(ring, t.name, r.sought)
	// The counts have those series twice until the others release them.
	if hasAdopted {
		answers, _ = c.exchange(ring, t.name, r.sought)
	}

	t.mutex.Lock()
	defer t.mutex.Unlock()
	// A partition that does not answer counts as it last did. A replica of this one does not, as it may have those series.
	others := slices.Concat(slices.DeleteFunc(ring.Reads(), c.isIn)...)
	maps.DeleteFunc(t.heard, func(address string, _ report) bool { return !slices.Contains(others, address) })
	for _, answer := range answers {
		// A note may have come since the answer.
		if from := answer.From.Address; t.heard[from].At <= answer.Out.Report.At {
			t.heard[from] = answer.Out.Report
		}
	}
	t.told = c.tracker.Counts(t.name)
	r.outcome = c.survey(t, ring, time.Now())
	return r.outcome
}

func (c *Census) isIn(p cluster.Partition) bool { return slices.Contains(p, c.address) }

// exchange tells the ring of a tenant's new series, and adopts those that are sought and found.
func (c *Census) exchange(ring *cluster.Ring, name schema.Tenant, sought active.Keys) (answers []link.Answer[reply], hasAdopted bool) {
	answers = c.ask(ring, note{name, c.address, c.report(name), c.tracker.TakeAdded(name), sought})
	for _, answer := range answers {
		for project, keys := range answer.Out.Held {
			c.adopt(schema.Project{Tenant: name, Name: project}, keys)
			hasAdopted = true
		}
	}
	return answers, hasAdopted
}

// ask leaves out the partitions that do not answer.
func (c *Census) ask(ring *cluster.Ring, n note) []link.Answer[reply] {
	ctx, cancel := context.WithTimeout(context.Background(), roundTimeout)
	defer cancel()
	partitions := Distinct(ring)
	answers, set := make([][]link.Answer[reply], len(partitions)), 0
	for _, p := range partitions {
		set = max(set, slices.Index(p, c.address))
	}
	_ = link.Each(partitions, func(place int, of cluster.Partition) (err error) {
		answers[place], err = link.AskQuorum(ctx, c.link, of, link.Manner{Grace: grace}, func(ctx context.Context, p *peer.Peer) (reply, error) {
			n := n
			// Each set releases for itself.
			if p.Address == c.address {
				return reply{}, nil
			} else if p.Address != of[set%len(of)] {
				n.Added = nil
			}
			return c.compareCall().Ask(ctx, p, n)
		})
		return err
	})
	return slices.Concat(answers...)
}
