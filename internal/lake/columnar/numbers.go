package columnar

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

var encodings = map[format.Encoding]encoding.Encoding{
	format.Plain: new(plain.Encoding), format.DeltaBinaryPacked: new(delta.BinaryPackedEncoding), format.ByteStreamSplit: new(bytestreamsplit.Encoding),
}

func levelEncoding(greatest uint8) *rle.Encoding { return &rle.Encoding{BitWidth: bits.Len8(greatest)} }

// NumberWriter writes a column of numbers, or of lists of them, in pages of PageRows. Rows that get no value are null.
type NumberWriter struct {
	chunk
	values                   []int64
	definitions, repetitions []uint8
	// rows counts those of the page that have levels.
	rows int
	// blank counts the null rows that begin the chunk, and are not yet written.
	blank       int
	encoding    encoding.Encoding
	least, most int64
}

// Add gives the next row of a Required column its value.
func (w *NumberWriter) Add(value int64) { w.values = append(w.values, value) }

// Set gives a value to a row of the page, after those that have one, in an Optional column.
func (w *NumberWriter) Set(row int, value int64) {
	if w.rows < row {
		w.skipTo(row)
	}
	w.values, w.definitions, w.rows = append(w.values, value), append(w.definitions, 1), row+1
}

// SetList does the same in a List column.
func (w *NumberWriter) SetList(row int, values []int64) {
	if len(values) == 0 {
		return
	}
	w.skipTo(row)
	w.values, w.rows = append(w.values, values...), row+1
	for i := range values {
		w.definitions, w.repetitions = append(w.definitions, 2), append(w.repetitions, uint8(min(i, 1)))
	}
}

// SetFloats is SetList for a column of doubles.
func (w *NumberWriter) SetFloats(row int, values []float64) {
	w.SetList(row, unsafecast.Slice[int64](values))
}

func (w *NumberWriter) skipTo(row int) {
	w.definitions = append(w.definitions, make([]uint8, row-w.rows)...)
	if w.Shape == List {
		w.repetitions = append(w.repetitions, make([]uint8, row-w.rows)...)
	}
	w.rows = row
}

func (w *NumberWriter) endPage(rows int) {
	if len(w.values) == 0 && w.encoding == nil {
		w.blank += rows
		return
	}
	for ; w.blank > 0; w.blank -= PageRows {
		w.addBlankPage(PageRows)
	}
	if w.encoding == nil {
		w.encoding, w.least, w.most = w.choose(), w.values[0], w.values[0]
	}
	page, levels := w.page[:0], rows
	if w.Shape != Required {
		w.skipTo(rows)
		if w.Shape == List {
			page = w.appendLevels(page, w.repetitions, 1)
		}
		page, levels = w.appendLevels(page, w.definitions, w.present()), len(w.definitions)
	}
	if len(w.values) > 0 {
		w.page = append(page, w.encode(w.encoding, w.values)...)
		w.addDataPage(w.page, w.encoding.Encoding(), levels, levels-len(w.values))
	} else {
		w.addBlankPage(rows)
	}
	if w.Kind != Double {
		for _, value := range w.values {
			w.least, w.most = min(w.least, value), max(w.most, value)
		}
	}
	w.values, w.definitions, w.repetitions, w.rows = w.values[:0], w.definitions[:0], w.repetitions[:0], 0
}

func (w *NumberWriter) addBlankPage(rows int) {
	zeros := append(binary.AppendUvarint(nil, uint64(rows)<<1), 0)
	page := append(binary.LittleEndian.AppendUint32(nil, uint32(len(zeros))), zeros...)
	if w.Shape == List {
		page = append(page, page...)
	}
	w.addDataPage(page, format.Plain, rows, rows)
}

func (w *NumberWriter) appendLevels(page []byte, levels []uint8, greatest uint8) []byte {
	var err error
	w.encoded, err = levelEncoding(greatest).EncodeLevels(w.encoded, levels)
	w.check(err)
	return append(binary.LittleEndian.AppendUint32(page, uint32(len(w.encoded))), w.encoded...)
}

// choose tries both of the kind's encodings on the chunk's first values. Plain wins where series repeat one another, and for decimals.
func (w *NumberWriter) choose() encoding.Encoding {
	sample := w.values[:min(len(w.values), PageRows/2)]
	simple, other := encodings[format.Plain], encodings[format.DeltaBinaryPacked]
	if w.Kind == Double {
		other = encodings[format.ByteStreamSplit]
	}
	// A constant's differences leave next to nothing to compress.
	isConstant := w.Kind != Double && slices.Min(sample) == slices.Max(sample)
	if !isConstant && len(w.compress(w.encode(simple, sample))) < len(w.compress(w.encode(other, sample))) {
		return simple
	}
	return other
}

func (w *NumberWriter) encode(as encoding.Encoding, values []int64) []byte {
	var err error
	switch w.Kind {
	case Double:
		w.encoded, err = as.EncodeDouble(w.encoded[:0], unsafecast.Slice[float64](values))
	case Int:
		w.narrow = w.narrow[:0]
		for _, value := range values {
			w.narrow = append(w.narrow, int32(value))
		}
		w.encoded, err = as.EncodeInt32(w.encoded[:0], w.narrow)
	default:
		w.encoded, err = as.EncodeInt64(w.encoded[:0], values)
	}
	w.check(err)
	return w.encoded
}

