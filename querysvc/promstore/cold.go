package promstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// cold is the tier that reads ClickHouse. It knows series by the day.
type cold struct {
	plan.Scan
	store *Store
	// newer is nil, or else the hot store from where the scan ends. The
	// Stored of a selected series is then its series there, if it has one.
	newer *hot.View
}

// each runs a statement that reads no points.
func (c *cold) each(ctx context.Context, s storage.Statement, onRow func(i int) error, columns ...proto.ColResult) error {
	return storage.EachRow(ctx, c.store.Archive.Describing(c.Project, c.store.ClickHouse), s, onRow, columns...)
}

// sync comes before a read's first statement.
func (c *cold) sync(ctx context.Context) error { return c.store.Sync(ctx, c.Project, c.To) }

type catalogKey struct {
	plan.Scan
	names string
}

// catalog returns the metrics that ClickHouse has, in a list of the caller's own.
func (c *cold) catalog(ctx context.Context, names []string) ([]*index.Metric, error) {
	key := catalogKey{c.Scan, fmt.Sprintf("%q", names)}
	if known, found := c.store.catalogs[key]; found {
		return slices.Clone(known), nil
	}
	if err := c.sync(ctx); err != nil {
		return nil, err
	}
	var columns stored.Metrics
	all := []*index.Metric{index.TargetInfo}
	err := c.each(ctx, c.Scan.Metrics(names), func(i int) error {
		all = append(all, columns.Row(i))
		return nil
	}, columns.Results()...)
	if err != nil {
		return nil, err
	}
	if c.store.catalogs == nil {
		c.store.catalogs = map[catalogKey][]*index.Metric{}
	}
	c.store.catalogs[key] = all
	return slices.Clone(all), nil
}

func (c *cold) Metrics(ctx context.Context, names []string) ([]*index.Metric, error) {
	all, err := c.catalog(ctx, names)
	if err == nil && c.newer != nil {
		var newer []*index.Metric
		newer, err = c.newer.Metrics(ctx, names)
		all = append(all, newer...)
	}
	return eachMetricOnce(all), err
}

func eachMetricOnce(all []*index.Metric) []*index.Metric {
	slices.SortFunc(all, func(a, b *index.Metric) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(all, func(a, b *index.Metric) bool { return a.ID == b.ID })
}

func idsOf(metrics []*index.Metric) (ids []schema.MetricID) {
	for _, m := range metrics {
		ids = append(ids, m.ID)
	}
	return ids
}

func (c *cold) HasDeltas(ctx context.Context, metrics []*index.Metric) (has bool, err error) {
	if c.newer != nil {
		if has, err = c.newer.HasDeltas(ctx, metrics); has || err != nil {
			return has, err
		}
	}
	err = c.each(ctx, c.AnyDeltas(idsOf(metrics)), func(int) error {
		has = true
		return nil
	}, new(proto.ColUInt8))
	return has, err
}

func (*cold) IsPresent(*index.Series) bool { return true }

// key is a series of either tier.
type key struct {
	schema.SeriesID
	newer *index.Series
}

func (k key) compare(other key) int { return k.Compare(other.SeriesID) }

// Select builds an index of all the metrics' series, and asks that. Labels are
// matched in Go, since several keys can become one. The series come in the order of the tables.
func (c *cold) Select(ctx context.Context, sel index.Selector) (index.Selection, error) {
	all, err := c.candidates(ctx, sel)
	if err != nil {
		return index.Selection{}, err
	}
	keys, err := c.keys(ctx, sel, c.Resources(), all)
	if err != nil {
		return index.Selection{}, err
	}
	return c.selectAmong(ctx, keys, sel)
}

func (c *cold) selectAmong(ctx context.Context, keys []key, sel index.Selector) (index.Selection, error) {
	resources, own, err := c.setsOf(ctx, keys, idsOf(sel.Metrics))
	if err != nil {
		return index.Selection{}, err
	}
	metrics := map[schema.MetricID]*index.Metric{}
	for _, m := range sel.Metrics {
		metrics[m.ID] = m
	}
	x, all := index.New(false), make([]index.Series, len(keys))
	var member *index.Member
	for i, k := range keys {
		if i == 0 || k.Metric != keys[i-1].Metric || k.Resource != keys[i-1].Resource {
			// A set is missing if its series is newer than its row.
			shown := resources[k.Resource]
			if member = nil; shown != nil && k.Metric == index.TargetInfo.ID {
				shown = shown.Info
			}
			if shown != nil {
				member = &index.Member{Metric: metrics[k.Metric], Resource: shown}
				x.AddMember(member)
			}
		}
		if all[i] = (index.Series{Member: member, Own: own[k.Attributes], Stored: k.newer}); member != nil && all[i].Own != nil {
			x.Add(&all[i])
		}
	}
	return x.Select(sel), nil
}

// keys returns each series once, in order. It takes the statements that yield those of target_info, and the others.
func (c *cold) keys(ctx context.Context, sel index.Selector, resources, all storage.Statement) (keys []key, err error) {
	var (
		metric               proto.ColUInt64
		resource, attributes proto.ColUInt128
	)
	held := tab{turn: c.store.Turn}
	add := func(k key) error {
		keys = append(keys, k)
		return held.add(keyBytes)
	}
	if slices.Contains(sel.Metrics, index.TargetInfo) {
		err = c.each(ctx, resources, func(i int) error {
			return add(key{SeriesID: schema.SeriesID{Metric: index.TargetInfo.ID, Resource: storage.SetID(resource[i]), Attributes: index.NoAttributes.ID}})
		}, &resource)
	}
	if err == nil {
		err = c.each(ctx, all, func(i int) error {
			return add(key{SeriesID: storage.SeriesID(metric[i], resource[i], attributes[i])})
		}, &metric, &resource, &attributes)
	}
	if err == nil && c.newer != nil {
		var newer index.Selection
		newer, err = c.newer.Select(ctx, sel)
		for _, s := range newer.Series {
			if c.newer.IsPresent(s) {
				keys = append(keys, key{s.ID(), s})
			}
		}
		err = cmp.Or(err, c.newer.Check(), held.add(int64(len(newer.Series))*keyBytes))
	}
	slices.SortFunc(keys, key.compare)
	distinct := keys[:0]
	for _, k := range keys {
		if last := len(distinct) - 1; last >= 0 && k.compare(distinct[last]) == 0 {
			distinct[last].newer = cmp.Or(k.newer, distinct[last].newer)
		} else {
			distinct = append(distinct, k)
		}
	}
	return distinct, err
}
