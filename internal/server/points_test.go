package server_test

import (
	"encoding/json"
	"maps"
	"math"
	"strconv"
)

// The kinds of metric.
const (
	gauge       = "gauge"
	counter     = "counter"
	upDown      = "updown"
	histogram   = "histogram"
	exponential = "exponential"
	summary     = "summary"
)

// attribute has a string for a value, or anything else that JSON decodes to.
type attribute struct {
	key   string
	value any
}

type series struct {
	kind, name, unit, scope string
	resource, attributes    []attribute
	// more holds any other OTLP fields of the metric.
	more object
}

func (s *series) isDistribution() bool {
	return s.kind == histogram || s.kind == exponential || s.kind == summary
}

type point struct {
	*series
	start, time  int64 // Unix nanoseconds
	delta, stale bool
	// value is an int64 or a float64, and a distribution's count.
	value any
	// fields holds any other OTLP fields of the point, such as sum.
	fields object
	// observed is what a histogram's buckets were made from, if anything.
	observed []float64
}

func gaugeAt(name string, seconds, value int64, attributes ...attribute) point {
	return point{series: &series{kind: gauge, name: name, attributes: attributes}, time: epoch + seconds*second, value: value}
}

func otlpJSON(points ...point) []byte {
	resources := []object{}
	for _, p := range points {
		resources = append(resources, object{
			"resource":     object{"attributes": otlpAttributes(p.resource)},
			"scopeMetrics": []object{{"scope": object{"name": p.scope}, "metrics": []object{p.otlpMetric()}}},
		})
	}
	return marshal(object{"resourceMetrics": resources})
}

func (p point) otlpMetric() object {
	data := object{"dataPoints": []object{p.otlpPoint()}, "aggregationTemporality": 2, "isMonotonic": p.kind == counter}
	if p.delta {
		data["aggregationTemporality"] = 1
	}
	field := map[string]string{
		gauge: "gauge", counter: "sum", upDown: "sum", histogram: "histogram", exponential: "exponentialHistogram", summary: "summary",
	}[p.kind]
	metric := object{"name": p.name, "unit": p.unit, field: data}
	maps.Copy(metric, p.more)
	return metric
}

func (p point) otlpPoint() object {
	out := object{"startTimeUnixNano": p.start, "timeUnixNano": p.time, "attributes": otlpAttributes(p.attributes)}
	if p.stale {
		out["flags"] = 1
	}
	if float, isFloat := p.value.(float64); isFloat {
		out["asDouble"] = otlpDouble(float)
	} else if p.value != nil && p.isDistribution() {
		out["count"] = p.value
	} else if p.value != nil {
		out["asInt"] = p.value
	}
	maps.Copy(out, p.fields)
	return out
}

func otlpDouble(f float64) any {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return f
}

func otlpAttributes(attributes []attribute) []object {
	out := []object{}
	for _, a := range attributes {
		out = append(out, object{"key": a.key, "value": otlpValue(a.value)})
	}
	return out
}

func otlpValue(value any) object {
	switch value := value.(type) {
	case bool:
		return object{"boolValue": value}
	case json.Number:
		if _, err := strconv.Atoi(value.String()); err == nil {
			return object{"intValue": value}
		}
		return object{"doubleValue": value}
	case []any:
		var values []object
		for _, element := range value {
			values = append(values, otlpValue(element))
		}
		return object{"arrayValue": object{"values": values}}
	}
	return object{"stringValue": value}
}
