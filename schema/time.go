package schema

import "time"

// UnixNano is a time as OTLP sends it.
type UnixNano int64

// UnixMilli is a time as points are stored and queried.
type UnixMilli int64

// Hour counts hours since 1970. A row holds one hour of one series.
type Hour int32

// Day counts days since 1970, in UTC. Tables are partitioned by day.
type Day int32

// Lengths of the units above.
const (
	NanosPerMilli = 1_000_000
	MillisPerHour = 3_600_000
	HoursPerDay   = 24
)

// QueryLimit is the start of 2200. Queries stay before it, so that nanoseconds never overflow.
const QueryLimit UnixMilli = 7_258_118_400_000

// RFC3339 returns t to the second, for a message.
func (t UnixNano) RFC3339() string { return time.Unix(0, int64(t)).UTC().Format(time.RFC3339) }

// Milli rounds down, as Prometheus does.
func (t UnixNano) Milli() UnixMilli { return UnixMilli(FloorDiv(int64(t), NanosPerMilli)) }

// Nano returns the first nanosecond of t.
func (t UnixMilli) Nano() UnixNano { return UnixNano(t) * NanosPerMilli }

// Hour returns the hour that holds t.
func (t UnixMilli) Hour() Hour { return Hour(FloorDiv(int64(t), MillisPerHour)) }

// Start returns the first millisecond of h.
func (h Hour) Start() UnixMilli { return UnixMilli(h) * MillisPerHour }

// Day returns the day that holds h.
func (h Hour) Day() Day { return Day(FloorDiv(int64(h), HoursPerDay)) }

// FirstHour returns the hour at which d begins.
func (d Day) FirstHour() Hour { return Hour(d) * HoursPerDay }

// Week returns the first of the seven days that share a partition of the rollups with d.
func (d Day) Week() Day { return Day(FloorDiv(int64(d), 7) * 7) }

// FloorDiv divides by a positive b, rounding down also for times before 1970.
func FloorDiv(a, b int64) int64 {
	if a < 0 {
		return (a+1)/b - 1
	}
	return a / b
}
