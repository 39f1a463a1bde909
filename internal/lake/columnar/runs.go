package columnar

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// maxBound is the longest text that goes into a column's statistics.
const maxBound = 128

// RunWriter writes a column as a dictionary and one page of runs, at a cost for each run and none for each row.
type RunWriter struct {
	chunk
	indexes map[string]int32
	values  []string
	runs    []run
	bytes   int
}

type run struct{ index, rows int32 }

// Add gives the next rows a value. A number is given in little-endian bytes.
func (w *RunWriter) Add(value []byte, rows int) {
	if last := len(w.runs) - 1; last >= 0 && w.values[w.runs[last].index] == string(value) {
		w.runs[last].rows += int32(rows)
		return
	}
	index, found := w.indexes[string(value)]
	if !found {
		index = int32(len(w.values))
		w.values, w.bytes = append(w.values, string(value)), w.bytes+len(value)
		w.indexes[w.values[index]] = index
	}
	w.runs = append(w.runs, run{index, int32(rows)})
}

// Bytes is the size of the row group's dictionary.
func (w *RunWriter) Bytes() int { return w.bytes }

func (w *RunWriter) end(rows int) *chunk {
	page := w.page[:0]
	for _, value := range w.values {
		if w.Kind == Text {
			page = binary.LittleEndian.AppendUint32(page, uint32(len(value)))
		}
		page = append(page, value...)
	}
	w.addPage(&format.PageHeader{
		Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(len(w.values)), Encoding: format.Plain}),
	}, page)
	w.uses(format.Plain)
	w.meta.DataPageOffset = int64(len(w.pages))

	width := max(bits.Len(uint(len(w.values)-1)), 1)
	page = append(page[:0], byte(width))
	for _, r := range w.runs {
		page = binary.AppendUvarint(page, uint64(r.rows)<<1)
		page = binary.LittleEndian.AppendUint32(page, uint32(r.index))[:len(page)+(width+7)/8]
	}
	w.addDataPage(page, format.RLEDictionary, rows, 0)

	if least, most := slices.MinFunc(w.values, w.compare), slices.MaxFunc(w.values, w.compare); max(len(least), len(most)) <= maxBound {
		w.meta.Statistics.MinValue, w.meta.Statistics.MaxValue = []byte(least), []byte(most)
	}
	clear(w.indexes)
	w.page, w.values, w.runs, w.bytes = page, w.values[:0], w.runs[:0], 0
	return &w.chunk
}

func (w *RunWriter) compare(a, b string) int {
	switch w.Kind {
	case Int:
		return cmp.Compare(int32(binary.LittleEndian.Uint32([]byte(a))), int32(binary.LittleEndian.Uint32([]byte(b))))
	case Long:
		return cmp.Compare(int64(binary.LittleEndian.Uint64([]byte(a))), int64(binary.LittleEndian.Uint64([]byte(b))))
	}
	return cmp.Compare(a, b)
}

// RunReader reads what a RunWriter wrote.
type RunReader struct {
	dictionary, page []byte
	values           [][]byte
	// Each run has the index of its value, and the row before which it ends.
	indexes, ends []int32
	at            int
}

// Open decodes a chunk, of which it keeps nothing. The values of the last one become invalid.
func (r *RunReader) Open(field Field, chunk []byte, rows int) error {
	pages, err := splitPages(nil, chunk)
	if err != nil || len(pages) != 2 {
		return cmp.Or(err, ErrDamaged)
	}
	if r.dictionary, err = pages[0].decompress(r.dictionary); err != nil {
		return err
	}
	if r.page, err = pages[1].decompress(r.page); err != nil {
		return err
	}
	r.values, r.indexes, r.ends, r.at = r.values[:0], r.indexes[:0], r.ends[:0], 0
	for rest := r.dictionary; len(rest) > 0; {
		length := widths[field.Kind]
		if field.Kind == Text && len(rest) >= 4 {
			length, rest = int(binary.LittleEndian.Uint32(rest)), rest[4:]
		} else if field.Kind == Text {
			return ErrDamaged
		}
		if length > len(rest) {
			return ErrDamaged
		}
		r.values, rest = append(r.values, rest[:length:length]), rest[length:]
	}
	return r.decodeRuns(rows)
}

func (r *RunReader) decodeRuns(rows int) error {
	if len(r.page) == 0 {
		return ErrDamaged
	}
	width, end := (int(r.page[0])+7)/8, uint64(0)
	for rest := r.page[1:]; len(rest) > 0; {
		header, size := binary.Uvarint(rest)
		if size <= 0 || header&1 != 0 || size+width > len(rest) {
			return ErrDamaged
		}
		var word [4]byte
		copy(word[:], rest[size:size+width])
		index := binary.LittleEndian.Uint32(word[:])
		if end += header >> 1; int(index) >= len(r.values) || end > uint64(rows) {
			return ErrDamaged
		}
		r.indexes, r.ends, rest = append(r.indexes, int32(index)), append(r.ends, int32(end)), rest[size+width:]
	}
	if end != uint64(rows) {
		return ErrDamaged
	}
	return nil
}

// At returns a row's value, and the row before which its run ends. It is quickest for rows in order.
func (r *RunReader) At(row int) (value []byte, end int) {
	if int(r.ends[r.at]) == row {
		r.at++
	} else if int(r.ends[r.at]) < row || r.at > 0 && int(r.ends[r.at-1]) > row {
		r.at, _ = slices.BinarySearch(r.ends, int32(row+1))
	}
	return r.values[r.indexes[r.at]], int(r.ends[r.at])
}
