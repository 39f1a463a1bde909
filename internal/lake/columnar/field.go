// Package columnar writes Parquet files whose rows come in long runs, and reads them back.
//
// It puts parquet-go's encodings and file structures together itself. That library's writer takes
// every value of every row, and would hash a resource's text once for each point.
package columnar

import (
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// PageRows is how many rows a page of numbers holds, and so how many a read decodes to get one.
const PageRows = 8192

const magic = "PAR1"

// Kind is the type of a column, or of its lists' elements.
type Kind uint8

// The kinds. A Double is given as its bits, and a Timestamp in microseconds.
const (
	Text Kind = iota
	Fixed16
	Int
	Long
	Timestamp
	Double
)

// Shape says how a column's rows hold values.
type Shape uint8

// The shapes. Only Repeating takes Text and Fixed16. An empty list is null.
const (
	// Repeating has one value for many rows in turn.
	Repeating Shape = iota
	Required
	Optional
	List
)

// Field describes a column.
type Field struct {
	Name  string
	Kind  Kind
	Shape Shape
	// ID is Iceberg's for the column, and ElementID that for a list's elements.
	ID, ElementID int
}

var physicalTypes = [...]format.Type{
	Text: format.ByteArray, Fixed16: format.FixedLenByteArray, Int: format.Int32, Long: format.Int64, Timestamp: format.Int64, Double: format.Double,
}

// widths are the bytes of a value. A text has its own length.
var widths = [...]int{Fixed16: 16, Int: 4, Long: 8, Timestamp: 8, Double: 8}

// present is the definition level of a value that is not null.
func (f Field) present() uint8 { return [...]uint8{Optional: 1, List: 2}[f.Shape] }

func (f Field) path() []string {
	if f.Shape == List {
		return []string{f.Name, "list", "element"}
	}
	return []string{f.Name}
}

func (f Field) elements() []format.SchemaElement {
	leaf := format.SchemaElement{Name: f.Name, FieldID: int32(f.ID), Type: thrift.New(physicalTypes[f.Kind]), RepetitionType: thrift.New(format.Required)}
	switch f.Kind {
	case Text:
		leaf.ConvertedType, leaf.LogicalType.Value = thrift.New(deprecated.UTF8), &format.StringType{}
	case Fixed16:
		leaf.TypeLength = thrift.New(int32(widths[Fixed16]))
	case Timestamp:
		leaf.ConvertedType = thrift.New(deprecated.TimestampMicros)
		leaf.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}}
	}
	if f.Shape == Optional {
		leaf.RepetitionType = thrift.New(format.Optional)
	}
	if f.Shape != List {
		return []format.SchemaElement{leaf}
	}
	leaf.Name, leaf.FieldID = "element", int32(f.ElementID)
	one := thrift.New(int32(1))
	return []format.SchemaElement{{
		Name: f.Name, FieldID: int32(f.ID), RepetitionType: thrift.New(format.Optional), NumChildren: one,
		ConvertedType: thrift.New(deprecated.List), LogicalType: format.LogicalType{Value: &format.ListType{}},
	}, {Name: "list", RepetitionType: thrift.New(format.Repeated), NumChildren: one}, leaf}
}

// maxPageBytes is beyond any page that a writer makes.
const maxPageBytes = 1 << 30

// Each page is a frame with a checksum, so that a damaged file gives an error and not other numbers.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true)) // The options are valid.
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxPageBytes)) // Likewise.
		return decoder
	})
)
