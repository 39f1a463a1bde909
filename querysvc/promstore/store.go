// Package promstore shows a project's points as Prometheus's storage, with
// Prometheus's translation of OpenTelemetry's names and types. It reads the hot
// store, ClickHouse or both, and nothing above it can tell which.
package promstore

import (
	"cmp"
	"context"

	"github.com/prometheus/prometheus/model/labels"
	promstorage "github.com/prometheus/prometheus/storage"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/pushdown"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Store is one project, or some that it is Across, for the length of one request, which uses it from one goroutine.
type Store struct {
	execute.Source
	Project schema.Project
	Sets    *SetCache
	// Pushdown is nil if all is computed in Go.
	Pushdown *pushdown.Translator

	// members is nil unless the store is across projects, of which there may be none.
	members []Store
	sides   map[schema.Side]*Store
	// catalogs has what ClickHouse said of metrics, as a selector may be tried in several ways.
	catalogs map[catalogKey][]*index.Metric
}

// tier is a stretch of a project's time, wherever it lies.
type tier interface {
	// Metrics returns at least those that have one of some names, or all if there are none.
	Metrics(ctx context.Context, names []string) ([]*index.Metric, error)
	HasDeltas(ctx context.Context, metrics []*index.Metric) (bool, error)
	Select(ctx context.Context, sel index.Selector) (index.Selection, error)
	// IsPresent reports whether a selected series may have points.
	IsPresent(s *index.Series) bool
	Shapes(ctx context.Context, all []*index.Series, shapes []series.Shape) error
}

// source is a tier that is ready to load.
type source interface {
	// Load may run on several goroutines. Like Shapes, it passes over nil series.
	Load(ctx context.Context, all []*index.Series, into *series.Batch) error
}

// prepared has how many series to load together, and how many such batches at once.
type prepared struct {
	source
	size, atOnce int
}

// prepare takes what will be computed from some number of series.
func prepare(ctx context.Context, t tier, purpose archive.Read, series int) (prepared, error) {
	switch t := t.(type) {
	case *cold:
		return t.prepare(ctx, purpose, series)
	case across:
		return t.prepare(ctx, purpose, series)
	}
	view := t.(*hot.View)
	size, atOnce := view.Batches(series)
	return prepared{view, size, atOnce}, nil
}

// Range is a stretch of a project's time. It implements storage.Querier.
type Range struct {
	plan.Scan
	store *Store
	tier  tier
	// only is nil unless the range shows only some of its tier's metrics.
	only func(*index.Metric) bool
}

// Querier implements storage.Queryable.
func (s *Store) Querier(from, to int64) (promstorage.Querier, error) { return s.Range(from, to) }

// Range returns the project from one millisecond to another, both included. If it is given
// selectors, no others may be read from it, and it is hot as far back as their metrics are.
func (s *Store) Range(from, to int64, selectors ...[]*labels.Matcher) (*Range, error) {
	if len(selectors) == 1 {
		s = s.at(s.sideOf(selectors[0], from, to))
	}
	return s.Whole(from, to, selectors...)
}

// Whole is Range for a look-up, whose selectors choose no side.
func (s *Store) Whole(from, to int64, selectors ...[]*labels.Matcher) (*Range, error) {
	r := s.between(from, to, MetricNames(selectors)...)
	if s.members != nil {
		return r, nil // Only the projects that are read must be whole.
	}
	if err := r.checkWhole(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Range) checkWhole() error { return r.store.CheckWhole(r.Project, r.From-1, r.To) }

// horizon is the first millisecond that retention keeps. Across projects, each has its own.
func (s *Store) horizon() schema.UnixMilli {
	if s.members != nil {
		return -schema.QueryLimit
	}
	return s.Horizons(s.Project).Earliest()
}

func (s *Store) between(from, to int64, metrics ...string) *Range {
	clamp := func(t int64, least schema.UnixMilli) schema.UnixMilli {
		return min(max(schema.UnixMilli(t), least), schema.QueryLimit)
	}
	horizon := s.horizon()
	r := &Range{store: s, Scan: plan.Scan{Project: s.Project, From: clamp(from, horizon), To: clamp(to, horizon-1)}}
	if s.members != nil {
		r.tier = s.across(from, to, metrics)
		return r
	}
	if s.HotSince(s.Project, metrics...) <= r.From {
		r.tier = s.Hot.View(s.Project, r.From, r.To, metrics...)
		return r
	}
	older := r.inClickHouse()
	if split := max(s.Split(s.Project, metrics...), r.From); split <= r.To {
		older.To, older.newer = split-1, s.Hot.View(s.Project, split, r.To, metrics...)
	}
	r.tier = older
	return r
}

// FromClickHouse returns the same time without the hot store.
func (r *Range) FromClickHouse() *Range {
	all, isAcross := r.tier.(across)
	if !isAcross {
		return &Range{Scan: r.Scan, store: r.store, tier: r.inClickHouse(), only: r.only}
	}
	older := make(across, len(all))
	for i, one := range all {
		older[i] = one.FromClickHouse()
	}
	return &Range{Scan: r.Scan, store: r.store, tier: older}
}

// check fails if the hot store has given up any of the time that was read from it.
func (r *Range) check() (err error) {
	switch of := r.tier.(type) {
	case *hot.View:
		return of.Check()
	case across:
		for _, one := range of {
			err = cmp.Or(err, one.check())
		}
	}
	return err
}

func (r *Range) inClickHouse() *cold { return &cold{Scan: r.Scan, store: r.store} }

// inMemory returns nil unless the hot store holds all of the range.
func (r *Range) inMemory() *hot.View {
	view, _ := r.tier.(*hot.View)
	return view
}

// Close implements storage.Querier.
func (*Range) Close() error { return nil }
