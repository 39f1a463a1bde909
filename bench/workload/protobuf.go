package workload

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/VictoriaMetrics/easyproto"
)

const (
	scopeName    = "example.com/platform/instrumentation"
	scopeVersion = "1.4.0"
	cumulative   = 2 // OTLP's AggregationTemporality
)

// protobufEncoder writes OTLP's ExportMetricsServiceRequest. The field numbers
// are those of opentelemetry/proto/metrics/v1/metrics.proto.
type protobufEncoder struct {
	fleet     *Fleet
	shuffle   *rand.Rand // nil keeps attributes sorted, as an SDK does
	marshaler easyproto.Marshaler
	shuffled  []Attribute
}

// appendRequest adds one export of the slots in [from, to) to dst.
func (e *protobufEncoder) appendRequest(dst []byte, from, to, export int) []byte {
	e.marshaler.Reset()
	request := e.marshaler.MessageMarshaler()
	for slot := from; slot < to; slot++ {
		p := e.fleet.podAt(slot, export)
		resourceMetrics := request.AppendMessage(1)
		e.attributes(resourceMetrics.AppendMessage(1), 1, p.resource)
		scopeMetrics := resourceMetrics.AppendMessage(2)
		scope := scopeMetrics.AppendMessage(1)
		scope.AppendString(1, scopeName)
		scope.AppendString(2, scopeVersion)
		for i := range e.fleet.Metrics {
			e.metric(scopeMetrics.AppendMessage(2), &e.fleet.Metrics[i], p, export-p.firstExport)
		}
	}
	return e.marshaler.Marshal(dst)
}

var dataField = [...]uint32{Gauge: 5, Counter: 7, Histogram: 9, Exponential: 10}

func (e *protobufEncoder) metric(metric *easyproto.MessageMarshaler, m *Metric, p *pod, row int) {
	metric.AppendString(1, m.Name)
	metric.AppendString(2, m.description)
	metric.AppendString(3, m.unit)
	data := metric.AppendMessage(dataField[m.Kind])
	start := p.startOf(row)
	for series, attributes := range m.Series {
		point := data.AppendMessage(1)
		point.AppendFixed64(2, uint64(start))
		point.AppendFixed64(3, uint64(p.times[row]))
		cells := m.cells(p.rows[row], series)
		if m.Kind == Histogram {
			e.histogram(point, cells, attributes)
			continue
		}
		if m.Kind == Exponential {
			e.exponential(point, cells, attributes, p.times[row])
			continue
		}
		if m.hundredths {
			point.AppendDouble(4, m.value(cells))
		} else {
			point.AppendSfixed64(6, cells[0])
		}
		e.attributes(point, 7, attributes)
	}
	if m.Kind != Gauge {
		data.AppendInt32(2, cumulative)
	}
	if m.Kind == Counter {
		data.AppendBool(3, true) // is_monotonic
	}
}

func (e *protobufEncoder) histogram(point *easyproto.MessageMarshaler, cells []int64, attributes []Attribute) {
	point.AppendSfixed64(4, cells[countCell])
	point.AppendDouble(5, float64(cells[sumCell])/1e9)
	point.AppendSfixed64s(6, cells[firstBucketCell:])
	point.AppendDoubles(7, bounds[:])
	e.attributes(point, 9, attributes)
	point.AppendDouble(11, float64(cells[minCell])/1e9)
	point.AppendDouble(12, float64(cells[maxCell])/1e9)
}

func (e *protobufEncoder) exponential(point *easyproto.MessageMarshaler, cells []int64, attributes []Attribute, time int64) {
	e.attributes(point, 1, attributes)
	point.AppendSfixed64(4, cells[countCell])
	point.AppendDouble(5, float64(cells[sumCell])/1e9)
	point.AppendSint32(6, exponentialScale)
	positive := point.AppendMessage(8)
	positive.AppendSint32(1, exponentialOffset)
	positive.AppendInt64s(2, cells[firstBucketCell:])

	exemplar := point.AppendMessage(11)
	exemplar.AppendFixed64(2, uint64(time))
	exemplar.AppendDouble(3, float64(cells[sumCell]/cells[countCell])/1e9)
	traceID := binary.BigEndian.AppendUint64(nil, uint64(time))
	exemplar.AppendBytes(5, binary.BigEndian.AppendUint64(traceID, uint64(cells[sumCell])))
}

func (e *protobufEncoder) attributes(message *easyproto.MessageMarshaler, field uint32, list []Attribute) {
	if e.shuffle != nil {
		e.shuffled = append(e.shuffled[:0], list...)
		list = e.shuffled
		e.shuffle.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
	for _, a := range list {
		message.AppendBytes(field, a.encoded)
	}
}
