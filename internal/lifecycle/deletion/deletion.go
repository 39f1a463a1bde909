// Package deletion deletes points, with all that describes them or is derived from them.
//
// A delete first raises its project's generation, which every later write carries, and flushes the earlier ones. It then
// saves a tombstone, and applies that to the rows of earlier generations. Every step can be cut short, and run again.
package deletion

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// ErrRefused marks a delete that cannot be done as it was asked. Nothing has been deleted.
var ErrRefused = errors.New("nothing was deleted")

// Target is what to delete from a project. With neither selectors nor metrics, that is every series.
type Target struct {
	Project schema.Project `json:"project"`
	// Match has PromQL selectors.
	Match []string `json:"match,omitempty"`
	// Metrics has names, as sent or as translated.
	Metrics []string `json:"metrics,omitempty"`
	// Start and End are both included. Zero is no bound.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
}

func (t *Target) isEverySeries() bool { return len(t.Match)+len(t.Metrics) == 0 }

func (t *Target) span() (from, to schema.UnixMilli) {
	bound := func(at time.Time, open schema.UnixMilli) schema.UnixMilli {
		if at.IsZero() {
			return open
		}
		return min(max(schema.UnixMilli(at.UnixMilli()), -schema.QueryLimit), schema.QueryLimit-1)
	}
	return bound(t.Start, -schema.QueryLimit), bound(t.End, schema.QueryLimit-1)
}

// String says what it takes, for people.
func (t Target) String() string {
	text := "every series"
	if len(t.Match) > 0 {
		text = strings.Join(t.Match, " or ")
	} else if len(t.Metrics) > 0 {
		text = fmt.Sprintf("the metrics %q", t.Metrics)
	}
	if !t.Start.IsZero() {
		text += " from " + t.Start.UTC().Format(time.RFC3339Nano)
	}
	if !t.End.IsZero() {
		text += " until " + t.End.UTC().Format(time.RFC3339Nano)
	}
	return text
}

// State is how far a delete has come.
type State string

// The states, in order.
const (
	Hiding   State = "hiding"
	Hidden   State = "hidden"
	Removing State = "removing"
	Done     State = "done"
)

// ID names a delete.
type ID uint64

func (id ID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	number, err := strconv.ParseUint(string(text), 16, 64)
	*id = ID(number)
	return err
}

// Status is a delete as its callers see it.
type Status struct {
	ID ID `json:"id"`
	Target
	Caller  string    `json:"caller"`
	Created time.Time `json:"created"`
	State   State     `json:"state"`
	// Error is why the last try failed. There will be another.
	Error string `json:"error,omitempty"`
}

// tombstone is a delete as it is saved.
type tombstone struct {
	Status
	// Generation is the first that it spares.
	Generation uint32 `json:"generation"`
	// Chosen says that its series are in deleted_series, and out of the set-aside entries.
	Chosen bool `json:"chosen"`
	// Cuts are what it takes out of aggregates. Successors has the times of the points that rose over one that it takes.
	Cuts       []cut  `json:"cuts,omitempty"`
	Successors []span `json:"successors,omitempty"`

	// isListing says that it takes the series of a list, and not those of its target.
	isListing bool
}

func (t *tombstone) isEverySeries() bool { return !t.isListing && t.Target.isEverySeries() }

// Count is what a delete would take. A series' points of one millisecond and start count once.
type Count struct {
	Project schema.Project `json:"project"`
	Series  uint64         `json:"series"`
	Points  uint64         `json:"points"`
}
