// Package wire reads protobuf fields in place, without building messages.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// Tag is a field's number and wire type as they lie on the wire. A known number
// with another wire type is an unknown field, unless RefuseMistyped is called.
type Tag uint64

// A tag is written as 1*Field | AsBytes.
const (
	AsVarint  = Tag(protowire.VarintType)
	AsFixed64 = Tag(protowire.Fixed64Type)
	AsBytes   = Tag(protowire.BytesType)
	Field     = Tag(1 << 3)
)

// ErrMistyped marks a message that is not the one expected.
var ErrMistyped = errors.New("the body is another kind of message")

// ErrTruncated marks a field that does not end within its message.
var ErrTruncated = errors.New("a field runs past the end of its message: the body is cut short or is not protobuf")

// Fields steps through one message. Next fills in Number or Bytes, whichever
// the field's wire type has, and at the end or on an error returns false.
type Fields struct {
	Message    []byte
	Start, End int // of the current Field, Tag included
	Tag        Tag
	Number     uint64
	Bytes      []byte
	Err        error
}

// Float reads a double.
func (f *Fields) Float() float64 { return math.Float64frombits(f.Number) }

// Signed reads a sint32.
func (f *Fields) Signed() int32 { return int32(protowire.DecodeZigZag(f.Number)) }

// Next moves to the next field.
func (f *Fields) Next() bool {
	f.Start = f.End
	rest := f.Message[f.Start:]
	// Nearly every field of a point has a one-byte tag, and is either short or a fixed64.
	if len(rest) >= 2 && rest[0] < 0x80 && rest[0] >= byte(Field) {
		f.Tag = Tag(rest[0])
		if length := int(rest[1]); f.Tag&7 == AsBytes && length < 0x80 && length+2 <= len(rest) {
			f.Bytes = rest[2 : 2+length]
			f.End += 2 + length
			return true
		}
		if f.Tag&7 == AsFixed64 && len(rest) >= 9 {
			f.Number = binary.LittleEndian.Uint64(rest[1:])
			f.End += 9
			return true
		}
	}
	return len(rest) > 0 && f.nextOfAnyKind(rest)
}

func (f *Fields) nextOfAnyKind(rest []byte) bool {
	number, wireType, tagLength := protowire.ConsumeTag(rest)
	if tagLength < 0 {
		f.Err = fmt.Errorf("%w: the body is cut short or is not protobuf", protowire.ParseError(tagLength))
		return false
	}
	f.Tag, rest = Tag(protowire.EncodeTag(number, wireType)), rest[tagLength:]
	var length int
	switch wireType {
	case protowire.VarintType:
		f.Number, length = protowire.ConsumeVarint(rest)
	case protowire.Fixed64Type:
		f.Number, length = protowire.ConsumeFixed64(rest)
	case protowire.BytesType:
		f.Bytes, length = protowire.ConsumeBytes(rest)
	case protowire.Fixed32Type:
		_, length = protowire.ConsumeFixed32(rest)
	default:
		f.Err = fmt.Errorf("field %d has wire type %d, which no write uses: the body is not protobuf of metrics", number, wireType)
		return false
	}
	if length < 0 {
		f.Err = ErrTruncated
		return false
	}
	f.End += tagLength + length
	return true
}

// RefuseMistyped ends the message with an error if the current field has the
// number of a known one but another wire type. Other messages, such as
// OTLP's traces and logs, may be nested alike, and only this tells them apart.
func (f *Fields) RefuseMistyped(known ...Tag) {
	for _, want := range known {
		if f.Tag != want && f.Tag/Field == want/Field {
			f.Err = fmt.Errorf("field %d has wire type %d, not %d: %w", f.Tag/Field, f.Tag%Field, want%Field, ErrMistyped)
			f.End = len(f.Message)
		}
	}
}
