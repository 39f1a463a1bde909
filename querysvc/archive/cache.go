package archive

import (
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"gitlab.com/gaugehouse/gaugehouse/internal/rollup"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// key is that of a series in a view, or of a statement's answer if it has a digest.
type key struct {
	project schema.Project
	schema.SeriesID
	view   rollup.View
	tails  bool
	digest [2]uint64
}

// item is an entry or a memo. It never changes.
type item interface{ bytes() int64 }

// cache drops what was used least recently, to keep within its budget.
type cache struct {
	budget int64

	mutex sync.Mutex
	items *simplelru.LRU[key, item]
	used  int64
	// loading has a channel for each load under way, which is closed at its end.
	loading map[key]chan struct{}
}

// itemBytes is what a key and its place in the list take.
const itemBytes = 256

func newCache(budget int64) *cache {
	c := &cache{budget: budget, loading: map[key]chan struct{}{}}
	c.items, _ = simplelru.NewLRU(math.MaxInt, func(_ key, old item) { c.used -= itemBytes + old.bytes() }) // It fails only for a size below 1.
	return c
}

func (c *cache) size() float64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return float64(c.used)
}

func (c *cache) get(count int, keyOf func(i int) key, found func(i int, it item)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for i := range count {
		it, _ := c.items.Get(keyOf(i))
		found(i, it)
	}
}

func (c *cache) put(k key, it item) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.items.Remove(k)
	c.items.Add(k, it)
	for c.used += itemBytes + it.bytes(); c.used > c.budget; {
		c.items.RemoveOldest()
	}
}

// lead returns a function that ends the caller's load. If another is loading the same, it waits for that and returns nil.
func (c *cache) lead(ctx context.Context, k key) (end func(), err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if done := c.loading[k]; done != nil {
		c.mutex.Unlock()
		defer c.mutex.Lock()
		select {
		case <-done:
			return nil, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	done := make(chan struct{})
	c.loading[k] = done
	return func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		delete(c.loading, k)
		close(done)
	}, nil
}
