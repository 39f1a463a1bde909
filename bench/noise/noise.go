// Package noise overloads a server from a process of its own, so that
// the clients that are timed never wait for its goroutines or its collector.
package noise

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
)

// mostBehind is how much lost time a writer makes up for.
const mostBehind = time.Second

// Plan is what to send. No client heeds Retry-After.
type Plan struct {
	// Writers each make a call every Gap, and go on to their next one once it is accepted.
	Writers [][]call.Request
	Gap     time.Duration
	// Readers each repeat a call as soon as it has ended.
	Readers []call.Request
}

// Outcomes counts the calls that have ended.
type Outcomes struct{ Accepted, Refused int }

// Counts are since the start.
type Counts struct {
	Writes, Reads Outcomes
	// OverLimit is how many of the refused writes got 429.
	OverLimit int
	// Failure is the latest outcome that was neither a success nor a refusal.
	Failure string
}

type tally struct {
	sync.Mutex
	Counts
}

func (t *tally) read() Counts {
	t.Lock()
	defer t.Unlock()
	return t.Counts
}

// try reports whether the call was accepted.
func (t *tally) try(ctx context.Context, request call.Request, outcomes *Outcomes) bool {
	status, err := request.Status(ctx)
	write := outcomes == &t.Writes
	t.Lock()
	defer t.Unlock()
	switch {
	case err == nil && status/100 == 2:
		outcomes.Accepted++
		return true
	case status == http.StatusTooManyRequests && write:
		t.OverLimit++
		outcomes.Refused++
	// A server that refuses a write unread may close the connection under it.
	case status == http.StatusServiceUnavailable, err != nil && write:
		outcomes.Refused++
	case err != nil:
		t.Failure = err.Error()
	default:
		t.Failure = fmt.Sprintf("%s: status %d", request.URL, status)
	}
	return false
}

// start sends until the context ends.
func (p Plan) start(ctx context.Context) *tally {
	t, began := new(tally), time.Now()
	for i, requests := range p.Writers {
		go func() {
			due := began.Add(p.Gap * time.Duration(i) / time.Duration(len(p.Writers)))
			for next := 0; call.Sleep(ctx, time.Until(due)) == nil; {
				if t.try(ctx, requests[next%len(requests)], &t.Writes) {
					next++
				}
				due = due.Add(max(p.Gap, time.Since(due)-mostBehind))
			}
		}()
	}
	for _, request := range p.Readers {
		go func() {
			for ctx.Err() == nil {
				t.try(ctx, request, &t.Reads)
			}
		}()
	}
	return t
}
