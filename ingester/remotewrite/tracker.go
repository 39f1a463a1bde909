package remotewrite

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// Failover is how long the kept replica may be silent before another takes its place.
	Failover = 30 * time.Second
	// These bound the clusters that were heard lately, of one project and of all.
	maxProjectClusters = 1000
	maxClusters        = 250_000
)

var (
	errProjectClusters = accept.Reject("its project has more than %d clusters with a %s label", maxProjectClusters, replicaLabel)
	errClusters        = accept.Reject("this server has more than %d clusters with a %s label", maxClusters, replicaLabel)

	nameSeed = maphash.MakeSeed()
)

// Tracker keeps one replica of each cluster of a project: the first that it
// hears, until that one falls silent. The zero value is ready for use.
type Tracker struct {
	mutex sync.Mutex
	// Names are held as hashes, so that each cluster has the same small cost.
	projects map[schema.Project]map[uint64]elected
	clusters int
	swept    time.Time
}

type elected struct {
	replica uint64
	heard   time.Time
}

// keeps reports whether a replica's samples are stored. Its error is a rejection.
func (t *Tracker) keeps(project schema.Project, cluster, replica []byte, now time.Time) (bool, error) {
	key, candidate := maphash.Bytes(nameSeed, cluster), maphash.Bytes(nameSeed, replica)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if now.Sub(t.swept) > Failover {
		t.sweep(now)
	}
	clusters := t.projects[project]
	switch current, found := clusters[key]; {
	case found && current.replica != candidate && now.Sub(current.heard) <= Failover:
		return false, nil
	case found:
	case len(clusters) == maxProjectClusters:
		return false, errProjectClusters
	case t.clusters == maxClusters:
		return false, errClusters
	default:
		if t.clusters++; clusters == nil {
			clusters = map[uint64]elected{}
			t.projects[project] = clusters
		}
	}
	clusters[key] = elected{candidate, now}
	return true, nil
}

// sweep forgets the silent clusters, of which the next replica to be heard would be kept anyway.
func (t *Tracker) sweep(now time.Time) {
	live := map[schema.Project]map[uint64]elected{}
	t.clusters, t.swept = 0, now
	for project, clusters := range t.projects {
		maps.DeleteFunc(clusters, func(_ uint64, e elected) bool { return now.Sub(e.heard) > Failover })
		if t.clusters += len(clusters); len(clusters) > 0 {
			live[project] = clusters
		}
	}
	t.projects = live
}
