package entry

import (
	"encoding/binary"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Remote write sends metadata and exemplars apart from any point.

// familyMark stands where a descriptor's length would, which is never 0.
const familyMark = 0

// AddFamily appends a family and keeps no reference to it.
func (b *Builder) AddFamily(f *schema.Family) {
	b.metrics = binary.AppendVarint(append(b.metrics, familyMark), int64(f.Seen))
	for _, text := range [...][]byte{f.Name, f.Type, f.Unit, f.Help} {
		b.metrics = appendBytes(b.metrics, text)
	}
	b.asideTime, b.hasAsides = f.Seen.Nano(), true
}

func (c *cursor) family() schema.Family {
	return schema.Family{Seen: schema.UnixMilli(c.varint()), Name: c.bytes(), Type: c.bytes(), Unit: c.bytes(), Help: c.bytes()}
}

// Stray is an exemplar with no point. Its numbers are as a Record's.
type Stray struct {
	Resource, Metric, Attributes uint32
	schema.Exemplar
}

// AddStray appends a stray and keeps no reference to it.
func (b *Builder) AddStray(s *Stray) {
	b.points = append(b.points, isStray)
	for _, number := range [...]uint32{s.Resource, s.Metric, s.Attributes} {
		b.points = binary.AppendUvarint(b.points, uint64(number))
	}
	b.points = appendExemplar(b.points, 0, &s.Exemplar)
	b.asideTime, b.hasAsides, b.header.Latest = s.Time, true, max(b.header.Latest, s.Time)
}

func (c *cursor) stray() Stray {
	return Stray{Resource: uint32(c.uvarint()), Metric: uint32(c.uvarint()), Attributes: uint32(c.uvarint()), Exemplar: c.exemplar(0)}
}
