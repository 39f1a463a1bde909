package entry

import (
	"fmt"

	"github.com/klauspost/compress/s2"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// NamedSet is a set of attributes with its id.
type NamedSet struct {
	ID  schema.SetID
	Set schema.Set
}

// Reader decodes one entry at a time, reusing its memory. All that it exposes
// points into the entry or is overwritten by the next call.
type Reader struct {
	Header Header
	Sets   []NamedSet
	// Metrics may include some that no point has.
	Metrics  []schema.Descriptor
	Families []schema.Family
	// Strays holds those that Next has passed.
	Strays []Stray
	// Record is the current point.
	Record Record

	cursor cursor
	texts  []byte
}

// Open checks an entry and reads all but its points.
func (r *Reader) Open(entry []byte) error {
	intact, err := Unseal(entry)
	if err != nil {
		return err
	}
	r.cursor = cursor{data: intact}
	c := &r.cursor
	if r.Header, err = readHeader(c); err != nil {
		return err
	}
	ids := cursor{data: c.bytes()}
	if r.texts, err = s2.Decode(r.texts[:cap(r.texts)], c.bytes()); err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	texts := cursor{data: r.texts}
	r.Sets, r.Metrics, r.Families, r.Strays = r.Sets[:0], r.Metrics[:0], r.Families[:0], r.Strays[:0]
	for !ids.done() {
		r.Sets = append(r.Sets, NamedSet{ID: schema.SetID{High: ids.fixed(), Low: ids.fixed()}, Set: texts.bytes()})
	}
	for !texts.done() {
		if texts.skip(familyMark) {
			r.Families = append(r.Families, texts.family())
		} else {
			r.Metrics = append(r.Metrics, texts.bytes())
		}
	}
	record := &r.Record
	record.Resource, record.Metric, record.Point = 0, 0, schema.Point{}
	record.Distribution.Bounds = record.Distribution.Bounds[:0]
	return nil
}

// Next moves Record to the next point, if there is one.
func (r *Reader) Next() bool {
	c, record := &r.cursor, &r.Record
	for !c.done() && c.skip(isStray) {
		r.Strays = append(r.Strays, c.stray())
	}
	if c.done() {
		return false
	}
	fields := c.byte()
	record.Flags = schema.Flags(c.byte())
	record.Attributes = uint32(c.uvarint())
	if fields&newResource != 0 {
		record.Resource = uint32(c.uvarint())
	}
	if fields&newMetric != 0 {
		record.Metric = uint32(c.uvarint())
	}
	if fields&newTime != 0 {
		record.Time += schema.UnixNano(c.varint())
	}
	if fields&newStart != 0 {
		record.Start += schema.UnixNano(c.varint())
	}
	record.Value = c.value(record.Flags)
	if fields&newBounds != 0 {
		record.Distribution.Bounds = c.floats(record.Distribution.Bounds[:0])
	}
	if r.Metrics[record.Metric].Type().IsDistribution() {
		r.readDistribution()
	}
	record.Exemplars = record.Exemplars[:0]
	if fields&hasExemplars != 0 {
		r.readExemplars()
	}
	return true
}

func (r *Reader) readDistribution() {
	c, d := &r.cursor, &r.Record.Distribution
	for i, f := range [...]*float64{&d.Sum, &d.Min, &d.Max} {
		*f = 0
		if r.Record.Flags&(schema.HasSum<<i) != 0 {
			*f = c.float()
		}
	}
	for _, n := range [...]*int32{&d.Scale, &d.Negative.Offset, &d.Negative.Width, &d.Positive.Offset, &d.Positive.Width} {
		*n = int32(c.varint())
	}
	d.Buckets = d.Buckets[:0]
	for range c.uvarint() {
		d.Buckets = append(d.Buckets, int64(c.uvarint()))
	}
	d.Quantiles = c.floats(d.Quantiles[:0])
}

func (r *Reader) readExemplars() {
	c := &r.cursor
	for range c.uvarint() {
		r.Record.Exemplars = append(r.Record.Exemplars, c.exemplar(r.Record.Time))
	}
}

func (c *cursor) exemplar(pointTime schema.UnixNano) schema.Exemplar {
	e := schema.Exemplar{Flags: schema.Flags(c.byte()), Time: pointTime - schema.UnixNano(c.varint())}
	e.Value = c.value(e.Flags)
	e.TraceID, e.SpanID = [16]byte(c.take(16)), [8]byte(c.take(8))
	e.Attributes = c.bytes()
	return e
}
