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
	Allowed, Asked int64
	// RetryAfter is 0 if a retry is of no use.
	RetryAfter time.Duration
}

func (e *Exceeded) Error() string {
	return fmt.Sprintf("%s of %s is %d, and this is %d over", e.Limit, e.Owner, e.Allowed, e.Asked-e.Allowed)
}
