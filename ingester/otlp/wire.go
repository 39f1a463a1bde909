package otlp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
)

// tag is a field's number and wire type as they lie on the wire. A known number
// with another wire type is an unknown field, unless refuseMistyped is called.
type tag uint64

const (
	asVarint  = tag(protowire.VarintType)
	asFixed64 = tag(protowire.Fixed64Type)
	asBytes   = tag(protowire.BytesType)
	field     = tag(1 << 3)
)

var errTruncated = errors.New("a field runs past the end of its message: the body is cut short or is not protobuf")

// fields steps through one message. next fills in number or bytes, whichever
// the field's wire type has, and at the end or on an error returns false.
type fields struct {
	message    []byte
	start, end int // of the current field, tag included
	tag        tag
	number     uint64
	bytes      []byte
	err        error
}

func (f *fields) float() float64 { return math.Float64frombits(f.number) }

func (f *fields) signed() int32 { return int32(protowire.DecodeZigZag(f.number)) }

func (f *fields) next() bool {
	f.start = f.end
	rest := f.message[f.start:]
	// Nearly every field of a point has a one-byte tag, and is either short or a fixed64.
	if len(rest) >= 2 && rest[0] < 0x80 && rest[0] >= byte(field) {
		f.tag = tag(rest[0])
		if length := int(rest[1]); f.tag&7 == asBytes && length < 0x80 && length+2 <= len(rest) {
			f.bytes = rest[2 : 2+length]
			f.end += 2 + length
			return true
		}
		if f.tag&7 == asFixed64 && len(rest) >= 9 {
			f.number = binary.LittleEndian.Uint64(rest[1:])
			f.end += 9
			return true
		}
	}
	return len(rest) > 0 && f.nextOfAnyKind(rest)
}

func (f *fields) nextOfAnyKind(rest []byte) bool {
	number, wireType, tagLength := protowire.ConsumeTag(rest)
	if tagLength < 0 {
		f.err = fmt.Errorf("%w: the body is cut short or is not protobuf", protowire.ParseError(tagLength))
		return false
	}
	f.tag, rest = tag(protowire.EncodeTag(number, wireType)), rest[tagLength:]
	var length int
	switch wireType {
	case protowire.VarintType:
		f.number, length = protowire.ConsumeVarint(rest)
	case protowire.Fixed64Type:
		f.number, length = protowire.ConsumeFixed64(rest)
	case protowire.BytesType:
		f.bytes, length = protowire.ConsumeBytes(rest)
	case protowire.Fixed32Type:
		_, length = protowire.ConsumeFixed32(rest)
	default:
		f.err = fmt.Errorf("field %d has wire type %d, which OTLP does not use: the body is not OTLP protobuf", number, wireType)
		return false
	}
	if length < 0 {
		f.err = errTruncated
		return false
	}
	f.end += tagLength + length
	return true
}

// refuseMistyped ends the message with an error if the current field has the
// number of a known one but another wire type. Traces and logs are nested just
// as metrics are, and only this tells them apart.
func (f *fields) refuseMistyped(known ...tag) {
	for _, want := range known {
		if f.tag != want && f.tag/field == want/field {
			f.err = fmt.Errorf("field %d has wire type %d, not %d: the body is not OTLP metrics (is it traces or logs?)",
				f.tag/field, f.tag%field, want%field)
			f.end = len(f.message)
		}
	}
}

// extent is the part of a message from the first to the last of its attributes.
type extent struct{ start, end int }

func (e *extent) cover(f *fields) {
	if e.end == 0 {
		e.start = f.start
	}
	e.end = f.end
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
func appendFixed64s[T any](dst []T, f *fields, convert func(uint64) T) ([]T, error) {
	if f.tag&7 == asFixed64 {
		return append(dst, convert(f.number)), nil
	}
	if len(f.bytes)%8 != 0 {
		return dst, errTruncated
	}
	for rest := f.bytes; len(rest) > 0 && len(dst) <= accept.MaxBuckets; rest = rest[8:] {
		dst = append(dst, convert(binary.LittleEndian.Uint64(rest)))
	}
	return dst, nil
}

// appendVarints appends a repeated field's values, whether packed or not.
func appendVarints(dst []int64, f *fields) ([]int64, error) {
	if f.tag&7 == asVarint {
		return append(dst, int64(f.number)), nil
	}
	for rest := f.bytes; len(rest) > 0 && len(dst) <= accept.MaxBuckets; {
		value, length := protowire.ConsumeVarint(rest)
		if length < 0 {
			return dst, errTruncated
		}
		dst, rest = append(dst, int64(value)), rest[length:]
	}
	return dst, nil
}
