package storage

import (
	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// UInt128 returns an id as its column holds it.
func UInt128(id schema.SetID) proto.UInt128 { return proto.UInt128{Low: id.Low, High: id.High} }

// SetID returns the id that a column holds.
func SetID(stored proto.UInt128) schema.SetID {
	return schema.SetID{Low: stored.Low, High: stored.High}
}

// SeriesID returns the id that three columns hold.
func SeriesID(metric uint64, resource, attributes proto.UInt128) schema.SeriesID {
	return schema.SeriesID{Metric: schema.MetricID(metric), Resource: SetID(resource), Attributes: SetID(attributes)}
}
