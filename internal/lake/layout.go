package lake

import (
	"encoding/binary"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake/columnar"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// The columns, which docs/lake.md describes. Those of text come first, so that a read of points takes one range of bytes.
const (
	nameColumn = iota
	prometheusNameColumn
	typeColumn
	unitColumn
	resourceColumn
	attributesColumn
	timeColumn
	startColumn
	temporalityColumn
	valueColumn
	intValueColumn
	sumColumn
	minColumn
	maxColumn
	boundsColumn
	bucketsColumn
	floatBucketsColumn
	quantilesColumn
	scaleColumn
	negativeOffsetColumn
	negativeWidthColumn
	positiveOffsetColumn
	timeNanosColumn
	startNanosColumn
	flagsColumn
	metricIDColumn
	resourceIDColumn
	attributesIDColumn
	columnCount
)

var fields = numbered([]columnar.Field{
	nameColumn:           {Name: "name", Kind: columnar.Text},
	prometheusNameColumn: {Name: "prometheus_name", Kind: columnar.Text},
	typeColumn:           {Name: "type", Kind: columnar.Text},
	unitColumn:           {Name: "unit", Kind: columnar.Text},
	resourceColumn:       {Name: "resource", Kind: columnar.Text},
	attributesColumn:     {Name: "attributes", Kind: columnar.Text},
	timeColumn:           {Name: "time", Kind: columnar.Timestamp, Shape: columnar.Required},
	startColumn:          {Name: "start_time", Kind: columnar.Timestamp, Shape: columnar.Optional},
	temporalityColumn:    {Name: "temporality", Kind: columnar.Text},
	valueColumn:          {Name: "value", Kind: columnar.Double, Shape: columnar.Optional},
	intValueColumn:       {Name: "int_value", Kind: columnar.Long, Shape: columnar.Optional},
	sumColumn:            {Name: "sum", Kind: columnar.Double, Shape: columnar.Optional},
	minColumn:            {Name: "min", Kind: columnar.Double, Shape: columnar.Optional},
	maxColumn:            {Name: "max", Kind: columnar.Double, Shape: columnar.Optional},
	boundsColumn:         {Name: "bounds", Kind: columnar.Double, Shape: columnar.List},
	bucketsColumn:        {Name: "bucket_counts", Kind: columnar.Long, Shape: columnar.List},
	floatBucketsColumn:   {Name: "float_bucket_counts", Kind: columnar.Double, Shape: columnar.List},
	quantilesColumn:      {Name: "quantiles", Kind: columnar.Double, Shape: columnar.List},
	scaleColumn:          {Name: "scale", Kind: columnar.Int, Shape: columnar.Optional},
	negativeOffsetColumn: {Name: "negative_offset", Kind: columnar.Int, Shape: columnar.Optional},
	negativeWidthColumn:  {Name: "negative_width", Kind: columnar.Int, Shape: columnar.Optional},
	positiveOffsetColumn: {Name: "positive_offset", Kind: columnar.Int, Shape: columnar.Optional},
	timeNanosColumn:      {Name: "time_nanos", Kind: columnar.Int, Shape: columnar.Required},
	startNanosColumn:     {Name: "start_time_nanos", Kind: columnar.Int, Shape: columnar.Required},
	flagsColumn:          {Name: "flags", Kind: columnar.Int},
	metricIDColumn:       {Name: "metric_id", Kind: columnar.Long},
	resourceIDColumn:     {Name: "resource_id", Kind: columnar.Fixed16},
	attributesIDColumn:   {Name: "attributes_id", Kind: columnar.Fixed16},
})

// numbered gives the fields Iceberg's ids, which are stored.
func numbered(all []columnar.Field) []columnar.Field {
	last := len(all)
	for i := range all {
		if all[i].ID = i + 1; all[i].Shape == columnar.List {
			last++
			all[i].ElementID = last
		}
	}
	return all
}

// TypeNames has what the column type says for each.
var TypeNames = [...]string{
	schema.Gauge: "gauge", schema.Counter: "counter", schema.UpDownCounter: "up_down_counter",
	schema.Histogram: "histogram", schema.ExponentialHistogram: "exponential_histogram", schema.Summary: "summary",
}

const nanosPerMicro = 1000

func temporality(kind schema.MetricType, flags schema.Flags) string {
	switch {
	case flags&schema.Delta != 0:
		return "delta"
	case kind == schema.Gauge || flags&schema.GaugeHistogram != 0:
		return "none"
	}
	return "cumulative"
}

func appendSetID(dst []byte, id schema.SetID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, id.High), id.Low)
}

func setID(stored []byte) schema.SetID {
	return schema.SetID{High: binary.BigEndian.Uint64(stored), Low: binary.BigEndian.Uint64(stored[8:])}
}
