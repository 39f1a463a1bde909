// Package payload reads and decompresses request bodies into recycled buffers,
// within a size limit for each and a memory budget for all.
package payload

import (
	"errors"
	"fmt"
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
	// decompressing bounds the decoders, whose own memory is not counted. They never wait for a client.
	decompressing chan struct{}
}

// NewBudget returns an unused budget.
func NewBudget() *Budget {
	return &Budget{decompressing: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// take counts size more bytes for a request that already holds some.
func (b *Budget) take(size, held int) error {
	limit := int64(budgetSize)
	if held+size > ordinarySize {
		limit = largeShare
	}
	if int64(held+size) > limit {
		return fmt.Errorf("%w: decoding it would take over %d MiB; send smaller batches", ErrTooLarge, limit>>20)
	}
	for {
		used := b.used.Load()
		if used+int64(size) > limit {
			return ErrBusy
		}
		if b.used.CompareAndSwap(used, used+int64(size)) {
			return nil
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
