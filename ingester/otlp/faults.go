package otlp

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxReasons keeps a reply short when many points are bad.
const maxReasons = 5

// faults collects what a request's sender should be told.
type faults struct {
	points  int64
	kinds   [][2]string
	reasons []string
}

func (f *faults) rejectPoint(metric []byte, why error) {
	f.points++
	f.note(metric, "", why)
}

func (f *faults) dropExemplar(metric []byte, why error) {
	f.note(metric, "an exemplar was left out: ", why)
}

// note keeps the first reason of each kind.
func (f *faults) note(metric []byte, lead string, why error) {
	cause, _ := errors.AsType[*rejection](why)
	kind := [2]string{lead, cause.format}
	if len(f.kinds) < maxReasons && !slices.Contains(f.kinds, kind) {
		f.kinds = append(f.kinds, kind)
		f.reasons = append(f.reasons, fmt.Sprintf("metric %.100q: %s%v", metric, lead, why))
	}
}

func (f *faults) String() string { return strings.Join(f.reasons, "; ") }
