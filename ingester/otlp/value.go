package otlp

import (
	"encoding/base64"
	"math"
	"strconv"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
)

// Fields of KeyValue, AnyValue, and its two kinds of list.
const (
	pairKey   = 1*field | asBytes
	pairValue = 2*field | asBytes

	valueString = 1*field | asBytes
	valueBool   = 2*field | asVarint
	valueInt    = 3*field | asVarint
	valueDouble = 4*field | asFixed64
	valueArray  = 5*field | asBytes
	valueMap    = 6*field | asBytes
	valueBytes  = 7*field | asBytes
	// Only profiles have a table of strings. Elsewhere an index means no value.
	valueIndex = 8*field | asVarint

	listElement = 1*field | asBytes
)

// readPair returns the key of a KeyValue, and the field of its value that is
// set. That field's tag is 0 if there is none.
func readPair(pair []byte) (key []byte, value fields, err error) {
	var message merged
	f := fields{message: pair}
	for f.next() {
		switch f.tag {
		case pairKey:
			key = f.bytes
		case pairValue:
			message.add(f.bytes)
		}
	}
	if f.err != nil {
		return nil, fields{}, f.err
	}
	value, err = readValue(message.message)
	return key, value, err
}

func readValue(anyValue []byte) (value fields, err error) {
	f := fields{message: anyValue}
	for f.next() {
		switch f.tag {
		case valueString, valueBool, valueInt, valueDouble, valueArray, valueMap, valueBytes:
			value = f
		case valueIndex:
			value = fields{}
		}
	}
	return value, f.err
}

// valueText returns a value as the Collector and Prometheus write it. The text
// points into the request or is appended to scratch.
func valueText(value *fields, scratch []byte) (text, grown []byte, err error) {
	start := len(scratch)
	switch {
	case value.tag == 0:
	case value.tag == valueString:
		return value.bytes, scratch, nil
	case value.tag == valueInt:
		scratch = strconv.AppendInt(scratch, int64(value.number), 10)
	case value.tag == valueBool:
		scratch = strconv.AppendBool(scratch, value.number != 0)
	case value.tag != valueDouble && len(value.bytes) > accept.MaxValueBytes:
		return nil, scratch, accept.Reject("its value has %d bytes, over the limit of %d", len(value.bytes), accept.MaxValueBytes)
	case value.tag == valueBytes:
		scratch = base64.StdEncoding.AppendEncode(scratch, value.bytes)
	default:
		whole := pcommon.NewValueEmpty()
		if err := decodeValue(whole, value, 0); err != nil {
			return nil, scratch, err
		}
		scratch = append(scratch, whole.AsString()...)
	}
	return scratch[start:], scratch, nil
}

func decodeValue(into pcommon.Value, value *fields, depth int) error {
	switch value.tag {
	case valueString:
		if !utf8.Valid(value.bytes) {
			return accept.Reject("its value is not valid UTF-8")
		}
		into.SetStr(string(value.bytes))
	case valueBool:
		into.SetBool(value.number != 0)
	case valueInt:
		into.SetInt(int64(value.number))
	case valueDouble:
		into.SetDouble(value.float())
		if depth > 0 && (math.IsNaN(value.float()) || math.IsInf(value.float(), 0)) {
			// JSON has no such number, and the whole value would come out empty.
			into.SetStr(into.AsString())
		}
	case valueBytes:
		into.SetEmptyBytes().FromRaw(value.bytes)
	case valueArray, valueMap:
		if depth == accept.MaxNesting {
			return accept.Reject("its value is nested more than %d deep", accept.MaxNesting)
		}
		return decodeList(into, value, depth+1)
	}
	return nil
}

func decodeList(into pcommon.Value, list *fields, depth int) error {
	if list.tag == valueArray {
		into.SetEmptySlice()
	} else {
		into.SetEmptyMap()
	}
	keys := 0
	f := fields{message: list.bytes}
	for f.next() {
		if f.tag != listElement {
			continue
		}
		var (
			slot    pcommon.Value
			key     []byte
			element fields
			err     error
		)
		if list.tag == valueArray {
			element, err = readValue(f.bytes)
			slot = into.Slice().AppendEmpty()
		} else {
			if keys++; keys > accept.MaxAttributes {
				return accept.Reject("its value is a map of more than %d keys", accept.MaxAttributes)
			}
			if key, element, err = readPair(f.bytes); !utf8.Valid(key) {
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
	return f.err
}
