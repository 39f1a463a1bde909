package ingester

import (
	"context"
	"runtime"
	"sync"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// decoders are held only while they compute, so there need be just one a core.
// When all are busy, the tenants that wait take turns.
type decoders[D any] struct {
	idle chan D

	mutex sync.Mutex
	lines map[schema.Tenant]*line
}

// line is a tenant's waiting requests. Only the one at its front waits for a decoder.
type line struct {
	front   chan struct{}
	waiting int
}

func newDecoders[D any](create func() D) *decoders[D] {
	d := &decoders[D]{idle: make(chan D, runtime.GOMAXPROCS(0)), lines: map[schema.Tenant]*line{}}
	for range cap(d.idle) {
		d.idle <- create()
	}
	return d
}

func (d *decoders[D]) use(ctx context.Context, tenant schema.Tenant, run func(D) error) (err error) {
	var decoder D
	select {
	case decoder = <-d.idle: // A channel serves those who wait first, so this passes nobody.
	default:
		if decoder, err = d.wait(ctx, tenant); err != nil {
			return err
		}
	}
	defer func() { d.idle <- decoder }()
	return run(decoder)
}

func (d *decoders[D]) wait(ctx context.Context, tenant schema.Tenant) (none D, _ error) {
	l := d.count(tenant, 1)
	defer d.count(tenant, -1)
	select {
	case l.front <- struct{}{}:
		defer func() { <-l.front }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	select {
	case decoder := <-d.idle:
		return decoder, nil
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (d *decoders[D]) count(tenant schema.Tenant, change int) *line {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	l := d.lines[tenant]
	if l == nil {
		l = &line{front: make(chan struct{}, 1)}
		d.lines[tenant] = l
	}
	if l.waiting += change; l.waiting == 0 {
		delete(d.lines, tenant)
	}
	return l
}
