// Package workload generates a seeded fleet of pods, the requests that
// they send, and the right answers to queries over them.
package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// Interval is the usual time between a pod's exports.
const Interval = 15 * time.Second

// DefaultProject holds the data of requests that name no project.
const DefaultProject = "default/default"

// Services is the number of services, which the pods take in turn.
const Services = 50

// ServiceName names one of them.
func ServiceName(number int) string { return fmt.Sprintf("service-%02d", number) }

const (
	maxJitter  = 3 * time.Millisecond
	bootTime   = 5 * time.Second
	namespaces = 8
	nodes      = 40
)

// Spec decides a fleet: equal specs give equal bytes.
type Spec struct {
	Seed         uint64
	Start        time.Time // every point lies in [Start, End)
	Pods         int       // alive at any moment
	Exports      int
	Histograms   bool // each pod also sends 20 histograms
	Exponential  bool // each pod also sends 4 exponential histograms, with an exemplar on each point
	Replacements int  // how often each pod is replaced during the run
	Tenants      bool // each pod is a tenant of its own

	Every        time.Duration // between a pod's exports; 0 is Interval
	RestartEvery int           // exports after which a pod keeps its name and counts from zero; 0 is never
}

func (s Spec) interval() time.Duration { return cmp.Or(s.Every, Interval) }

// ExportStart returns when a round of exports begins. Pods take turns through the interval.
func (s Spec) ExportStart(export int) time.Time {
	return s.Start.Add(time.Duration(export) * s.interval())
}

// End returns when the last round of exports is over.
func (s Spec) End() time.Time { return s.ExportStart(s.Exports) }

// Project returns the "group/project" that the pods in a slot write to.
func (s Spec) Project(slot int) string {
	if s.Tenants {
		return fmt.Sprintf("tenant-%d/app", slot)
	}
	return DefaultProject
}

// Fleet holds every point of a run. It is safe for concurrent use.
type Fleet struct {
	Spec
	Metrics []Metric
	slots   [][]*pod // each slot's pods, in the order in which they replace each other
}

type pod struct {
	resource    []Attribute
	firstExport int
	start       int64     // Unix nanoseconds, shortly before its first export
	times       []int64   // Unix nanoseconds, one for each of its exports
	rows        [][]int64 // the cells of every series, likewise
	restarts    []int     // the rows that are the first after a restart
}

// startOf returns the start time of a row's points.
func (p *pod) startOf(row int) int64 {
	if n, _ := slices.BinarySearch(p.restarts, row+1); n > 0 {
		return p.times[p.restarts[n-1]] - int64(bootTime)
	}
	return p.start
}

// New generates a fleet.
func New(spec Spec) *Fleet {
	metrics, cells := catalogue(spec)
	f := &Fleet{Spec: spec, Metrics: metrics, slots: make([][]*pod, spec.Pods)}
	for slot := range f.slots {
		rng := rand.New(rand.NewPCG(spec.Seed, uint64(slot)))
		phase := (spec.interval() - maxJitter) * time.Duration(slot) / time.Duration(spec.Pods)
		var p *pod
		for export := range spec.Exports {
			at := spec.ExportStart(export).Add(phase)
			row := make([]int64, cells)
			if p == nil || spec.replaces(slot, export) {
				p = &pod{resource: resource(slot, rng), firstExport: export, start: at.UnixNano() - 1e9 - rng.Int64N(1e10)}
				f.slots[slot] = append(f.slots[slot], p)
				f.seedGauges(row, rng)
			} else {
				copy(row, p.rows[len(p.rows)-1])
				if spec.restarts(slot, export) {
					p.restarts = append(p.restarts, len(p.rows))
					f.zeroTotals(row)
				}
			}
			f.advance(row, rng)
			p.times = append(p.times, at.UnixNano()+rng.Int64N(int64(maxJitter)))
			p.rows = append(p.rows, row)
		}
	}
	return f
}

