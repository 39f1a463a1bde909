package payload

import (
	"hash/maphash"
	"io"
	"sync/atomic"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Body is one request's bytes and its share of the budget. The caller must Release it.
type Body struct {
	budget *Budget
	tenant *atomic.Int64
	buffer *[]byte
	held   int
}

// NewBody returns an empty body.
func (b *Budget) NewBody(tenant schema.Tenant) *Body {
	return &Body{budget: b, tenant: &b.tenants[maphash.String(b.seed, string(tenant))%uint64(len(b.tenants))]}
}

// Bytes is valid until the next Fill, Decompress or Release.
func (b *Body) Bytes() []byte {
	if b.buffer == nil {
		return nil
	}
	return *b.buffer
}

// Reserve counts memory that the caller is about to allocate, until Release.
func (b *Body) Reserve(size int) error {
	if err := b.budget.take(b.tenant, size, b.held); err != nil {
		return err
	}
	b.held += size
	return nil
}

// Release gives back all that the body holds.
func (b *Body) Release() {
	b.recycle(b.buffer)
	b.budget.give(b.tenant, b.held)
	b.buffer, b.held = nil, 0
}

// Fill replaces the content with all of r, which may read from the old content.
// declared is the size that the sender claims, or negative. Memory is taken as
// bytes arrive, not on that claim.
func (b *Body) Fill(r io.Reader, declared int64) error {
	if declared > MaxSize {
		return errOverLimit
	}
	defer b.recycle(b.detach())

	const guess = 32 << 10
	want := guess
	if declared >= 0 {
		want = int(declared) + 1 // room for the read that finds the end
	}
	if err := b.grow(min(want, b.budget.credit())); err != nil {
		return err
	}
	for {
		content := *b.buffer
		n, err := r.Read(content[len(content):cap(content)])
		size := len(content) + n
		*b.buffer = content[:size]
		switch {
		case size > MaxSize:
			return errOverLimit
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		case size == cap(content):
			next := min(4*size, largestBuffer)
			if want > size {
				next = min(next, want)
			}
			if err := b.grow(next); err != nil {
				return err
			}
		}
	}
}

// grow moves the content to a buffer of at least the given capacity.
func (b *Body) grow(capacity int) error {
	if err := b.Reserve(capacityFor(capacity)); err != nil {
		return err
	}
	larger := b.budget.Pool.Get(capacity)
	*larger = append((*larger)[:0], b.Bytes()...)
	b.recycle(b.buffer)
	b.buffer = larger
	return nil
}

// detach empties the body. Its old buffer stays counted until it is recycled.
func (b *Body) detach() *[]byte {
	old := b.buffer
	b.buffer = nil
	return old
}

func (b *Body) recycle(buffer *[]byte) {
	if buffer == nil {
		return
	}
	b.held -= cap(*buffer)
	b.budget.give(b.tenant, cap(*buffer))
	b.budget.Pool.Put(buffer)
}
