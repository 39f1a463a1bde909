package columnar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"
)

// ErrDamaged marks bytes that a Writer did not write.
var ErrDamaged = errors.New("the file is damaged, or another program wrote it")

const noteKey, checksumKey = "gaugehouse.note", "gaugehouse.checksum"

// Index is what a read needs of a file's footer.
type Index struct {
	Groups []Group
	Note   string
}

// Group is a row group.
type Group struct {
	Rows int
	// Offsets has where each column's chunk begins in the file, and then where the last ends.
	Offsets []int64
	// Blank has a bit for each column that is all null.
	Blank uint64
}

// ReadIndex reads the footer of a file of some size and fields, through a function that fills a buffer from an offset.
func ReadIndex(fields []Field, size int64, readAt func(into []byte, offset int64) error) (*Index, error) {
	const guess, trailer = 64 << 10, 8
	if size < int64(len(magic)+trailer) {
		return nil, ErrDamaged
	}
	tail := make([]byte, min(size, guess))
	if err := readAt(tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	length := int(binary.LittleEndian.Uint32(tail[len(tail)-trailer:])) + trailer
	if !bytes.HasSuffix(tail, []byte(magic)) || int64(length) > size {
		return nil, ErrDamaged
	}
	if length > len(tail) {
		tail = make([]byte, length)
		if err := readAt(tail, size-int64(length)); err != nil {
			return nil, err
		}
	}
	var footer format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), tail[len(tail)-length:len(tail)-trailer], &footer); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if len(footer.KeyValueMetadata) != 2 || footer.KeyValueMetadata[0].Key != noteKey {
		return nil, ErrDamaged
	}
	index := indexOf(footer.RowGroups, strings.Clone(footer.KeyValueMetadata[0].Value))
	if index.checksum() != footer.KeyValueMetadata[1].Value || slices.ContainsFunc(index.Groups, func(g Group) bool { return len(g.Offsets) != len(fields)+1 }) {
		return nil, ErrDamaged
	}
	return index, nil
}

func indexOf(groups []format.RowGroup, note string) *Index {
	index, offset := &Index{Note: note}, int64(len(magic))
	for _, stored := range groups {
		group := Group{Rows: int(stored.NumRows), Offsets: append(make([]int64, 0, len(stored.Columns)+1), offset)}
		for i := range stored.Columns {
			meta := &stored.Columns[i].MetaData
			offset += meta.TotalCompressedSize
			if group.Offsets = append(group.Offsets, offset); meta.Statistics.NullCount == meta.NumValues {
				group.Blank |= 1 << i
			}
		}
		index.Groups = append(index.Groups, group)
	}
	return index
}

// checksum guards what reads trust, since Parquet has none for a footer.
func (index *Index) checksum() string {
	content := []byte(index.Note)
	for _, g := range index.Groups {
		for _, n := range append([]int64{int64(g.Rows), int64(g.Blank)}, g.Offsets...) {
			content = binary.LittleEndian.AppendUint64(content, uint64(n))
		}
	}
	return strconv.FormatUint(xxh3.Hash(content), 16)
}

type page struct {
	compressed []byte
	levels     int
	encoding   format.Encoding
}

func splitPages(pages []page, chunk []byte) ([]page, error) {
	source := bytes.NewReader(chunk)
	decoder := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(source))
	for source.Len() > 0 {
		var header format.PageHeader
		if err := decoder.Decode(&header); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		rest, size := chunk[len(chunk)-source.Len():], int(header.CompressedPageSize)
		if size < 0 || size > len(rest) || header.DataPageHeader.V.NumValues < 0 {
			return nil, ErrDamaged
		}
		pages = append(pages, page{rest[:size], int(header.DataPageHeader.V.NumValues), header.DataPageHeader.V.Encoding})
		source.Reset(rest[size:])
	}
	return pages, nil
}

func (p page) decompress(dst []byte) ([]byte, error) {
	dst, err := decompressor().DecodeAll(p.compressed, dst[:0])
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return dst, nil
}
