package promstore

import (
	"context"
	"sync"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	setCacheBytes = 128 << 20
	// labelOverhead is about what Go spends on a label beside its text.
	labelOverhead = 80
)

// SetCache remembers the labels of sets of attributes. An id always means the
// same set, so nothing in it goes stale. The zero value is ready for use.
type SetCache struct {
	mutex sync.RWMutex
	sets  map[setKey]*set
	bytes int
}

type setKey struct {
	project    schema.Project
	id         schema.SetID
	isResource bool
}

func (c *SetCache) get(key setKey) *set {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return c.sets[key]
}

func (c *SetCache) put(key setKey, s *set) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.sets == nil || c.bytes > setCacheBytes {
		c.sets, c.bytes = map[setKey]*set{}, 0
	}
	c.sets[key], c.bytes = s, c.bytes+2*labelOverhead
	for _, l := range s.labels {
		c.bytes += len(l.Name) + len(l.Value) + labelOverhead
	}
}

// sets is what a selection needs. One stays nil if its series is newer than its resource's row.
type sets map[schema.SetID]*set

// fill finds the sets, and asks ClickHouse for those that are not in the cache.
func (r *Range) fill(ctx context.Context, wanted sets, isResource bool, ask func([]schema.SetID) storage.Statement) error {
	var missing []schema.SetID
	for id := range wanted {
		if wanted[id] = r.store.Sets.get(setKey{r.Project, id, isResource}); wanted[id] == nil {
			missing = append(missing, id)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	newSet := newPointSet
	if isResource {
		newSet = newResourceSet
	}
	var column proto.ColUInt128
	keys, values := new(proto.ColStr).Array(), new(proto.ColStr).Array()
	return r.each(ctx, ask(missing), func(i int) error {
		id := storage.SetID(column[i])
		wanted[id] = newSet(keys.Row(i), values.Row(i))
		r.store.Sets.put(setKey{r.Project, id, isResource}, wanted[id])
		return nil
	}, &column, keys, values)
}
