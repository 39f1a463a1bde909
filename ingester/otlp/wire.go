package otlp

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/wire"
)

// extent is the part of a message from the first to the last of its attributes.
type extent struct{ start, end int }

func (e *extent) cover(f *wire.Fields) {
	if e.end == 0 {
		e.start = f.Start
	}
	e.end = f.End
}

func (e extent) of(message []byte) []byte { return message[e.start:e.end] }

// merged joins the occurrences of a field that holds one message, which is how
// protobuf defines their meaning. One occurrence, the usual case, is not copied.
type merged struct {
	message []byte
}

func (m *merged) add(occurrence []byte) {
	if m.message == nil {
		m.message = occurrence[:len(occurrence):len(occurrence)]
		return
	}
	m.message = append(m.message, occurrence...)
}

// appendFixed64s appends a repeated field's values, whether packed or not.
func appendFixed64s[T any](dst []T, f *wire.Fields, convert func(uint64) T) ([]T, error) {
	if f.Tag&7 == wire.AsFixed64 {
		return append(dst, convert(f.Number)), nil
	}
	if len(f.Bytes)%8 != 0 {
		return dst, wire.ErrTruncated
	}
	for rest := f.Bytes; len(rest) > 0 && len(dst) <= accept.MaxBuckets; rest = rest[8:] {
		dst = append(dst, convert(binary.LittleEndian.Uint64(rest)))
	}
	return dst, nil
}

// appendVarints appends a repeated field's values, whether packed or not.
func appendVarints(dst []int64, f *wire.Fields) ([]int64, error) {
	if f.Tag&7 == wire.AsVarint {
		return append(dst, int64(f.Number)), nil
	}
	for rest := f.Bytes; len(rest) > 0 && len(dst) <= accept.MaxBuckets; {
		value, length := protowire.ConsumeVarint(rest)
		if length < 0 {
			return dst, wire.ErrTruncated
		}
		dst, rest = append(dst, int64(value)), rest[length:]
	}
	return dst, nil
}
