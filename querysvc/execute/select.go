package execute

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ClickHouse/ch-go/proto"
	"golang.org/x/sync/errgroup"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func (e *execution) describing() storage.Runner { return e.source.Archive.Describing(e.Project, e.db) }

func (e *execution) findMetrics(ctx context.Context) ([]plan.Found, error) {
	var (
		id                         proto.ColUInt64
		kind                       proto.ColUInt8
		name, prometheusName, unit proto.ColStr
		keys                       = new(proto.ColStr).Array()
		found                      []plan.Found
	)
	err := storage.EachRow(ctx, e.describing(), e.Metrics(), func(i int) error {
		found = append(found, plan.Found{PrometheusName: prometheusName.Row(i), Metric: plan.Metric{
			ID: schema.MetricID(id[i]), Type: schema.MetricType(kind[i]), Name: name.Row(i), Unit: unit.Row(i), Keys: keys.Row(i),
		}})
		return nil
	}, &id, &kind, &name, &prometheusName, &unit, keys)
	return found, err
}

func (e *execution) findResources(ctx context.Context, selector *plan.Selector) (plan.Resources, error) {
	var (
		id             proto.ColUInt128
		earliest       proto.ColInt64
		labels, passes = new(proto.ColStr).Array(), new(proto.ColUInt8).Array()
		resources      = plan.Resources{}
	)
	return resources, e.describing().Run(ctx, selector.Resources(), storage.Results(&id, &earliest, labels, passes), func(rows int) error {
		for i := range rows {
			if r := resources[storage.SetID(id[i])]; r != nil {
				r.Earliest = min(r.Earliest, schema.UnixMilli(earliest[i]))
				continue
			}
			resources[storage.SetID(id[i])] = &plan.Resource{Earliest: schema.UnixMilli(earliest[i]), Labels: labels.Row(i), Passes: passes.Row(i)}
		}
		if len(resources) > maxResources {
			return fmt.Errorf("%w: it spans more than %d resources; filter by one of their attributes", ErrTooLarge, maxResources)
		}
		return nil
	})
}

// selectSeries fills in the series and their groups.
func (e *execution) selectSeries(ctx context.Context) error {
	selector := e.Selector(e.metrics)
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
	} else if err := e.narrow(ctx, selector); err != nil {
		return cmp.Or(finding.Wait(), err)
	}
	err := e.readSeries(ctx, selector.Series(known), func() (plan.Resources, error) {
		err := finding.Wait()
		return resources, err
	})
	return cmp.Or(finding.Wait(), err)
}

// narrow leaves out resources that have no points in the time that ClickHouse is asked for.
func (e *execution) narrow(ctx context.Context, selector *plan.Selector) (err error) {
	if e.Query.Exemplars > 0 {
		return nil // A series may have those and no points.
	}
	scan, kinds := e.Scan(e.hasIncrements()), map[schema.MetricID]schema.MetricType{}
	for _, m := range e.metrics {
		kinds[m.ID] = m.Type
	}
	scan.To = e.coldThrough()
	selector.Among, err = e.source.Archive.Reporting(ctx, e.db, scan, e.source.Horizons(e.Project), kinds)
	return err
}

func (e *execution) readSeries(ctx context.Context, statement storage.Statement, awaitResources func() (plan.Resources, error)) error {
	metricOf := e.metricsByID()
	var (
		metric                   proto.ColUInt64
		resourceID, attributesID proto.ColUInt128
		traits                   proto.ColUInt8
		labels                   = new(proto.ColStr).Array()
		seen                     seriesIndex
		own                      []string
	)
	return e.describing().Run(ctx, statement, storage.Results(&metric, &resourceID, &attributesID, &traits, labels), func(rows int) error {
		resources, err := awaitResources()
		if err != nil {
			return err
		}
		for i := range rows {
			key := storage.SeriesID(metric[i], resourceID[i], attributesID[i])
			s := seen.find(key, e.series)
			if s == nil {
				resource := resources[key.Resource]
				if resource == nil {
					continue // It first reported after the query began.
				}
				s = &plan.Series{
					Metric: metricOf[key.Metric], Resource: key.Resource, Attributes: key.Attributes,
					Earliest: resource.Earliest,
				}
				own = labels.RowAppend(i, own[:0])
				s.Group = e.groupOf(s, resource.Labels, own)
				e.series = append(e.series, s)
			}
			e.addTraits(s, schema.Traits(traits[i]))
		}
		return e.countSelected(len(e.series))
	})
}

func (e *execution) metricsByID() map[schema.MetricID]*plan.Metric {
	byID := make(map[schema.MetricID]*plan.Metric, len(e.metrics))
	for _, m := range e.metrics {
		byID[m.ID] = m
	}
	return byID
}

func (e *execution) addTraits(s *plan.Series, traits schema.Traits) {
	s.Traits |= traits
	e.groups[s.Group].Traits |= traits
	s.Metric.Exact = s.Metric.Exact || traits&schema.HasWideIntegers != 0 && s.Metric.Reading.IsExact()
}
