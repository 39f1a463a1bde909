package e2e

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Only one batch in resendEvery is ever sent again once it is acknowledged.
// The others get no second chance, which would hide their loss.
const resendEvery = 4

// load is writers that retry and readers that check, on a server that comes and goes.
type load struct {
	target atomic.Pointer[server] // nil while there is none
	// ctx ends with the first failure as its cause.
	ctx      context.Context
	fail     context.CancelCauseFunc
	stopping atomic.Bool
	clients  sync.WaitGroup

	retries, resends, checks atomic.Int64
}

func startLoad(ctx context.Context, histories []*history, random *rand.Rand) *load {
	l := &load{}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	fork := func() *rand.Rand { return rand.New(rand.NewPCG(random.Uint64(), 0)) }
	for _, h := range histories {
		own := fork()
		l.clients.Go(func() { l.write(h, own) })
	}
	own := fork()
	l.clients.Go(func() { l.read(histories, own) })
	return l
}

// finish lets each writer have its last batch acknowledged, and returns the first failure.
func (l *load) finish() error {
	l.stopping.Store(true)
	l.clients.Wait()
	return context.Cause(l.ctx)
}

// awaitCheck returns once another query has been answered rightly.
func (l *load) awaitCheck(t *testing.T) {
	t.Helper()
	before := l.checks.Load()
	waitFor(t, "a query to be answered", func() bool {
		require.NoError(t, context.Cause(l.ctx))
		return l.checks.Load() > before
	})
}

func (l *load) active() bool { return !l.stopping.Load() && l.ctx.Err() == nil }

func (l *load) write(h *history, random *rand.Rand) {
	var resendable [][]byte
	for n := 0; n < maxBatches && l.active(); n++ {
		b, err := h.next()
		if err != nil {
			l.fail(err)
		}
		if !l.deliver(h.project, b.request) {
			return
		}
		h.acknowledge(b)
		if n%resendEvery == 0 {
			// Soon or long after, so that twins meet in one insert and across many.
			const remembered = 20
			resendable = append(resendable[max(len(resendable)-remembered, 0):], b.request)
			l.deliver(h.project, resendable[random.IntN(len(resendable))])
			l.resends.Add(1)
		}
		pause(random, 100*time.Millisecond)
	}
}

// deliver tries until the request is acknowledged or the load has failed.
func (l *load) deliver(project string, request []byte) bool {
	for deadline := time.Now().Add(patience); l.ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		s := l.target.Load()
		if s == nil {
			continue
		}
		err := s.export(project, request)
		if err == nil {
			return true
		}
		if !retryable(err) || time.Now().After(deadline) {
			l.fail(err)
		}
		l.retries.Add(1)
	}
	return false
}

// read also causes the flushes. Its pauses leave kills a buffer to threaten.
func (l *load) read(histories []*history, random *rand.Rand) {
	for ; l.active(); pause(random, 200*time.Millisecond) {
		s := l.target.Load()
		if s == nil {
			continue
		}
		var err error
		if random.IntN(4) == 0 {
			err = s.flush()
		} else if h := histories[random.IntN(len(histories))]; len(h.snapshot()) > 0 {
			// One reading at a time is quick enough to be answered between kills.
			if err = h.checkLast(s, 2*batchesPerPod, readings[random.IntN(len(readings))]); err == nil {
				l.checks.Add(1)
			}
		}
		if err != nil && !retryable(err) {
			l.fail(err)
		}
	}
}

func pause(random *rand.Rand, most time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(most))))
}