// First returns the fleet as it is after some of its exports.
func (f *Fleet) First(exports int) *Fleet {
	first := &Fleet{Spec: f.Spec, Metrics: f.Metrics, slots: make([][]*pod, f.Pods)}
	first.Exports = exports
	for slot, pods := range f.slots {
		for _, p := range pods {
			if n := min(exports-p.firstExport, len(p.rows)); n > 0 {
				short := *p
				short.times, short.rows = p.times[:n], p.rows[:n]
				first.slots[slot] = append(first.slots[slot], &short)
			}
		}
	}
	return first
}

// replaces staggers the slots, so that pods are replaced at an even rate.
func (s Spec) replaces(slot, export int) bool {
	if s.Replacements == 0 {
		return false
	}
	life := max(2, s.Exports/s.Replacements)
	return (export+slot)%life == 0
}

// restarts staggers the slots likewise.
func (s Spec) restarts(slot, export int) bool {
	return s.RestartEvery > 0 && (export+slot*(s.RestartEvery/s.Pods+1))%s.RestartEvery == 0
}

func (f *Fleet) zeroTotals(row []int64) {
	for i := range f.Metrics {
		if m := &f.Metrics[i]; m.Kind != Gauge {
			clear(row[m.offset:][:len(m.Series)*m.width()])
		}
	}
}

func (f *Fleet) seedGauges(row []int64, rng *rand.Rand) {
	for i := range f.Metrics {
		if m := &f.Metrics[i]; m.Kind == Gauge {
			for series := range m.Series {
				m.cells(row, series)[0] = 50_000 + rng.Int64N(950_000)
			}
		}
	}
}

func (f *Fleet) advance(row []int64, rng *rand.Rand) {
	for i := range f.Metrics {
		m := &f.Metrics[i]
		for series := range m.Series {
			m.advance(m.cells(row, series), rng)
		}
	}
}

func resource(slot int, rng *rand.Rand) []Attribute {
	number := slot % Services
	service := ServiceName(number)
	namespace := fmt.Sprintf("team-%d", number%namespaces)
	hex := func(digits int) string { return fmt.Sprintf("%016x", rng.Uint64())[:digits] }
	return []Attribute{
		attribute("cloud.region", "eu-west-1"),
		attribute("deployment.environment.name", "production"),
		attribute("k8s.cluster.name", "prod-eu-1"),
		attribute("k8s.deployment.name", service),
		attribute("k8s.namespace.name", namespace),
		attribute("k8s.node.name", fmt.Sprintf("ip-10-0-%d-17.eu-west-1.compute.internal", rng.IntN(nodes))),
		attribute("k8s.pod.name", service+"-"+hex(10)+"-"+hex(5)),
		attribute("service.instance.id", hex(8)+"-"+hex(4)+"-"+hex(4)+"-"+hex(4)+"-"+hex(12)),
		attribute("service.name", service),
		attribute("service.namespace", namespace),
		attribute("service.version", fmt.Sprintf("1.%d.0", number%7)),
		attribute("telemetry.sdk.language", "go"),
	}
}

// PodName returns the name of a slot's first pod.
func (f *Fleet) PodName(slot int) string { return valueOf(f.slots[slot][0].resource, "k8s.pod.name") }

// podAt returns the pod that fills a slot at an export.
func (f *Fleet) podAt(slot, export int) *pod {
	pods := f.slots[slot]
	i := len(pods) - 1
	for pods[i].firstExport > export {
		i--
	}
	return pods[i]
}

// PointsOf returns how many OTLP points of a metric the fleet sends.
func (f *Fleet) PointsOf(m Metric) int { return f.Pods * f.Exports * len(m.Series) }

// Series counts those of all the pods that the fleet has had.
func (f *Fleet) Series() (total int) {
	for _, pods := range f.slots {
		total += len(pods) * f.PointsPerExport() / f.Pods
	}
	return total
}

// Points returns how many OTLP points the fleet sends. A histogram point is one.
func (s Spec) Points() int { return s.Exports * s.PointsPerExport() }

// PointsPerExport returns how many of them one round of exports has.
func (s Spec) PointsPerExport() int {
	metrics, _ := catalogue(s)
	series := 0
	for _, m := range metrics {
		series += len(m.Series)
	}
	return s.Pods * series
}
