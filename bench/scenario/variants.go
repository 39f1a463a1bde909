// Package scenario puts a variant of the workload through each system and measures it.
package scenario

import (
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// Variant is one way to run the fleet.
type Variant struct {
	Name     string
	Spec     workload.Spec // without its seed and start
	Encoding workload.Encoding
	GRPC     bool
	Paced    bool // sent in real time, to all systems at once
	// QueriesMerged times queries once the data is merged.
	QueriesMerged bool
	// QueriesIngesting times queries during ingest, and reports nothing else.
	QueriesIngesting bool
}

const (
	pods    = 500
	exports = 240
)

var fleet = workload.Spec{Pods: pods, Exports: exports}

// The variants that targets name.
var (
	Fleet = &Variant{Name: "fleet", Spec: fleet, QueriesMerged: true}
	GRPC  = &Variant{Name: "grpc", Spec: fleet, GRPC: true}
	// JSON has half the exports, as its bodies are three times the size and all held in memory.
	JSON    = &Variant{Name: "json", Spec: workload.Spec{Pods: pods, Exports: exports / 2}, Encoding: workload.Encoding{JSON: true}}
	Million = &Variant{Name: "million", Spec: workload.Spec{Pods: 5000, Exports: 24}}
)

// Variants lists them all, in the order in which they run.
var Variants = []*Variant{
	Fleet,
	{Name: "queried", Spec: fleet, QueriesIngesting: true},
	{Name: "gzip", Spec: fleet, Encoding: workload.Encoding{Gzip: true}},
	GRPC,
	JSON,
	{Name: "histograms", Spec: workload.Spec{Pods: pods, Exports: exports, Histograms: true}},
	Million,
	// Six minutes hold one of Gaugehouse's five-minute flush cycles.
	{Name: "paced", Spec: workload.Spec{Pods: pods, Exports: 24}, Paced: true},
	{Name: "churn", Spec: workload.Spec{Pods: pods, Exports: exports, Replacements: 3}},
	{Name: "shuffled", Spec: fleet, Encoding: workload.Encoding{Shuffled: true}},
	{Name: "tenants", Spec: workload.Spec{Pods: pods, Exports: exports, Tenants: true}},
}

// pacedLead is the time to encode the requests and start the systems.
const pacedLead = 20 * time.Second

// spec scales the variant and places it in time. Unless paced, it ends at the
// latest half past the hour, so that every run meets the hour boundary alike.
func (v *Variant) spec(c Config, now time.Time) workload.Spec {
	spec := v.Spec
	spec.Seed = c.Seed
	if c.Pods > 0 {
		spec.Pods = min(spec.Pods, c.Pods)
	}
	if c.Exports > 0 {
		spec.Exports = min(spec.Exports, c.Exports)
	}
	if v.Paced {
		spec.Start = now.Add(pacedLead).Truncate(time.Second)
		return spec
	}
	end := now.Add(-30 * time.Minute).Truncate(time.Hour).Add(30 * time.Minute)
	spec.Start = end.Add(-time.Duration(spec.Exports) * workload.Interval)
	return spec
}
