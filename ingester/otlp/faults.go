package otlp

import (
	"fmt"
	"slices"
	"strings"
)

// maxReasons keeps a reply short when many points are bad.
const maxReasons = 5

// faults collects what a request's sender should be told.
type faults struct {
	points  int64
	kinds   []string
	reasons []string
}

func (f *faults) rejectPoint(metric []byte, why error) {
	f.points++
	f.note(metric, why)
}

// note keeps the first reason of each kind.
func (f *faults) note(metric []byte, why error) {
	kind := why.(*rejection).format
	if len(f.kinds) < maxReasons && !slices.Contains(f.kinds, kind) {
		f.kinds = append(f.kinds, kind)
		f.reasons = append(f.reasons, fmt.Sprintf("metric %.100q: %v", metric, why))
	}
}

func (f *faults) String() string { return strings.Join(f.reasons, "; ") }
