package workload

import (
	"slices"

	"github.com/VictoriaMetrics/easyproto"
)

// Attribute is a key with a string value.
type Attribute struct {
	Key, Value string
	encoded    []byte // as an OTLP KeyValue
}

func attribute(key, value string) Attribute {
	var m easyproto.Marshaler
	pair := m.MessageMarshaler()
	pair.AppendString(1, key)
	pair.AppendMessage(2).AppendString(1, value)
	return Attribute{Key: key, Value: value, encoded: m.Marshal(nil)}
}

func attributes(key string, values ...string) []Attribute {
	list := make([]Attribute, len(values))
	for i, value := range values {
		list[i] = attribute(key, value)
	}
	return list
}

// valueOf panics unless the key is in the list.
func valueOf(list []Attribute, key string) string {
	return list[slices.IndexFunc(list, func(a Attribute) bool { return a.Key == key })].Value
}

// product returns every set that takes one attribute from each dimension.
func product(dimensions ...[]Attribute) [][]Attribute {
	sets := [][]Attribute{nil}
	for _, dimension := range dimensions {
		var longer [][]Attribute
		for _, set := range sets {
			for _, a := range dimension {
				longer = append(longer, append(slices.Clone(set), a))
			}
		}
		sets = longer
	}
	return sets
}
