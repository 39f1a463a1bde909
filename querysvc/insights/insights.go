// Package insights tells what a project's metrics and labels cost on a day, and which of them
// are used. A fault of the request is a gatekeeper.Refusal.
package insights

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights/usage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// rowBytes is about the memory of a row of a report, without its text.
const rowBytes = 512

// Survey is one request about one project, for the length of its turn.
type Survey struct {
	execute.Source
	Request
	Project schema.Project
	Uses    *usage.Recorder
	// RecordingSince is when the server began to record usage.
	RecordingSince time.Time

	execute.Warnings
	// listed counts the series of rosters.
	listed int
}

// Heading is what every report says of itself.
type Heading struct {
	Project    schema.Project `json:"project"`
	Day        string         `json:"day"`
	EarlierDay string         `json:"earlierDay"`
	// UsageSince is the time from which every use is known.
	UsageSince time.Time `json:"usageSince"`
	Listing
}

// Listing is what a report says of its rows.
type Listing struct {
	// Total counts the rows before the limit, and Truncated says that it cut some.
	Total     int      `json:"total"`
	Truncated bool     `json:"truncated"`
	Warnings  []string `json:"warnings"`
}

func (s *Survey) heading(total int, usageSince time.Time) Heading {
	return Heading{s.Project, date(s.Day), date(s.Earlier), usageSince, s.listing(total)}
}

func (s *Survey) listing(total int) Listing {
	return Listing{total, total > s.Limit, append([]string{}, s.Warnings...)}
}

func moment(t schema.UnixMilli) time.Time { return time.UnixMilli(int64(t)).UTC() }

func milli(t time.Time) schema.UnixMilli { return schema.UnixMilli(t.UnixMilli()) }

func date(day schema.Day) string { return moment(day.FirstHour().Start()).Format(time.DateOnly) }

func (s *Survey) horizon() schema.UnixMilli { return s.Horizons(s.Project.Owner()).Points }

// days leaves out what is past retention, after which From may be later than To.
func (s *Survey) days(first, last schema.Day) plan.Scan {
	return plan.Scan{Project: s.Project, From: max(first.FirstHour().Start(), s.horizon()), To: (last + 1).FirstHour().Start() - 1}
}

func (s *Survey) day(day schema.Day) plan.Scan { return s.days(day, day) }

// begin returns once ClickHouse has all that was acknowledged of the two days.
func (s *Survey) begin(ctx context.Context) error {
	if err := s.syncSides(ctx, s.day(s.Day).To); err != nil {
		return err
	}
	for _, day := range []schema.Day{s.Day, s.Earlier} {
		scan := s.day(day)
		if scan.From > scan.To {
			s.Warn("%s is past retention, and counts as empty", date(day))
			continue
		} else if scan.From > day.FirstHour().Start() {
			s.Warn("%s counts only from %s, where retention begins", date(day), scan.From.Nano().RFC3339())
		}
		if err := s.CheckWhole(s.withRaw(scan).Project, scan.From-1, scan.To); err != nil {
			return err
		}
	}
	return nil
}

// orders has, for each name of an order, what comes first in it.
type orders[T any] map[string]func(a, b T) int

func (o orders[T]) chosen(name string) (func(a, b T) int, error) {
	if o[name] == nil {
		return nil, adminapi.Invalid("sort: %.100q is not one of %s", name, strings.Join(slices.Sorted(maps.Keys(o)), ", "))
	}
	return o[name], nil
}

func most[T any](of func(T) int64) func(a, b T) int {
	return func(a, b T) int { return cmp.Compare(of(b), of(a)) }
}

// first sorts rows, with ties settled in a second order, and applies the limit.
func first[T any](r Request, rows []T, order, ties func(a, b T) int) []T {
	slices.SortFunc(rows, func(a, b T) int {
		if r.Reverse {
			return cmp.Or(order(b, a), ties(a, b))
		}
		return cmp.Or(order(a, b), ties(a, b))
	})
	return append([]T{}, rows[:min(len(rows), r.Limit)]...)
}
