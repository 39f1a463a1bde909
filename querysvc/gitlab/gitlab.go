// Package gitlab answers the reads that GitLab's metrics pages make. Replies
// hold no null, on which those pages throw. A fault of the request is a gatekeeper.Refusal.
package gitlab

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// maxValues bounds the values of a parameter that may be repeated.
const maxValues = 100

func invalid(parameter, format string, arguments ...any) error {
	return &gatekeeper.Refusal{Status: http.StatusBadRequest, Cause: fmt.Errorf("%.100s: %s", parameter, fmt.Sprintf(format, arguments...))}
}

// ParseQuery reads a request's parameters.
func ParseQuery(raw string) (url.Values, error) {
	parameters, err := url.ParseQuery(raw)
	if err != nil {
		return nil, invalid("the query string", "%.200v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		values := parameters[name]
		if len(values) > maxValues {
			return nil, invalid(name, "it has %d values, over the limit of %d", len(values), maxValues)
		}
		if !utf8.ValidString(name) || slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
			return nil, invalid(name, "it is not UTF-8")
		}
	}
	return parameters, nil
}

// number returns a parameter that is a whole number within two limits.
func number(parameters url.Values, name string, fallback, least, most int) (int, error) {
	written := parameters.Get(name)
	if written == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(written)
	if err != nil || n < least || n > most {
		return 0, invalid(name, "%.100q is not a whole number from %d to %d", written, least, most)
	}
	return n, nil
}

// Store is one project for the length of one turn.
type Store struct {
	execute.Source
	Project schema.Project
	Now     time.Time
	// Horizon is the first millisecond that retention keeps.
	Horizon schema.UnixMilli

	// only has the metrics that the store of a side shows.
	only map[schema.MetricID]bool
}

// between leaves out what is past retention.
func (s *Store) between(from, to schema.UnixMilli) plan.Scan {
	return plan.Scan{Project: s.Project, From: max(from, s.Horizon), To: to}
}

// days does the same for whole days.
func (s *Store) days(first, last schema.Day) plan.Scan {
	return s.between(first.FirstHour().Start(), (last+1).FirstHour().Start()-1)
}

// await returns once ClickHouse has all that was acknowledged of some time.
func (s *Store) await(ctx context.Context, scan plan.Scan) error {
	if err := s.Sync(ctx, s.Project, scan.To); err != nil {
		return err
	}
	return s.CheckWhole(s.Project, scan.From-1, scan.To)
}

func (s *Store) each(ctx context.Context, statement storage.Statement, onRow func(i int), columns ...proto.ColResult) error {
	return storage.EachRow(ctx, s.ClickHouse, statement, func(i int) error {
		onRow(i)
		return nil
	}, columns...)
}
