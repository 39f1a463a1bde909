package payload

import (
	"math/bits"
	"sync"
)

const (
	smallestShift = 12
	// A buffer has room for one byte over the limit, which shows that a body is too large.
	largestBuffer = MaxSize + 1
	classes       = 14 // 4 KiB to 16 MiB by doubling, then largestBuffer
)

// Pool recycles buffers by size, without zeroing them. It is also a gRPC mem.BufferPool.
type Pool struct{ classes [classes]sync.Pool }

// Get returns a buffer of the given length and arbitrary content.
func (p *Pool) Get(length int) *[]byte {
	if length <= largestBuffer {
		if buffer, ok := p.classes[classOf(length)].Get().(*[]byte); ok {
			*buffer = (*buffer)[:length]
			return buffer
		}
	}
	buffer := make([]byte, length, max(length, capacityFor(length)))
	return &buffer
}

// Put takes back a buffer that Get returned.
func (p *Pool) Put(buffer *[]byte) {
	if size := cap(*buffer); size == capacityFor(size) {
		p.classes[classOf(size)].Put(buffer)
	}
}

func classOf(length int) int { return bits.Len(uint(max(length, 1)-1) >> smallestShift) }

func capacityFor(length int) int { return min(1<<(smallestShift+classOf(length)), largestBuffer) }
