package columnar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Writer builds one file after another in memory. Its caller gives each column its values for
// some rows, no more than Room, and then calls Advance.
type Writer struct {
	fields  []Field
	runs    []*RunWriter
	numbers []*NumberWriter
	scratch scratch
	file    []byte
	groups  []format.RowGroup
	// rows counts those of the open row group.
	rows int
}

// scratch is what the columns of a writer share.
type scratch struct {
	page, encoded, compressed []byte
	narrow                    []int32
	header                    bytes.Buffer
	headers                   *thrift.Encoder
	err                       error
}

func (s *scratch) check(err error) {
	if err != nil {
		s.err = err
	}
}

// NewWriter begins a file.
func NewWriter(fields []Field) *Writer {
	w := &Writer{fields: fields, runs: make([]*RunWriter, len(fields)), numbers: make([]*NumberWriter, len(fields)), file: []byte(magic)}
	w.scratch.headers = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&w.scratch.header))
	for i, field := range fields {
		if field.Shape == Repeating {
			w.runs[i] = &RunWriter{chunk: chunk{Field: field, scratch: &w.scratch}, indexes: map[string]int32{}}
		} else {
			w.numbers[i] = &NumberWriter{chunk: chunk{Field: field, scratch: &w.scratch}}
		}
	}
	return w
}

// Runs returns a Repeating column.
func (w *Writer) Runs(column int) *RunWriter { return w.runs[column] }

// Numbers returns a column of any other shape.
func (w *Writer) Numbers(column int) *NumberWriter { return w.numbers[column] }

// Row is the number within its page of the next row.
func (w *Writer) Row() int { return w.rows % PageRows }

// Room is how many rows the page has left.
func (w *Writer) Room() int { return PageRows - w.Row() }

// GroupRows counts those of the open row group.
func (w *Writer) GroupRows() int { return w.rows }

// Size is that of the row groups that have ended.
func (w *Writer) Size() int { return len(w.file) }

// Advance ends some rows.
func (w *Writer) Advance(rows int) {
	if w.rows += rows; w.Row() == 0 {
		w.endPage(PageRows)
	}
}

func (w *Writer) endPage(rows int) {
	for _, column := range w.numbers {
		if column != nil {
			column.endPage(rows)
		}
	}
}

// EndGroup ends a row group, which must have rows.
func (w *Writer) EndGroup() {
	if w.Row() > 0 {
		w.endPage(w.Row())
	}
	group := format.RowGroup{NumRows: int64(w.rows), FileOffset: int64(len(w.file)), Ordinal: int16(len(w.groups))}
	for i := range w.fields {
		var c *chunk
		if w.runs[i] != nil {
			c = w.runs[i].end(w.rows)
		} else {
			c = w.numbers[i].end()
		}
		meta := c.meta
		meta.Type, meta.PathInSchema, meta.Codec = physicalTypes[c.Kind], c.path(), format.Zstd
		meta.TotalCompressedSize = int64(len(c.pages))
		if meta.DataPageOffset > 0 {
			meta.DictionaryPageOffset = int64(len(w.file))
		}
		meta.DataPageOffset += int64(len(w.file))
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: meta})
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
		w.file = append(w.file, c.pages...)
		c.pages, c.meta = c.pages[:0], format.ColumnMetaData{}
	}
	w.groups, w.rows = append(w.groups, group), 0
}

// Finish returns the file of the row groups that have ended, with a note that its Index gives
// back, and begins the next. The bytes are valid until another group ends.
func (w *Writer) Finish(note string) ([]byte, error) {
	footer := format.FileMetaData{
		Version: 2, CreatedBy: "gaugehouse version 1.0.0 (build parquet-go)", RowGroups: w.groups,
		KeyValueMetadata: []format.KeyValue{{Key: noteKey, Value: note}, {Key: checksumKey, Value: indexOf(w.groups, note).checksum()}},
		Schema:           []format.SchemaElement{{Name: "table", NumChildren: thrift.New(int32(len(w.fields)))}},
	}
	for _, field := range w.fields {
		footer.Schema = append(footer.Schema, field.elements()...)
		footer.ColumnOrders = append(footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	for _, group := range w.groups {
		footer.NumRows += group.NumRows
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	file := append(binary.LittleEndian.AppendUint32(append(w.file, encoded...), uint32(len(encoded))), magic...)
	w.file, w.groups = file[:len(magic)], nil
	return file, errors.Join(w.scratch.err, err)
}

// chunk is a column's part of the open row group.
type chunk struct {
	Field
	*scratch
	pages []byte
	meta  format.ColumnMetaData
}

func (c *chunk) compress(page []byte) []byte {
	c.compressed = compressor().EncodeAll(page, c.compressed[:0])
	return c.compressed
}

func (c *chunk) addPage(header *format.PageHeader, page []byte) {
	compressed := c.compress(page)
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(page)), int32(len(compressed))
	c.header.Reset()
	c.check(c.headers.Encode(header))
	c.pages = append(append(c.pages, c.header.Bytes()...), compressed...)
	c.meta.TotalUncompressedSize += int64(c.header.Len() + len(page))
}

func (c *chunk) addDataPage(page []byte, encoding format.Encoding, levels, nulls int) {
	c.addPage(&format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(levels), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: int64(nulls)},
	})}, page)
	c.meta.NumValues += int64(levels)
	c.meta.Statistics.NullCount += int64(nulls)
	c.uses(format.RLE)
	c.uses(encoding)
}

func (c *chunk) uses(encoding format.Encoding) {
	if !slices.Contains(c.meta.Encoding, encoding) {
		c.meta.Encoding = append(c.meta.Encoding, encoding)
	}
}
