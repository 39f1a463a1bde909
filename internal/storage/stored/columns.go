// Package stored receives the rows of ClickHouse's tables.
package stored

import (
	"strings"
	"sync"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// array is an array column whose rows are read in place.
type array[T any] struct {
	proto.ColArr[T]
	elements *[]T
}

func (a *array[T]) at(i int) []T {
	if len(a.Offsets) == 0 {
		return nil // The statement did not ask for it.
	}
	return (*a.elements)[int(a.Offsets[i])-a.RowLen(i) : a.Offsets[i]]
}

func int32s(a *array[int32]) proto.ColResult {
	data := new(proto.ColInt32)
	a.Data, a.elements = data, (*[]int32)(data)
	return &a.ColArr
}

func int64s(a *array[int64]) proto.ColResult {
	data := new(proto.ColInt64)
	a.Data, a.elements = data, (*[]int64)(data)
	return &a.ColArr
}

func floats(a *array[float64]) proto.ColResult {
	data := new(proto.ColFloat64)
	a.Data, a.elements = data, (*[]float64)(data)
	return &a.ColArr
}

// joined is an array that merges join. Casting that off its type would cost a statement more than its rows do.
type joined struct{ proto.ColResult }

func (j joined) Type() proto.ColumnType {
	return "SimpleAggregateFunction(groupArrayArray, " + j.ColResult.Type() + ")"
}

// Points receives blocks of either table of points.
type Points struct {
	// SQL lists the columns for a SELECT, and Results receives them.
	SQL     string
	Results []proto.ColResult

	table                                                    string
	hour                                                     proto.ColInt32
	start                                                    proto.ColInt64
	flags, form                                              proto.ColUInt8
	times, nanos, widths                                     array[int32]
	scales, negativeOffsets, negativeWidths, positiveOffsets array[int32]
	values, spans, buckets                                   array[int64]
	bounds, sums, mins, maxes, quantiles                     array[float64]
	row                                                      series.Row
}

// receivers keep their memory from one statement to the next.
var receivers = map[string]*sync.Pool{schema.PointsTable: {}, schema.DistributionsTable: {}}

// BorrowPoints is NewPoints for a caller that will Release it.
func BorrowPoints(table string) *Points {
	if p, found := receivers[table].Get().(*Points); found {
		return p
	}
	return NewPoints(table)
}

// Release gives the receiver up for reuse.
func (p *Points) Release() { receivers[p.table].Put(p) }

// NewPoints returns the receiver for a table.
func NewPoints(table string) *Points {
	p := &Points{table: table}
	var columns []string
	add := func(name string, data proto.ColResult) {
		if data.Type().IsArray() && name != "bounds" {
			data = joined{data}
		}
		columns, p.Results = append(columns, name), append(p.Results, data)
	}
	add("hour", &p.hour)
	add("start", &p.start)
	add("flags", &p.flags)
	add("form", &p.form)
	add("times", int32s(&p.times))
	add("values", int64s(&p.values))
	add("nanos", int32s(&p.nanos))
	add("spans", int64s(&p.spans))
	if table == schema.DistributionsTable {
		add("bounds", floats(&p.bounds))
		add("sums", floats(&p.sums))
		add("mins", floats(&p.mins))
		add("maxes", floats(&p.maxes))
		add("buckets", int64s(&p.buckets))
		add("widths", int32s(&p.widths))
		add("quantiles", floats(&p.quantiles))
		add("scales", int32s(&p.scales))
		add("negative_offsets", int32s(&p.negativeOffsets))
		add("negative_widths", int32s(&p.negativeWidths))
		add("positive_offsets", int32s(&p.positiveOffsets))
	}
	p.SQL = strings.Join(columns, ", ")
	return p
}

// Row returns one of the block, of a metric of some type. It is valid until the next call.
func (p *Points) Row(i int, kind schema.MetricType) *series.Row {
	r := &p.row
	r.Type, r.Hour, r.Start, r.Flags, r.Form = kind, schema.Hour(p.hour[i]), schema.UnixNano(p.start[i]), schema.Flags(p.flags[i]), schema.Form(p.form[i])
	r.Times, r.Values, r.Nanos, r.Spans = p.times.at(i), p.values.at(i), p.nanos.at(i), p.spans.at(i)
	if kind.IsDistribution() {
		r.Bounds, r.Sums, r.Mins, r.Maxes, r.Quantiles = p.bounds.at(i), p.sums.at(i), p.mins.at(i), p.maxes.at(i), p.quantiles.at(i)
		r.Buckets, r.Widths, r.Scales = p.buckets.at(i), p.widths.at(i), p.scales.at(i)
		r.NegativeOffsets, r.NegativeWidths, r.PositiveOffsets = p.negativeOffsets.at(i), p.negativeWidths.at(i), p.positiveOffsets.at(i)
	}
	return r
}

// AttributesSQL lists the columns that Attributes receives.
const AttributesSQL = "CAST(mapKeys(attributes) AS Array(String)), mapValues(attributes)"

// Attributes receives a table's attributes.
type Attributes struct{ Keys, Values *proto.ColArr[string] }

// NewAttributes returns an empty receiver.
func NewAttributes() Attributes {
	return Attributes{new(proto.ColStr).Array(), new(proto.ColStr).Array()}
}

// Row returns one of the block, in memory of its own.
func (a Attributes) Row(i int) labels.Labels {
	var b labels.ScratchBuilder
	values := a.Values.Row(i)
	for j, key := range a.Keys.Row(i) {
		b.Add(key, values[j])
	}
	return b.Labels()
}

// MetricsSQL lists the columns that Metrics receives.
const MetricsSQL = "metric_id, type, verbatim, name, prometheus_name, unit"

// Metrics receives what identifies metrics.
type Metrics struct {
	id                         proto.ColUInt64
	kind, verbatim             proto.ColUInt8
	name, prometheusName, unit proto.ColStr
}

// Results returns the columns.
func (m *Metrics) Results() []proto.ColResult {
	return []proto.ColResult{&m.id, &m.kind, &m.verbatim, &m.name, &m.prometheusName, &m.unit}
}

// Row returns one of the block.
func (m *Metrics) Row(i int) *index.Metric {
	said := schema.Metric{Type: schema.MetricType(m.kind[i]), Verbatim: m.verbatim[i] != 0, Name: m.name.Row(i), Unit: m.unit.Row(i)}
	return index.NewMetric(schema.MetricID(m.id[i]), said, m.prometheusName.Row(i))
}
