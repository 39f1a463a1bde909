// Package census holds the series of a tenant's whole ring to its limits.
//
// An ingester takes its share of the free room unasked. Before it takes more or refuses a series, it compares notes
// with the ring: it hears the others' counts, and keeps whichever of those series any of them has. A series that is new
// to a partition is released by the others, so one that moves counts once.
package census

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/ingester/active"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/link"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// trustFor is how long counts are gone by. Others tell of their rises, but such news may be lost.
const trustFor = time.Minute

// Census is that of one limit on one ingester. It is safe for any number of goroutines.
type Census struct {
	link    *link.Link
	address string
	limit   limits.Name
	tracker *active.Tracker
	tenants sync.Map // of schema.Tenant to *tenant
	wake    chan struct{}
}

type tenant struct {
	name schema.Tenant
	view atomic.Pointer[view]
	// comparing is held for a round, and is taken before mutex.
	comparing sync.Mutex

	mutex sync.Mutex
	// heard has the counts of other ingesters, by address, and told its own as of the last round.
	heard map[string]report
	told  active.Counts
	next  *round
}

// view is what Admit goes by. It never changes.
type view struct {
	ring *cluster.Ring
	// at is the time of the last round.
	at       time.Time
	projects map[string]standing
	total    standing
}

// standing has the series that were here at the last round, and how many more the ring has.
type standing struct{ here, elsewhere int64 }

// New takes the address by which rings know the ingester.
func New(l *link.Link, address string, limit limits.Name, tracker *active.Tracker) *Census {
	tracker.ListsAdded = true
	return &Census{link: l, address: address, limit: limit, tracker: tracker, wake: make(chan struct{}, 1)}
}

func (c *Census) tenant(name schema.Tenant) *tenant {
	found, known := c.tenants.Load(name)
	if !known {
		t := &tenant{name: name, heard: map[string]report{}}
		t.view.Store(new(view))
		found, _ = c.tenants.LoadOrStore(name, t)
	}
	return found.(*tenant)
}

// noRoom is the value of a bound that admits nothing new, as 0 is no limit.
const noRoom = -1

// bound lets this partition fill one of some equal parts of the room that a limit has left.
func (s standing) bound(limit limits.Bound, parts int) limits.Bound {
	if limit.Value != 0 {
		most := limit.Value - s.elsewhere
		if limit.Value = min(most, s.here+(most-s.here)/int64(parts)); limit.Value <= 0 {
			limit.Value = noRoom
		}
	}
	return limit
}

// Admit implements ingester.Census.
func (c *Census) Admit(project schema.Project, keys []entry.SeriesKey, own, shared limits.Bound) (map[entry.SeriesKey]struct{}, *limits.Exceeded) {
	t, ring := c.tenant(project.Tenant), c.link.Ring(project.Tenant)
	v := t.view.Load()
	ownShare, sharedShare := limits.Bound{Value: noRoom}, limits.Bound{}
	if v.ring == ring && time.Since(v.at) < trustFor || own.Value == 0 && shared.Value == 0 {
		parts := max(len(ring.Writes), 1)
		ownShare, sharedShare = v.projects[project.Name].bound(own, parts), v.total.bound(shared, parts)
	}
	unsure, _ := c.tracker.Admit(project, keys, ownShare, sharedShare)
	if len(unsure) == 0 {
		return nil, nil
	}
	// They keep their order, so that replicas give the last places to the same series.
	keys = slices.DeleteFunc(slices.Clone(keys), func(key entry.SeriesKey) bool {
		_, is := unsure[key]
		return !is
	})
	v = c.compare(t, project.Name, slices.Collect(maps.Keys(unsure)))
	rejected, over := c.tracker.Admit(project, keys, v.projects[project.Name].bound(own, 1), v.total.bound(shared, 1))
	// It may have taken more than its share, which the other partitions must know before the sender's next write.
	if len(rejected) < len(unsure) && len(ring.Reads()) > 1 {
		c.compare(t, "", nil)
	}
	if over != nil && over.Owner == own.Owner {
		over.Allowed, over.Asked = own.Value, over.Asked+v.projects[project.Name].elsewhere
	} else if over != nil {
		over.Allowed, over.Asked = shared.Value, over.Asked+v.total.elsewhere
	}
	return rejected, over
}

// survey makes a view under the tenant's mutex. A partition has as many series as the replica that knows of the most.
func (c *Census) survey(t *tenant, ring *cluster.Ring, at time.Time) *view {
	v := &view{ring: ring, at: at, projects: map[string]standing{}}
	all := active.Counts{}
	for _, partition := range Distinct(ring) {
		most := active.Counts{}
		for _, address := range partition {
			counts := t.heard[address].Counts
			if address == c.address {
				counts = t.told
			}
			for project, count := range counts {
				most[project] = max(most[project], count)
			}
		}
		for project, count := range most {
			all[project] += count
		}
	}
	for project, count := range all {
		s := standing{t.told[project], max(count-t.told[project], 0)}
		v.projects[project], v.total = s, standing{v.total.here + s.here, v.total.elsewhere + s.elsewhere}
	}
	t.view.Store(v)
	return v
}

// Distinct returns the partitions that may have series, less those that share an ingester with another, as while sets are added.
func Distinct(ring *cluster.Ring) []cluster.Partition {
	seen := map[string]bool{}
	return slices.DeleteFunc(ring.Reads(), func(p cluster.Partition) (shares bool) {
		for _, address := range p {
			shares, seen[address] = shares || seen[address], true
		}
		return shares
	})
}
