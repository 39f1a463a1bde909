package remotewrite

import (
	"cmp"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/wire"
)

// Fields of remote write 2.0. A series and an exemplar have their references under one number.
const (
	v2Symbol = 4*wire.Field | wire.AsBytes
	v2Series = 5*wire.Field | wire.AsBytes

	v2References = 1*wire.Field | wire.AsBytes
	v2Reference  = 1*wire.Field | wire.AsVarint
	v2Histogram  = 3*wire.Field | wire.AsBytes
	v2Exemplar   = 4*wire.Field | wire.AsBytes
	v2Metadata   = 5*wire.Field | wire.AsBytes

	v2MetadataType = 1*wire.Field | wire.AsVarint
	v2MetadataHelp = 3*wire.Field | wire.AsVarint
	v2MetadataUnit = 4*wire.Field | wire.AsVarint
)

var (
	errFirstSymbol  = errors.New("its first symbol is not the empty string")
	errNoSuchSymbol = accept.Reject("it refers to a symbol past the end of the request's table")
	errOddLabels    = accept.Reject("its label references do not come in pairs")
)

func (d *Decoder) readV2() error {
	d.symbols = d.symbols[:0]
	f := wire.Fields{Message: d.request}
	for f.Next() {
		switch f.Tag {
		case v2Symbol:
			if len(d.symbols) == 0 && len(f.Bytes) > 0 {
				return errFirstSymbol
			}
			d.symbols = append(d.symbols, [2]uint32{uint32(f.End - len(f.Bytes)), uint32(f.End)})
		case v1Series, v1Metadata:
			return errOtherVersion(V1)
		default:
			f.RefuseMistyped(v2Symbol, v2Series)
		}
	}
	if f.Err != nil {
		return f.Err
	}
	for f = (wire.Fields{Message: d.request}); f.Next(); {
		if f.Tag == v2Series {
			if err := d.readV2Series(f.Bytes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Decoder) symbol(reference uint64) (text []byte, found bool) {
	if reference >= uint64(len(d.symbols)) {
		return nil, false
	}
	at := d.symbols[reference]
	return d.request[at[0]:at[1]], true
}

func (d *Decoder) readV2Series(message []byte) error {
	d.series.reset()
	before := d.written.Points()
	metadata, err := d.readReferences(&d.series.labelList, message)
	if err == nil {
		err = d.readSamples(message, v2Histogram, v2Exemplar)
	}
	// Only a sample tells which family a series is of.
	if err != nil || len(metadata) == 0 || d.written.Points() == before {
		return err
	}
	var kind, helpReference, unitReference uint64
	f := wire.Fields{Message: metadata}
	for f.Next() {
		switch f.Tag {
		case v2MetadataType:
			kind = f.Number
		case v2MetadataHelp:
			helpReference = f.Number
		case v2MetadataUnit:
			unitReference = f.Number
		}
	}
	help, hasHelp := d.symbol(helpReference)
	unit, hasUnit := d.symbol(unitReference)
	if f.Err != nil || !hasHelp || !hasUnit {
		return d.noteMetadata(d.series.name, cmp.Or(f.Err, errNoSuchSymbol))
	}
	return d.noteMetadata(d.series.name, d.describeSeries(metricType(kind), unit, help))
}

// readReferences adds a message's labels to a list. It also finds a series' metadata.
func (d *Decoder) readReferences(to *labelList, message []byte) (metadata []byte, err error) {
	var name []byte
	isValue := false
	add := func(reference uint64) {
		text, found := d.symbol(reference)
		if !found {
			to.reject(errNoSuchSymbol)
		}
		if isValue {
			to.add(name, text)
		}
		name, isValue = text, !isValue
	}
	f := wire.Fields{Message: message}
	for f.Next() {
		switch f.Tag {
		case v2References:
			for rest := f.Bytes; len(rest) > 0; {
				reference, length := protowire.ConsumeVarint(rest)
				if length < 0 {
					return nil, wire.ErrTruncated
				}
				add(reference)
				rest = rest[length:]
			}
		case v2Reference:
			add(f.Number)
		case v2Metadata:
			metadata = f.Bytes
		}
	}
	if isValue {
		to.reject(errOddLabels)
	}
	return metadata, f.Err
}
