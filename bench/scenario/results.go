package scenario

import (
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

// Figure names a measurement, with its unit.
type Figure string

// The figures of ingest.
const (
	CPU         Figure = "CPU, ns a point"
	AckedRate   Figure = "Points a second, until acknowledged"
	FlushedRate Figure = "Points a second, until flushed"
	Memory      Figure = "Peak memory, MiB"
	Disk        Figure = "Disk once merged, bytes a point"
	Retries     Figure = "Requests retried"
)

// Merged is the time that a query takes once the data is merged.
func Merged(query string) Figure { return Figure(query + " once merged, ms") }

// MergedPromQL is the same, with Gaugehouse asked in PromQL too.
func MergedPromQL(query string) Figure { return Merged(query + " in PromQL") }

// Ingesting is the time that a query takes during ingest.
func Ingesting(query string) Figure { return Figure(query + " during ingest, ms") }

// Subject is one system under one variant.
type Subject struct {
	Variant *Variant
	System  *system.Kind
}

// Samples holds a subject's measurements, from every try and repeat.
type Samples map[Figure][]float64

func (s Samples) add(figure Figure, values ...float64) { s[figure] = append(s[figure], values...) }

// Median returns false if the figure was not measured.
func (s Samples) Median(figure Figure) (float64, bool) {
	sorted := slices.Sorted(slices.Values(s[figure]))
	n := len(sorted)
	if n == 0 {
		return 0, false
	}
	return (sorted[(n-1)/2] + sorted[n/2]) / 2, true
}

// Results holds only what was measured on systems whose answers were right.
type Results struct {
	Samples map[Subject]Samples
	Refused map[Subject]bool
	Points  map[*Variant]int // sent in one run
}

// NewResults returns empty results.
func NewResults() *Results {
	return &Results{Samples: map[Subject]Samples{}, Refused: map[Subject]bool{}, Points: map[*Variant]int{}}
}

func (r *Results) add(subject Subject, samples Samples) {
	if r.Samples[subject] == nil {
		r.Samples[subject] = Samples{}
	}
	for figure, values := range samples {
		r.Samples[subject].add(figure, values...)
	}
}
