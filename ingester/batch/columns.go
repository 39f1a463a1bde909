package batch

import (
	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// ownerColumns are in every table.
type ownerColumns struct {
	// projects lists each run of rows once, and project.Keys32 points into it.
	projects   proto.ColStr
	project    proto.ColLowCardinalityRaw
	last       *owner
	generation proto.ColUInt32
}

func (c *ownerColumns) append(o *owner) {
	if o != c.last || c.projects.Rows() == 0 {
		c.projects.Append(o.project)
		c.last = o
	}
	c.project.Keys32.Append(uint32(c.projects.Rows() - 1))
	c.generation.Append(o.generation)
}

func (c *ownerColumns) input(more ...proto.InputColumn) proto.Input {
	c.project.Index, c.project.Key = &c.projects, proto.KeyUInt32
	return append(proto.Input{{Name: "project", Data: &c.project}, {Name: "generation", Data: &c.generation}}, more...)
}

// seriesColumns name a series.
type seriesColumns struct {
	ownerColumns
	metric               proto.ColUInt64
	resource, attributes proto.ColUInt128
}

func (c *seriesColumns) append(d *dictionary, key *rowKey) {
	m := &d.metrics[key.metric]
	c.ownerColumns.append(&d.owners[m.owner])
	c.metric.Append(uint64(m.id))
	c.resource.Append(storage.UInt128(d.sets[key.resource].ID))
	c.attributes.Append(storage.UInt128(d.sets[key.attributes].ID))
}

func (c *seriesColumns) input(more ...proto.InputColumn) proto.Input {
	return append(c.ownerColumns.input(
		proto.InputColumn{Name: "metric_id", Data: &c.metric},
		proto.InputColumn{Name: "resource_id", Data: &c.resource},
		proto.InputColumn{Name: "attributes_id", Data: &c.attributes},
	), more...)
}

// setColumn is a Map(String, String).
type setColumn struct {
	offsets      proto.ColUInt64
	keys, values proto.ColStr
}

func (c *setColumn) append(set schema.Set) {
	for key, value := range set.All() {
		c.keys.AppendBytes(key)
		c.values.AppendBytes(value)
	}
	c.offsets.Append(uint64(c.keys.Rows()))
}

func (c *setColumn) bytes() int { return len(c.keys.Buf) + len(c.values.Buf) }

func (c *setColumn) named(name string) proto.InputColumn {
	data := &proto.ColMap[string, string]{Offsets: c.offsets, Keys: &c.keys, Values: &c.values}
	return proto.InputColumn{Name: name, Data: view{data, c.reset}}
}

func (c *setColumn) reset() {
	c.offsets.Reset()
	c.keys.Reset()
	c.values.Reset()
}

// view shows one of our columns as one of ch-go's.
type view struct {
	proto.ColInput
	reset func()
}

// Reset implements proto.Resettable.
func (v view) Reset() { v.reset() }

// arrayColumn is an array of numbers. Elements are appended to it, and endRow closes a row.
type arrayColumn[T int32 | int64 | float64] struct {
	offsets  proto.ColUInt64
	elements []T
}

func (c *arrayColumn[T]) add(elements ...T) { c.elements = append(c.elements, elements...) }

func (c *arrayColumn[T]) endRow() { c.offsets.Append(uint64(len(c.elements))) }

// extendRow adds a row without copying it. It must follow the previous one in memory.
func (c *arrayColumn[T]) extendRow(row []T) {
	if len(c.offsets) == 0 {
		c.elements = row[:0]
	}
	c.elements = c.elements[:len(c.elements)+len(row)]
	c.endRow()
}

func (c *arrayColumn[T]) named(name string) proto.InputColumn {
	var data proto.ColInput
	switch elements := any(c.elements).(type) {
	case []int32:
		data = &proto.ColArr[int32]{Offsets: c.offsets, Data: (*proto.ColInt32)(&elements)}
	case []int64:
		data = &proto.ColArr[int64]{Offsets: c.offsets, Data: (*proto.ColInt64)(&elements)}
	case []float64:
		data = &proto.ColArr[float64]{Offsets: c.offsets, Data: (*proto.ColFloat64)(&elements)}
	}
	return proto.InputColumn{Name: name, Data: view{data, func() { c.offsets, c.elements = c.offsets[:0], c.elements[:0] }}}
}
