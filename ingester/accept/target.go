package accept

import (
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Target says whose a request is, and what times its points may have.
type Target struct {
	Project          schema.Project
	Generation       uint32
	Earliest, Latest schema.UnixNano
}

// Result is what a request came to.
type Result struct {
	Header entry.Header
	// Rejected counts the points that are not in the entry.
	Rejected int64
	// Reason tells why, and of any exemplars that were left out.
	Reason string
	// Reasons are its parts.
	Reasons []string
	// Keys has the series of each point, until the decoder is used again.
	Keys []entry.SeriesKey
}

// Holds reports whether a point may have a time.
func (t *Target) Holds(time schema.UnixNano) bool { return time >= t.Earliest && time <= t.Latest }

// RejectTime says why the target does not hold a time, which was sent in some unit.
func (t *Target) RejectTime(time schema.UnixNano, unit string) error {
	if time < t.Earliest {
		return Reject("a point's time, %v, is before %v, where retention begins (times are Unix %s)",
			printedTime(time), printedTime(t.Earliest), unit)
	}
	return Reject("a point's time, %v, is too far ahead: the latest accepted now is %v", printedTime(time), printedTime(t.Latest))
}

// printedTime is formatted only if its rejection is read.
type printedTime schema.UnixNano

func (t printedTime) String() string { return schema.UnixNano(t).RFC3339() }
