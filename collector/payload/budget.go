// Package payload reads and decompresses request bodies into recycled buffers,
// within a size limit for each and a memory budget for all.
package payload

import (
	"errors"
	"fmt"
	"hash/maphash"
	"runtime"
	"sync/atomic"
)

const (
	// MaxSize is the limit on a body, before and after decompression.
	MaxSize = 20 << 20

	budgetSize = 256 << 20
	// The last quarter of the budget is kept for ordinary requests, so that large ones cannot shut them out.
	largeShare   = budgetSize / 4 * 3
	ordinarySize = 4 << 20
	// One tenant's requests together leave room for others' of both sizes.
	tenantShare      = budgetSize / 8 * 5
	tenantLargeShare = budgetSize / 2
)

var (
	// ErrTooLarge marks a request that will never fit.
	ErrTooLarge = errors.New("the request is too large")
	// ErrBusy marks a request that does not fit beside those in flight.
	ErrBusy = errors.New("too many large requests are in flight")

	errOverLimit = fmt.Errorf("%w: the limit is %d MiB after decompression; send smaller batches", ErrTooLarge, MaxSize>>20)
)

// Budget is the memory that all requests in flight share. A request that does
// not fit is refused at once: requests that waited while holding part of the
// budget could wait for each other.
type Budget struct {
	Pool Pool
	used atomic.Int64
	// tenants count by a hash of the name, and so need no lock and no clearing.
	tenants [4096]atomic.Int64
	seed    maphash.Seed
	// decompressing bounds the decoders, whose own memory is not counted. They never wait for a client.
	decompressing chan struct{}
}

// NewBudget returns an unused budget.
func NewBudget() *Budget {
	return &Budget{seed: maphash.MakeSeed(), decompressing: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// take counts size more bytes for a tenant's request that already holds some.
func (b *Budget) take(tenant *atomic.Int64, size, held int) error {
	limit, share := budgetSize, tenantShare
	if held+size > ordinarySize {
		limit, share = largeShare, tenantLargeShare
	}
	if held+size > limit {
		return fmt.Errorf("%w: decoding it would take over %d MiB; send smaller batches", ErrTooLarge, limit>>20)
	}
	// A request that is its tenant's only one may pass the share, or it would never fit.
	if !addWithin(tenant, size, max(share, held+size)) {
		return ErrBusy
	}
	if !addWithin(&b.used, size, limit) {
		tenant.Add(-int64(size))
		return ErrBusy
	}
	return nil
}

func (b *Budget) give(tenant *atomic.Int64, size int) {
	tenant.Add(-int64(size))
	b.used.Add(-int64(size))
}

func addWithin(count *atomic.Int64, size, limit int) bool {
	for {
		used := count.Load()
		if used+int64(size) > int64(limit) {
			return false
		}
		if count.CompareAndSwap(used, used+int64(size)) {
			return true
		}
	}
}

// credit is how much a request is given before it has sent anything. It falls
// as the budget fills, so that idle connections cannot use the budget up.
func (b *Budget) credit() int {
	if b.used.Load() < budgetSize/4 {
		return 1 << 20
	}
	return 1 << smallestShift
}
