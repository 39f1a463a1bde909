// Package limits says how much each tenant and project may write and read.
package limits

import (
	"fmt"
	"time"
)

// Name is a limit's key in the configuration.
type Name string

// The limits.
const (
	PointsPerSecond  Name = "points_per_second"
	BytesPerSecond   Name = "bytes_per_second"
	ActiveSeries     Name = "active_series"
	RawSeries        Name = "raw_series"
	QueriesPerSecond Name = "queries_per_second"
	QueryRange       Name = "query_range"
	QuerySeries      Name = "query_series"
	QueryPoints      Name = "query_points"
	QueryMemory      Name = "query_memory"
)

// Exceeded refuses what is past a limit.
type Exceeded struct {
	Limit Name
	// Owner is the tenant or the project whose limit it is.
	Owner string
	// Allowed and Asked count points, series or bytes, or the seconds of a range.
	// For a rate, Asked is Allowed and the debt.
	Allowed, Asked int64
	// RetryAfter is 0 if a retry is of no use.
	RetryAfter time.Duration

	// counted says that the Keeper listed it as it refused.
	counted bool
}

func (e *Exceeded) Error() string {
	d := definitionOf(e.Limit)
	allowed, over := d.unit.format(e.Allowed), d.unit.format(e.Asked-e.Allowed)
	if d.burst > 0 {
		return fmt.Sprintf("%s of %s is %s a second, and it is %s over that and its burst: retry in %v",
			e.Limit, e.Owner, allowed, over, e.RetryAfter)
	}
	return fmt.Sprintf("%s of %s is %s, and this is %s over", e.Limit, e.Owner, allowed, over)
}
