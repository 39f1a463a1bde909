package lake

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake/columnar"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// extent is what a row group covers. A footer's note has them, as Parquet's statistics bound each column alone.
type extent struct {
	First, Last schema.SeriesID
	From, To    schema.UnixMilli
}

func encodeExtents(extents []extent) string {
	encoded, _ := binary.Append(nil, binary.BigEndian, extents) // They have a fixed size.
	return base64.StdEncoding.EncodeToString(encoded)
}

// group is a row group of some file.
type group struct {
	key string
	extent
	columnar.Group
}

// cachedGroups bounds the footers in memory, at about 50 MB.
const cachedGroups = 128 << 10

type indexCache struct {
	sync.Mutex
	files  *simplelru.LRU[string, []group]
	groups int
}

func newIndexCache() *indexCache {
	c := &indexCache{}
	c.files, _ = simplelru.NewLRU(math.MaxInt, func(_ string, groups []group) { c.groups -= len(groups) }) // The size is positive.
	return c
}

// groupsOf returns a file's in order. They must not be changed.
func (l *Lake) groupsOf(ctx context.Context, f File) ([]group, error) {
	c := l.indexes
	c.Lock()
	groups, found := c.files.Get(f.Key)
	if c.Unlock(); found {
		return groups, nil
	}
	groups, err := l.readGroups(ctx, f)
	if err != nil {
		return nil, inFile(f.Key, err)
	}
	c.Lock()
	defer c.Unlock()
	if !c.files.Contains(f.Key) {
		c.files.Add(f.Key, groups)
		for c.groups += len(groups); c.groups > cachedGroups; {
			c.files.RemoveOldest()
		}
	}
	return groups, nil
}

func (l *Lake) readGroups(ctx context.Context, f File) ([]group, error) {
	index, err := columnar.ReadIndex(fields, f.Bytes, func(into []byte, offset int64) error { return l.readAt(ctx, f.Key, into, offset) })
	if err != nil {
		return nil, err
	}
	extents := make([]extent, len(index.Groups))
	encoded, err := base64.StdEncoding.DecodeString(index.Note)
	if err == nil {
		_, err = binary.Decode(encoded, binary.BigEndian, extents)
	}
	groups, rows := make([]group, len(extents)), 0
	for i := range groups {
		groups[i], rows = group{f.Key, extents[i], index.Groups[i]}, rows+index.Groups[i].Rows
	}
	if err != nil || rows == 0 || int64(rows) != f.Rows {
		return nil, columnar.ErrDamaged
	}
	return groups, nil
}

func inFile(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("read the lake's %s: %w", key, err)
}
