package execute

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/ClickHouse/ch-go/proto"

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
	err := e.db.Run(ctx, e.Metrics(), columns(&id, &kind, &name, &prometheusName, &unit, keys), func(rows int) error {
		for i := range rows {
			found = append(found, plan.Found{PrometheusName: prometheusName.Row(i), Metric: plan.Metric{
				ID: schema.MetricID(id[i]), Type: schema.MetricType(kind[i]), Name: name.Row(i), Unit: unit.Row(i), Keys: keys.Row(i),
			}})
		}
		return nil
	})
	return e.Choose(found), err
}

// selectSeries fills in the series and their groups.
func (e *execution) selectSeries(ctx context.Context, metrics []*plan.Metric) error {
	metricOf := map[schema.MetricID]*plan.Metric{}
	for _, m := range metrics {
		metricOf[m.ID] = m
	}
	var (
		metric               proto.ColUInt64
		resource, attributes proto.ColUInt128
		traits               proto.ColUInt8
		earliest             proto.ColInt64
		keyTexts, valueTexts proto.ColStr
		keys, values         = keyTexts.Array(), valueTexts.Array()
		groupOf              = map[string]uint32{}
		groupKey             []byte
	)
	by := e.Query.GroupBy
	return e.db.Run(ctx, e.Series(metrics, maxSeries+1), columns(&metric, &resource, &attributes, &traits, &earliest, keys, values), func(rows int) error {
		if len(e.series)+rows > maxSeries {
			return fmt.Errorf("%w: it selects more than %d series; add filters", ErrTooLarge, maxSeries)
		}
		block := make([]plan.Series, rows)
		for i := range block {
			m := metricOf[schema.MetricID(metric[i])]
			number, found := uint32(len(e.groups)), false
			if by != nil {
				groupKey = binary.LittleEndian.AppendUint64(groupKey[:0], metric[i])
				for at, end := bounds(values.Offsets, i); at < end; at++ {
					value := valueTexts.RowBytes(at)
					groupKey = append(binary.AppendUvarint(groupKey, uint64(len(value))), value...)
				}
				if number, found = groupOf[string(groupKey)]; !found {
					number = uint32(len(e.groups))
					groupOf[string(groupKey)] = number
				}
			}
			if !found {
				if err := e.addGroup(m, keys.Row(i), values.Row(i)); err != nil {
					return err
				}
			}
			block[i] = plan.Series{
				Metric: m, Resource: storage.SetID(resource[i]), Attributes: storage.SetID(attributes[i]),
				Traits: schema.Traits(traits[i]), Earliest: schema.UnixMilli(earliest[i]), Group: number,
			}
			e.groups[number].traits |= block[i].Traits
			m.Exact = m.Exact || block[i].Traits&schema.HasWideIntegers != 0 && m.Reading.Field == eval.Value
			e.series = append(e.series, &block[i])
		}
		return nil
	})
}

func (e *execution) addGroup(m *plan.Metric, keys, values []string) error {
	if e.stats.cells += e.Query.Grid.Buckets(); e.stats.cells > maxCells {
		return fmt.Errorf("%w: its results times its steps come to more than %d; group the series, add filters or use a longer step",
			ErrTooLarge, maxCells)
	}
	if by := e.Query.GroupBy; by != nil {
		keys = by.Keys
	}
	g := &group{metric: m}
	for i, key := range keys {
		if values[i] != "" {
			g.attributes = append(g.attributes, Attribute{key, values[i]})
		}
	}
	e.groups = append(e.groups, g)
	return nil
}
