package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Side is a store that a project has beside its main one. To the buffer, the tables and the hot store it is a
// project of its own, under a name that no caller can give, so that it is never met by a read that did not ask for it.
type Side string

// The sides. Their names are stored.
const (
	Main Side = ""

	// Raw has the series of aggregated metrics. Its points are staged, and then in the lake.
	Raw Side = "raw"
	// Discarded has those of which only the aggregate is kept. Its points are staged for some hours.
	Discarded Side = "discarded"
	// Copied has a copy of the main store's points, on its way to the lake.
	Copied Side = "copied"

	// Sums has the aggregates: of increments, or of each gauge's mean. The others are only for gauges.
	Sums   Side = "sum"
	Counts Side = "count"
	Mins   Side = "min"
	Maxes  Side = "max"
	// Lasts has the sum of each gauge's last value.
	Lasts Side = "last"
)

// The sides of each kind.
var (
	StagedSides    = []Side{Raw, Discarded, Copied}
	AggregateSides = []Side{Sums, Counts, Mins, Maxes, Lasts}
	Sides          = slices.Concat([]Side{Main}, StagedSides, AggregateSides)
)

// IsStaged reports whether the side's points go to the staging tables.
func (s Side) IsStaged() bool { return slices.Contains(StagedSides, s) }

// IsAggregate reports whether the side's points are Revisable.
func (s Side) IsAggregate() bool { return slices.Contains(AggregateSides, s) }

const sideMark = "#"

// Side returns which of its owner's stores the project is.
func (p Project) Side() Side {
	_, side, _ := strings.Cut(p.Name, sideMark)
	return Side(side)
}

// Owner returns the project as callers know it. Rights, limits and retention go by that.
func (p Project) Owner() Project {
	p.Name, _, _ = strings.Cut(p.Name, sideMark)
	return p
}

// At returns one of the owner's stores.
func (p Project) At(side Side) Project {
	if p = p.Owner(); side != Main {
		p.Name += sideMark + string(side)
	}
	return p
}

// Shown returns the stores that a read of this one sees. A raw series may also have points from when it had no rule.
func (p Project) Shown() []Project {
	switch p.Side() {
	case Raw:
		return []Project{p.Owner(), p}
	case Discarded:
		return []Project{p.Owner(), p.At(Raw), p}
	}
	return []Project{p}
}

// ParseStored is ParseProject for a name that we stored, which may be that of a side.
func ParseStored(key string) (Project, error) {
	path, side, _ := strings.Cut(key, sideMark)
	if !slices.Contains(Sides, Side(side)) {
		return Project{}, fmt.Errorf("%.200q names a store that this version does not know", key)
	}
	owner, err := ParseProject(path)
	return owner.At(Side(side)), err
}
