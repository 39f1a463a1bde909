package sqltext

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// ValueColumn has a rule's values. Every other column gives labels.
const ValueColumn = "value"

// Rule records the rows of a statement as series.
type Rule struct {
	Record  string
	Project schema.Project
	// Interval is whole seconds. Each evaluation covers one, and runs Delay after its end.
	Interval, Delay time.Duration
	SQL             string
}

// Parameters returns those of the evaluation that ends at a time. Unix seconds fit every type of time and number.
func (r Rule) Parameters(end time.Time) map[string]string {
	seconds := func(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }
	return map[string]string{"start": seconds(end.Add(-r.Interval)), "end": seconds(end), "project": r.Project.String()}
}

// CheckRule finds what it can without ClickHouse.
func CheckRule(sql string) error {
	s, given := Scan(sql), Rule{}.Parameters(time.Time{})
	if !s.beginsWith("SELECT", "WITH") {
		return errors.New("it must be a SELECT")
	}
	for _, name := range s.Parameters {
		if _, known := given[name]; !known {
			return fmt.Errorf("there is no parameter %q; there are start, end and project", name)
		}
	}
	if !slices.Contains(s.Names, ValueColumn) {
		return errors.New("it needs a column named value, as in \"SELECT count() AS value\"")
	}
	return s.CheckReads(nil)
}
