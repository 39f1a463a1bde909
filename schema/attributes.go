package schema

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"
)

// ScopeKey is the attribute that holds a series' instrumentation scope name.
const ScopeKey = "otel_scope_name"

// SetID identifies a set of attributes, of a resource or of a point. A series
// is a metric, a resource's set and a point's set.
type SetID struct{ High, Low uint64 }

// Compare orders ids as ClickHouse orders UInt128.
func (a SetID) Compare(b SetID) int {
	return cmp.Or(cmp.Compare(a.High, b.High), cmp.Compare(a.Low, b.Low))
}

// Attribute is a key with its value as text.
type Attribute struct{ Key, Value []byte }

// Set is a canonical set of attributes: sorted by key, each key once, no empty
// value. Keys and values alternate, each behind its length.
type Set []byte

// AppendSet appends the canonical form of attributes to dst. Of a repeated key
// the last value counts. It reorders attributes.
func AppendSet(dst Set, attributes []Attribute) Set {
	slices.SortStableFunc(attributes, func(a, b Attribute) int { return bytes.Compare(a.Key, b.Key) })
	for i, a := range attributes {
		overridden := i+1 < len(attributes) && bytes.Equal(a.Key, attributes[i+1].Key)
		if !overridden && len(a.Value) > 0 {
			dst = dst.With(a)
		}
	}
	return dst
}

// With appends an attribute that has a value, and whose key sorts after all in the set.
func (s Set) With(a Attribute) Set { return appendText(appendText(s, a.Key), a.Value) }

// serviceBits is the part of an id that depends only on the service's name.
const serviceBits uint64 = 0xffff << 48

// ID is a pure function of the set, so every ingester computes the same one.
// The resources of a service get neighbouring ids, and so lie together on disk.
func (s Set) ID() SetID {
	sum := xxh3.Hash128(s)
	for key, value := range s.All() {
		if string(key) == "service.name" {
			sum.Hi = sum.Hi&^serviceBits | xxh3.Hash(value)&serviceBits
		}
	}
	return SetID{High: sum.Hi, Low: sum.Lo}
}

// All yields the keys and values in order. They point into the set.
func (s Set) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for rest := []byte(s); len(rest) > 0; {
			var key, value []byte
			key, rest = cutText(rest)
			value, rest = cutText(rest)
			if !yield(key, value) {
				return
			}
		}
	}
}

func appendText[T ~string | ~[]byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func cutText(b []byte) (text, rest []byte) {
	length, n := binary.Uvarint(b)
	end := n + int(length)
	return b[n:end], b[end:]
}
