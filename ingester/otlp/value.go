package otlp

import (
	"encoding/base64"
	"math"
	"strconv"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/wire"
)

// Fields of KeyValue, AnyValue, and its two kinds of list.
const (
	pairKey   = 1*wire.Field | wire.AsBytes
	pairValue = 2*wire.Field | wire.AsBytes

	valueString = 1*wire.Field | wire.AsBytes
	valueBool   = 2*wire.Field | wire.AsVarint
	valueInt    = 3*wire.Field | wire.AsVarint
	valueDouble = 4*wire.Field | wire.AsFixed64
	valueArray  = 5*wire.Field | wire.AsBytes
	valueMap    = 6*wire.Field | wire.AsBytes
	valueBytes  = 7*wire.Field | wire.AsBytes
	// Only profiles have a table of strings. Elsewhere an index means no value.
	valueIndex = 8*wire.Field | wire.AsVarint

	listElement = 1*wire.Field | wire.AsBytes
)

// readPair returns the key of a KeyValue, and the field of its value that is
// set. That field's tag is 0 if there is none.
func readPair(pair []byte) (key []byte, value wire.Fields, err error) {
	var message merged
	f := wire.Fields{Message: pair}
	for f.Next() {
		switch f.Tag {
		case pairKey:
			key = f.Bytes
		case pairValue:
			message.add(f.Bytes)
		}
	}
	if f.Err != nil {
		return nil, wire.Fields{}, f.Err
	}
	value, err = readValue(message.message)
	return key, value, err
}

func readValue(anyValue []byte) (value wire.Fields, err error) {
	f := wire.Fields{Message: anyValue}
	for f.Next() {
		switch f.Tag {
		case valueString, valueBool, valueInt, valueDouble, valueArray, valueMap, valueBytes:
			value = f
		case valueIndex:
			value = wire.Fields{}
		}
	}
	return value, f.Err
}

// valueText returns a value as the Collector and Prometheus write it. The text
// points into the request or is appended to scratch.
func valueText(value *wire.Fields, scratch []byte) (text, grown []byte, err error) {
	start := len(scratch)
	switch {
	case value.Tag == 0:
	case value.Tag == valueString:
		return value.Bytes, scratch, nil
	case value.Tag == valueInt:
		scratch = strconv.AppendInt(scratch, int64(value.Number), 10)
	case value.Tag == valueBool:
		scratch = strconv.AppendBool(scratch, value.Number != 0)
	case value.Tag != valueDouble && len(value.Bytes) > accept.MaxValueBytes:
		return nil, scratch, accept.Reject("its value has %d bytes, over the limit of %d", len(value.Bytes), accept.MaxValueBytes)
	case value.Tag == valueBytes:
		scratch = base64.StdEncoding.AppendEncode(scratch, value.Bytes)
	default:
		whole := pcommon.NewValueEmpty()
		if err := decodeValue(whole, value, 0); err != nil {
			return nil, scratch, err
		}
		scratch = append(scratch, whole.AsString()...)
	}
	return scratch[start:], scratch, nil
}

func decodeValue(into pcommon.Value, value *wire.Fields, depth int) error {
	switch value.Tag {
	case valueString:
		if !utf8.Valid(value.Bytes) {
			return accept.Reject("its value is not valid UTF-8")
		}
		into.SetStr(string(value.Bytes))
	case valueBool:
		into.SetBool(value.Number != 0)
	case valueInt:
		into.SetInt(int64(value.Number))
	case valueDouble:
		into.SetDouble(value.Float())
		if depth > 0 && (math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0)) {
			// JSON has no such number, and the whole value would come out empty.
			into.SetStr(into.AsString())
		}
	case valueBytes:
		into.SetEmptyBytes().FromRaw(value.Bytes)
	case valueArray, valueMap:
		if depth == accept.MaxNesting {
			return accept.Reject("its value is nested more than %d deep", accept.MaxNesting)
		}
		return decodeList(into, value, depth+1)
	}
	return nil
}

func decodeList(into pcommon.Value, list *wire.Fields, depth int) error {
	if list.Tag == valueArray {
		into.SetEmptySlice()
	} else {
		into.SetEmptyMap()
	}
	keys := 0
	f := wire.Fields{Message: list.Bytes}
	for f.Next() {
		if f.Tag != listElement {
			continue
		}
		var (
			slot    pcommon.Value
			key     []byte
			element wire.Fields
			err     error
		)
		if list.Tag == valueArray {
			element, err = readValue(f.Bytes)
			slot = into.Slice().AppendEmpty()
		} else {
			if keys++; keys > accept.MaxAttributes {
				return accept.Reject("its value is a map of more than %d keys", accept.MaxAttributes)
			}
			if key, element, err = readPair(f.Bytes); !utf8.Valid(key) {
				return accept.Reject("its value has a key that is not valid UTF-8")
			}
			slot = into.Map().PutEmpty(string(key))
		}
		if err == nil {
			err = decodeValue(slot, &element, depth)
		}
		if err != nil {
			return err
		}
	}
	return f.Err
}