// end gives doubles no bounds, which NaN would make wrong.
func (w *NumberWriter) end() *chunk {
	if w.encoding == nil {
		w.addBlankPage(w.blank)
	} else if w.Kind != Double {
		w.meta.Statistics.MinValue = binary.LittleEndian.AppendUint64(nil, uint64(w.least))[:widths[w.Kind]]
		w.meta.Statistics.MaxValue = binary.LittleEndian.AppendUint64(nil, uint64(w.most))[:widths[w.Kind]]
	}
	w.encoding, w.blank = nil, 0
	return &w.chunk
}

// NumberReader reads what a NumberWriter wrote, a page at a time.
type NumberReader struct {
	field Field
	pages []page
	// values are the page's. Unless each row has one, starts has where each row's begin, and then their end.
	values []int64
	starts []int32

	decompressed             []byte
	definitions, repetitions []uint8
	narrow                   []int32
}

// Open takes a chunk, which must stay as it is. For one that is all null it takes nil.
func (r *NumberReader) Open(field Field, chunk []byte) (err error) {
	r.field, r.values, r.starts = field, r.values[:0], r.starts[:0]
	r.pages, err = splitPages(r.pages[:0], chunk)
	return err
}

// Turn decodes a page, which has some rows.
func (r *NumberReader) Turn(number, rows int) (err error) {
	if len(r.pages) == 0 && r.field.Shape != Required {
		return nil
	}
	if number >= len(r.pages) {
		return ErrDamaged
	}
	p := r.pages[number]
	if r.decompressed, err = p.decompress(r.decompressed); err != nil {
		return err
	}
	rest, present := r.decompressed, rows
	if r.starts = r.starts[:0]; r.field.Shape != Required {
		if rest, present, err = r.decodeLevels(rest, p.levels, rows); err != nil {
			return err
		}
	}
	if r.values = r.values[:0]; present > 0 {
		err = r.decodeValues(encodings[p.encoding], rest)
	}
	if err != nil || len(r.values) != present {
		return ErrDamaged
	}
	return nil
}

func (r *NumberReader) decodeLevels(page []byte, levels, rows int) (rest []byte, present int, err error) {
	isList := r.field.Shape == List
	if isList {
		if r.repetitions, page, err = cutLevels(r.repetitions, page, 1, levels); err != nil {
			return nil, 0, err
		}
	}
	if r.definitions, page, err = cutLevels(r.definitions, page, r.field.present(), levels); err != nil {
		return nil, 0, err
	}
	if !isList && levels == rows && !slices.Contains(r.definitions, 0) {
		return page, rows, nil
	}
	for i, level := range r.definitions {
		if !isList || r.repetitions[i] == 0 {
			r.starts = append(r.starts, int32(present))
		}
		present += int(min(level, 1))
	}
	if len(r.starts) != rows {
		return nil, 0, ErrDamaged
	}
	r.starts = append(r.starts, int32(present))
	return page, present, nil
}

func cutLevels(dst []uint8, page []byte, greatest uint8, count int) (levels []uint8, rest []byte, err error) {
	if len(page) < 4 || int(binary.LittleEndian.Uint32(page)) > len(page)-4 {
		return nil, nil, ErrDamaged
	}
	end := 4 + int(binary.LittleEndian.Uint32(page))
	if levels, err = levelEncoding(greatest).DecodeLevels(dst, page[4:end]); err != nil || len(levels) < count {
		return nil, nil, cmp.Or(err, ErrDamaged)
	}
	return levels[:count], page[end:], nil
}

func (r *NumberReader) decodeValues(as encoding.Encoding, encoded []byte) (err error) {
	switch {
	case as == nil:
		return ErrDamaged
	case r.field.Kind == Double:
		var floats []float64
		floats, err = as.DecodeDouble(unsafecast.Slice[float64](r.values), encoded)
		r.values = unsafecast.Slice[int64](floats)
	case r.field.Kind == Int:
		r.narrow, err = as.DecodeInt32(r.narrow[:0], encoded)
		for _, value := range r.narrow {
			r.values = append(r.values, int64(value))
		}
	default:
		r.values, err = as.DecodeInt64(r.values, encoded)
	}
	return err
}

// At returns the value of a row of the page, or 0 and false for a null.
func (r *NumberReader) At(row int) (int64, bool) {
	switch {
	case len(r.values) == 0:
		return 0, false
	case len(r.starts) == 0:
		return r.values[row], true
	case r.starts[row] == r.starts[row+1]:
		return 0, false
	}
	return r.values[r.starts[row]], true
}

// List returns that of a row of the page. It is valid until the next Turn.
func (r *NumberReader) List(row int) []int64 {
	if len(r.values) == 0 {
		return nil
	}
	return r.values[r.starts[row]:r.starts[row+1]]
}

// Floats is List for a column of doubles.
func (r *NumberReader) Floats(row int) []float64 { return unsafecast.Slice[float64](r.List(row)) }
