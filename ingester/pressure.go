package ingester

import (
	"context"
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	watchEvery = 250 * time.Millisecond
	// maxLag is how much work the flusher may have before it, at its last speed.
	maxLag = 5 * time.Minute
	// A tenant with less than quietBytes waiting is no cause of any pressure.
	quietBytes = 1 << 20
)

// pressure is what the tenants of a process share, and can run short of.
type pressure struct {
	// room is the disk that the buffer may still take.
	room        int64
	memoryShort bool
	// speed is the points a second of the last large flush. It is 0 in an
	// outage, which the buffer is there to ride out.
	speed float64
}

// checkPressure refuses the tenants that hold the most. Its errors tell nothing of the others.
func (b *backlog) checkPressure(name schema.Tenant, held int64) error {
	var cause string
	switch large := held >= b.bytes/int64(len(b.tenants)); {
	case held < quietBytes:
		return nil
	case held > b.pressure.room:
		// One tenant can so take half of the disk, two a third each, and some is always left.
		cause = "the buffer's disk is nearly full"
	case large && b.pressure.memoryShort:
		cause = "the server is short of memory"
	case large && b.pressure.speed > 0 && float64(b.points)/b.pressure.speed > maxLag.Seconds():
		cause = "ClickHouse is not keeping up"
	default:
		return nil
	}
	return fmt.Errorf("%s, and tenant %s has a large share of the buffer: %d bytes are waiting for ClickHouse", cause, name, held)
}

// observeFlush takes only large flushes for the speed: a small one is mostly waiting.
func (p *pressure) observeFlush(points int64, took time.Duration, err error) {
	if err != nil {
		p.speed = 0
	} else if points >= minBatchPoints/8 {
		p.speed = float64(points) / took.Seconds()
	}
}

func (b *backlog) setPressure(room int64, memoryShort bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.pressure.room, b.pressure.memoryShort = room, memoryShort
	// A flush before anyone is refused makes room again.
	if b.bytes >= quietBytes/2 && (memoryShort || b.bytes > room/2) {
		b.want(b.newest)
	}
}

// watchPressure samples the disk and the heap until ctx ends.
func (s *Service) watchPressure(ctx context.Context) {
	// The rest is for garbage, stacks and what is not Go's.
	mostLive := memoryLimit() / 4 * 3
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(watchEvery); ; {
		metrics.Read(live)
		if room, err := s.buffer.Room(); err == nil { // Writes report the fault.
			s.backlog.setPressure(room, live[0].Value.Uint64() > mostLive)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// memoryLimit is the least of GOMEMLIMIT, the container's limit and the machine's memory.
func memoryLimit() uint64 {
	least := uint64(debug.SetMemoryLimit(-1))
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if limit, err := provider(); err == nil {
			least = min(least, limit)
		}
	}
	return least
}
