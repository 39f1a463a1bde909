package execute

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"golang.org/x/sync/errgroup"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func (e *execution) findMetrics(ctx context.Context) ([]*plan.Metric, error) {
	var (
		id                         proto.ColUInt64
		kind                       proto.ColUInt8
		name, prometheusName, unit proto.ColStr
		keys                       = new(proto.ColStr).Array()
		found                      []plan.Found
	)
	err := storage.EachRow(ctx, e.db, e.Metrics(), func(i int) error {
		found = append(found, plan.Found{PrometheusName: prometheusName.Row(i), Metric: plan.Metric{
			ID: schema.MetricID(id[i]), Type: schema.MetricType(kind[i]), Name: name.Row(i), Unit: unit.Row(i), Keys: keys.Row(i),
		}})
		return nil
	}, &id, &kind, &name, &prometheusName, &unit, keys)
	return e.Choose(found), err
}

func (e *execution) findResources(ctx context.Context, selector *plan.Selector) (plan.Resources, error) {
	var (
		id             proto.ColUInt128
		earliest       proto.ColInt64
		labels, passes = new(proto.ColStr).Array(), new(proto.ColUInt8).Array()
		resources      = plan.Resources{}
	)
	return resources, e.db.Run(ctx, selector.Resources(), storage.Results(&id, &earliest, labels, passes), func(rows int) error {
		for i := range rows {
			if r := resources[storage.SetID(id[i])]; r != nil {
				r.Earliest = min(r.Earliest, schema.UnixMilli(earliest[i]))
				continue
			}
			resources[storage.SetID(id[i])] = &plan.Resource{Earliest: schema.UnixMilli(earliest[i]), Labels: labels.Row(i), Passes: passes.Row(i)}
		}
		if len(resources) > MaxSeries {
			return fmt.Errorf("%w: it spans more than %d resources; filter by one of their attributes", ErrTooLarge, MaxSeries)
		}
		return nil
	})
}

// selectSeries fills in the series and their groups.
func (e *execution) selectSeries(ctx context.Context, metrics []*plan.Metric) error {
	selector := e.Selector(metrics)
	var (
		resources plan.Resources
		finding   errgroup.Group
	)
	finding.Go(func() (err error) {
		resources, err = e.findResources(ctx, selector)
		return err
	})
	var known plan.Resources
	if selector.NeedsResources() {
		if err := finding.Wait(); err != nil || len(resources) == 0 {
			return err
		}
		known = resources
	}
	err := e.readSeries(ctx, selector.Series(known), metrics, func() (plan.Resources, error) {
		err := finding.Wait()
		return resources, err
	})
	return cmp.Or(finding.Wait(), err)
}

func (e *execution) readSeries(ctx context.Context, statement storage.Statement, metrics []*plan.Metric,
	awaitResources func() (plan.Resources, error),
) error {
	metricOf := map[schema.MetricID]*plan.Metric{}
	for _, m := range metrics {
		metricOf[m.ID] = m
	}
	var (
		metric                   proto.ColUInt64
		resourceID, attributesID proto.ColUInt128
		traits                   proto.ColUInt8
		labels                   = new(proto.ColStr).Array()
		seen                     seriesIndex
		own                      []string
	)
	return e.db.Run(ctx, statement, storage.Results(&metric, &resourceID, &attributesID, &traits, labels), func(rows int) error {
		resources, err := awaitResources()
		if err != nil {
			return err
		}
		for i := range rows {
			key := seriesKey{schema.MetricID(metric[i]), storage.SetID(resourceID[i]), storage.SetID(attributesID[i])}
			s := seen.find(key, e.series)
			if s == nil {
				resource := resources[key.resource]
				if resource == nil {
					continue // It first reported after the query began.
				}
				s = &plan.Series{
					Metric: metricOf[key.metric], Resource: key.resource, Attributes: key.attributes,
					Earliest: resource.Earliest,
				}
				own = labels.RowAppend(i, own[:0])
				s.Group = e.groupOf(s, resource.Labels, own)
				e.series = append(e.series, s)
			}
			e.addTraits(s, schema.Traits(traits[i]))
		}
		return e.checkSize()
	})
}

func (e *execution) checkSize() error {
	switch {
	case len(e.series) > MaxSeries:
		return fmt.Errorf("%w: it selects more than %d series; add filters", ErrTooLarge, MaxSeries)
	case e.stats.cells > MaxCells:
		return fmt.Errorf("%w: its results times its steps come to more than %d; group the series, add filters or use a longer step",
			ErrTooLarge, MaxCells)
	}
	return nil
}

func (e *execution) addTraits(s *plan.Series, traits schema.Traits) {
	s.Traits |= traits
	e.groups[s.Group].traits |= traits
	s.Metric.Exact = s.Metric.Exact || traits&schema.HasWideIntegers != 0 && s.Metric.Reading.Field == eval.Value
}

// groupOf returns the group of a series, given the labels of its resource and its own.
func (e *execution) groupOf(s *plan.Series, resource, own []string) uint32 {
	by := e.Query.GroupBy
	if by == nil {
		return e.addGroup(s, mergeAttributes(resource, own))
	}
	value := func(i int) string {
		if len(own) > 0 && own[i] != "" {
			return own[i]
		}
		return resource[i]
	}
	e.groupKey = binary.LittleEndian.AppendUint64(e.groupKey[:0], uint64(s.Metric.ID))
	for i := range by.Keys {
		e.groupKey = append(binary.AppendUvarint(e.groupKey, uint64(len(value(i)))), value(i)...)
	}
	number, found := e.groupNumbers[string(e.groupKey)]
	if !found {
		var attributes []Attribute
		for i, key := range by.Keys {
			if value(i) != "" {
				attributes = append(attributes, Attribute{key, value(i)})
			}
		}
		number = e.addGroup(s, attributes)
		e.groupNumbers[string(e.groupKey)] = number
	}
	return number
}

func (e *execution) addGroup(first *plan.Series, attributes []Attribute) uint32 {
	e.stats.cells += e.Query.Grid.Buckets()
	e.groups = append(e.groups, &group{metric: first.Metric, first: first, attributes: attributes})
	return uint32(len(e.groups) - 1)
}

// mergeAttributes takes keys and values in turn. A series' own value wins.
func mergeAttributes(resource, own []string) []Attribute {
	merged := make([]Attribute, 0, (len(resource)+len(own))/2)
	for _, labels := range [...][]string{own, resource} {
		for pair := range slices.Chunk(labels, 2) {
			merged = append(merged, Attribute{pair[0], pair[1]})
		}
	}
	slices.SortStableFunc(merged, func(a, b Attribute) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(merged, func(a, b Attribute) bool { return a.Key == b.Key })
}
