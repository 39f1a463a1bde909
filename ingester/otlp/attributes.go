package otlp

import (
	"cmp"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/wire"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// setReader turns attributes on the wire into canonical sets, reusing its memory.
type setReader struct {
	attributes []schema.Attribute
	texts      []byte
}

var scopeKey = []byte(schema.ScopeKey)

// appendSet appends to dst the set of the attributes in raw, which begins with
// one: later fields count if they have its tag. A scope name joins the set.
func (r *setReader) appendSet(dst schema.Set, raw, scope []byte) (schema.Set, error) {
	r.attributes, r.texts = r.attributes[:0], r.texts[:0]
	var attributeTag wire.Tag
	f := wire.Fields{Message: raw}
	for f.Next() {
		if attributeTag = cmp.Or(attributeTag, f.Tag); f.Tag != attributeTag {
			continue
		}
		if len(r.attributes) == accept.MaxAttributes {
			return dst, accept.Reject("it has more than %d attributes", accept.MaxAttributes)
		}
		if err := r.read(f.Bytes); err != nil {
			return dst, err
		}
	}
	if len(scope) > 0 {
		r.attributes = append(r.attributes, schema.Attribute{Key: scopeKey, Value: scope})
	}
	return schema.AppendSet(dst, r.attributes), f.Err
}

// release drops the references into the request.
func (r *setReader) release() { clear(r.attributes[:cap(r.attributes)]) }

func (r *setReader) read(pair []byte) error {
	key, value, err := readPair(pair)
	if err != nil {
		return err
	}
	if err := accept.CheckText("an attribute key", key, accept.MaxNameBytes); err != nil {
		return err
	}
	var text []byte
	if text, r.texts, err = valueText(&value, r.texts); err == nil {
		err = accept.CheckText("its value", text, accept.MaxValueBytes)
	}
	if err != nil && accept.IsRejection(err) {
		return accept.Reject("attribute %.100q: %v", key, err)
	}
	r.attributes = append(r.attributes, schema.Attribute{Key: key, Value: text})
	return err
}
