package accept

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
)

// maxReasons keeps a reply short when many points are bad.
const maxReasons = 5

// Faults collects what a request's sender should be told.
type Faults struct {
	// Points counts those that were rejected.
	Points  int64
	kinds   [][2]string
	reasons []string
}

// RejectPoint takes a rejection.
func (f *Faults) RejectPoint(metric []byte, why error) {
	f.Points++
	f.note(metric, "", why)
}

// DropExemplar takes the rejection of an exemplar.
func (f *Faults) DropExemplar(metric []byte, why error) {
	f.note(metric, "an exemplar was left out: ", why)
}

// DropMetadata takes the rejection of what was said about a metric.
func (f *Faults) DropMetadata(metric []byte, why error) {
	f.note(metric, "metadata was left out: ", why)
}

// note keeps the first reason of each kind.
func (f *Faults) note(metric []byte, lead string, why error) {
	cause, _ := errors.AsType[*rejection](why)
	kind := [2]string{lead, cause.format}
	if len(f.kinds) < maxReasons && !slices.Contains(f.kinds, kind) {
		f.kinds = append(f.kinds, kind)
		f.reasons = append(f.reasons, fmt.Sprintf("metric %.100q: %s%v", metric, lead, why))
	}
}

// Result is what the request came to, given its entry.
func (f *Faults) Result(header entry.Header, keys []entry.SeriesKey) Result {
	return Result{Header: header, Rejected: f.Points, Reason: strings.Join(f.reasons, "; "), Reasons: f.reasons, Keys: keys}
}
