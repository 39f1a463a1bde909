package limits

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Causes of refusals, beside the limits that can be configured.
const (
	// InvalidPoints are rejected one by one.
	InvalidPoints Name = "invalid_points"
	// Malformed requests could not be decoded.
	Malformed Name = "malformed_request"
	// BufferFull refuses a request until ClickHouse has taken more of the buffer.
	BufferFull Name = "buffer_full"
	// RouteDenied rejects the points that a route sends to a project which is closed to their sender.
	RouteDenied Name = "route_denied"
)

// MaxSamples is how many samples a refusal keeps.
const MaxSamples = 5

const (
	keepRefusals = 24 * time.Hour
	// These bound the memory. Real lists have a few short entries.
	maxRefusedProjects = 4096
	maxRefusals        = 16
	maxMessageBytes    = 1 << 10
	maxSampleBytes     = 512
)

// Refusal sums up a project's refusals of one cause.
type Refusal struct {
	Limit Name   `json:"limit"`
	Owner string `json:"owner,omitempty"`
	// Message is that of the last one.
	Message  string `json:"message"`
	Requests int64  `json:"requests"`
	// Points counts those that were rejected one by one, and so are lost.
	Points  int64     `json:"points"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Samples []string  `json:"samples"`
}

type refusals struct {
	requests *prometheus.CounterVec

	mutex sync.Mutex
	// Each list has the latest first.
	projects map[schema.Project][]*Refusal
}

func newRefusals(registerer prometheus.Registerer) *refusals {
	r := &refusals{projects: map[schema.Project][]*Refusal{}, requests: promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "gaugehouse_refusals_total", Help: "Requests that were refused, in whole or in part.",
	}, []string{"limit"})}
	for _, name := range append(Names(), InvalidPoints, Malformed, BufferFull, RouteDenied) {
		r.requests.WithLabelValues(string(name))
	}
	return r
}

// Refused adds to a project's recent refusals. A sample is a series or a query.
// An error of AdmitWrite or AdmitQuery is listed already, and only gains the samples.
func (k *Keeper) Refused(project schema.Project, over *Exceeded, samples ...string) {
	r := Refusal{Limit: over.Limit, Owner: over.Owner, Message: over.Error(), Samples: samples}
	if !over.counted {
		r.Requests = 1
	}
	k.Note(project, r)
}

// Note adds a refusal of any cause, and sets its times.
func (k *Keeper) Note(project schema.Project, added Refusal) {
	if k == nil {
		return
	}
	all, now := k.refusals, time.Now().UTC()
	all.requests.WithLabelValues(string(added.Limit)).Add(float64(added.Requests))
	all.mutex.Lock()
	defer all.mutex.Unlock()
	list := all.recent(project, now)
	if len(list) == 0 && len(all.projects) >= maxRefusedProjects {
		all.dropOldest()
	}
	at := slices.IndexFunc(list, func(r *Refusal) bool { return r.Limit == added.Limit && r.Owner == added.Owner })
	if at < 0 {
		list = append(list[:min(len(list), maxRefusals-1)], &Refusal{Limit: added.Limit, Owner: added.Owner, First: now})
		at = len(list) - 1
	}
	r := list[at]
	copy(list[1:], list[:at])
	list[0], all.projects[project] = r, list
	r.Message, r.Last = clip(added.Message, maxMessageBytes), now
	r.Requests, r.Points = r.Requests+added.Requests, r.Points+added.Points
	for _, sample := range added.Samples[:min(len(added.Samples), MaxSamples)] {
		if sample = clip(sample, maxSampleBytes); !slices.Contains(r.Samples, sample) {
			r.Samples = append(slices.Delete(r.Samples, 0, max(len(r.Samples)+1-MaxSamples, 0)), sample)
		}
	}
}

// Refusals returns a project's recent ones, the latest first.
func (k *Keeper) Refusals(project schema.Project) []Refusal {
	list := []Refusal{}
	if k == nil {
		return list
	}
	k.refusals.mutex.Lock()
	defer k.refusals.mutex.Unlock()
	for _, r := range k.refusals.recent(project, time.Now()) {
		copied := *r
		copied.Samples = append([]string{}, r.Samples...)
		list = append(list, copied)
	}
	return list
}

func (all *refusals) recent(project schema.Project, now time.Time) []*Refusal {
	list := all.projects[project]
	for len(list) > 0 && now.Sub(list[len(list)-1].Last) > keepRefusals {
		list = list[:len(list)-1]
	}
	return list
}

// dropOldest takes from a tenant that has the most lists, so that none can push out those of a smaller one.
func (all *refusals) dropOldest() {
	lists, most := map[schema.Tenant]int{}, 0
	for project := range all.projects {
		lists[project.Tenant]++
		most = max(most, lists[project.Tenant])
	}
	var (
		oldest schema.Project
		last   time.Time
	)
	for project, list := range all.projects {
		if lists[project.Tenant] == most && (last.IsZero() || list[0].Last.Before(last)) {
			oldest, last = project, list[0].Last
		}
	}
	delete(all.projects, oldest)
}

// clip copies, so that a short text does not hold on to the request that it is part of.
func clip(text string, size int) string {
	if len(text) <= size {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
