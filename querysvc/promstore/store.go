// Package promstore shows a project's points in ClickHouse as Prometheus's
// storage, with Prometheus's translation of OpenTelemetry's names and types.
package promstore

import (
	"context"
	"fmt"

	"github.com/ClickHouse/ch-go/proto"
	promstorage "github.com/prometheus/prometheus/storage"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Store is one project for the length of one request, which uses it from one goroutine.
type Store struct {
	Project    schema.Project
	ClickHouse execute.Runner
	Ledger     execute.Ledger
	Sets       *SetCache
	// Horizon is the first millisecond that retention keeps.
	Horizon schema.UnixMilli

	catalogs map[[2]schema.Day][]*metric
}

// Querier implements storage.Queryable.
func (s *Store) Querier(from, to int64) (promstorage.Querier, error) { return s.Range(from, to) }

// Range returns the project from one millisecond to another, both included.
func (s *Store) Range(from, to int64) (*Range, error) {
	r := s.between(from, to)
	if err := s.Ledger.CheckWhole(s.Project, r.From-1, r.To); err != nil {
		return nil, fmt.Errorf("%w: %w", execute.ErrIncomplete, err)
	}
	return r, nil
}

func (s *Store) between(from, to int64) *Range {
	clamp := func(t int64, least schema.UnixMilli) schema.UnixMilli {
		return min(max(schema.UnixMilli(t), least), schema.QueryLimit)
	}
	return &Range{store: s, Scan: plan.Scan{Project: s.Project, From: clamp(from, s.Horizon), To: clamp(to, s.Horizon-1)}}
}

// Range is a stretch of a project's time. It implements storage.Querier.
type Range struct {
	plan.Scan
	store *Store
}

// Close implements storage.Querier.
func (*Range) Close() error { return nil }

// each calls onRow for every row of a statement, once the columns hold its block.
func (r *Range) each(ctx context.Context, s storage.Statement, onRow func(i int) error, columns ...proto.ColResult) error {
	return r.store.ClickHouse.Run(ctx, s, storage.Results(columns...), func(rows int) error {
		for i := range rows {
			if err := onRow(i); err != nil {
				return err
			}
		}
		return nil
	})
}

type metric struct {
	plan.Metric
	prometheusName string
	verbatim       bool
}

// metrics returns all the metrics of the range's days.
func (r *Range) metrics(ctx context.Context) ([]*metric, error) {
	if known, found := r.store.catalogs[r.Days()]; found {
		return known, nil
	}
	var (
		id                         proto.ColUInt64
		kind, verbatim             proto.ColUInt8
		name, prometheusName, unit proto.ColStr
		all                        []*metric
		byID                       = map[uint64]*metric{}
	)
	err := r.each(ctx, r.Metrics(), func(i int) error {
		m := byID[id[i]]
		if m == nil {
			m = &metric{prometheusName: prometheusName.Row(i), verbatim: verbatim[i] != 0, Metric: plan.Metric{
				ID: schema.MetricID(id[i]), Type: schema.MetricType(kind[i]), Name: name.Row(i), Unit: unit.Row(i),
			}}
			byID[id[i]], all = m, append(all, m)
		}
		return nil
	}, &id, &kind, &name, &prometheusName, &unit, &verbatim)
	if err != nil {
		return nil, err
	}
	if r.store.catalogs == nil {
		r.store.catalogs = map[[2]schema.Day][]*metric{}
	}
	r.store.catalogs[r.Days()] = all
	return all, nil
}
