package remotewrite

import "gitlab.com/gaugehouse/gaugehouse/ingester/wire"

// Fields of remote write 1.0. A series and an exemplar have their labels under one tag.
const (
	v1Series   = 1*wire.Field | wire.AsBytes
	v1Metadata = 3*wire.Field | wire.AsBytes

	v1Label     = 1*wire.Field | wire.AsBytes
	v1Exemplar  = 3*wire.Field | wire.AsBytes
	v1Histogram = 4*wire.Field | wire.AsBytes

	v1LabelName  = 1*wire.Field | wire.AsBytes
	v1LabelValue = 2*wire.Field | wire.AsBytes

	v1MetadataType   = 1*wire.Field | wire.AsVarint
	v1MetadataFamily = 2*wire.Field | wire.AsBytes
	v1MetadataHelp   = 4*wire.Field | wire.AsBytes
	v1MetadataUnit   = 5*wire.Field | wire.AsBytes
)

func (d *Decoder) readV1() (err error) {
	f := wire.Fields{Message: d.request}
	for err == nil && f.Next() {
		switch f.Tag {
		case v1Series:
			var rest []byte
			d.series.reset()
			if rest, err = readPairs(&d.series.labelList, f.Bytes); err == nil {
				err = d.readSamples(rest, v1Histogram, v1Exemplar)
			}
		case v1Metadata:
			err = d.readV1Metadata(f.Bytes)
		case v2Symbol, v2Series:
			err = errOtherVersion(V2)
		default:
			f.RefuseMistyped(v1Series, v1Metadata)
		}
	}
	if err != nil {
		return err
	}
	return f.Err
}

// readPairs adds a message's labels to a list, and returns a part of it that has all its other fields.
func readPairs(to *labelList, message []byte) (rest []byte, err error) {
	message = readShortPairs(to, message)
	f := wire.Fields{Message: message}
	for f.Next() {
		if f.Tag != v1Label {
			f.RefuseMistyped(v1Label)
			continue
		}
		var name, value []byte
		pair := wire.Fields{Message: f.Bytes}
		for pair.Next() {
			switch pair.Tag {
			case v1LabelName:
				name = pair.Bytes
			case v1LabelValue:
				value = pair.Bytes
			default:
				pair.RefuseMistyped(v1LabelName, v1LabelValue)
			}
		}
		if pair.Err != nil {
			return nil, pair.Err
		}
		to.add(name, value)
	}
	return message, f.Err
}

// readShortPairs reads the leading labels that are under 128 bytes and hold a
// name and then a value. Nearly all do, and they are most of a request.
func readShortPairs(to *labelList, b []byte) (rest []byte) {
	for len(b) >= 6 && b[0] == byte(v1Label) && b[1] < 0x80 && b[2] == byte(v1LabelName) {
		end, nameEnd := 2+int(b[1]), 4+int(b[3])
		if end > len(b) || nameEnd+2 > end || b[nameEnd] != byte(v1LabelValue) || nameEnd+2+int(b[nameEnd+1]) != end {
			break
		}
		to.add(b[4:nameEnd], b[nameEnd+2:end])
		b = b[end:]
	}
	return b
}

func (d *Decoder) readV1Metadata(message []byte) error {
	var (
		kind               uint64
		family, help, unit []byte
	)
	f := wire.Fields{Message: message}
	for f.Next() {
		switch f.Tag {
		case v1MetadataType:
			kind = f.Number
		case v1MetadataFamily:
			family = f.Bytes
		case v1MetadataHelp:
			help = f.Bytes
		case v1MetadataUnit:
			unit = f.Bytes
		}
	}
	if f.Err != nil {
		return f.Err
	}
	return d.noteMetadata(family, d.addFamily(family, metricType(kind), unit, help))
}
