// Package load sends encoded requests to a system.
package load

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

const (
	senders = 4
	// Shorter than any Retry-After, so that a system is never left idle by its senders.
	retryEvery    = 100 * time.Millisecond
	retryDeadline = 2 * time.Minute
)

// errBusy marks a refusal that a client retries.
var errBusy = errors.New("busy")

// Exporter is one transport. Export is safe for concurrent use.
type Exporter interface {
	Export(ctx context.Context, request workload.Request) error
	Close() error
}

// Pace says when a load's nth request is due.
type Pace func(n int, request workload.Request) time.Time

// FullSpeed sends each request as soon as a sender is free.
func FullSpeed(int, workload.Request) time.Time { return time.Time{} }

// RealTime sends each request at the time of its newest point.
func RealTime(_ int, request workload.Request) time.Time { return request.Due }

// Every spaces requests evenly. Senders that fall behind catch up as fast as they can.
func Every(gap time.Duration, from time.Time) Pace {
	return func(n int, _ workload.Request) time.Time { return from.Add(time.Duration(n) * gap) }
}

// Load is one sending of a run's requests.
type Load struct {
	exporter Exporter
	requests [][]workload.Request
	pace     Pace
	acked    [][]chan struct{} // closed on acknowledgement; indexed as requests
	counts   []atomic.Int64    // acknowledged requests of each export

	ackedRequests, ackedExports, retries atomic.Int64
}

// New prepares a load.
func New(exporter Exporter, requests [][]workload.Request, pace Pace) *Load {
	l := &Load{exporter: exporter, requests: requests, pace: pace,
		acked: make([][]chan struct{}, len(requests)), counts: make([]atomic.Int64, len(requests))}
	for export, batches := range requests {
		for range batches {
			l.acked[export] = append(l.acked[export], make(chan struct{}))
		}
	}
	return l
}

// Send returns once every request is acknowledged. A batch's export is sent
// only after its previous one is acknowledged, so each pod's arrive in order.
func (l *Load) Send(ctx context.Context) error {
	batches := len(l.requests[0])
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range senders {
		group.Go(func() error {
			var buffer []byte
			for {
				i := int(taken.Add(1) - 1)
				export, batch := i/batches, i%batches
				if export >= len(l.requests) {
					return nil
				}
				request := l.requests[export][batch]
				if request.Write != nil {
					buffer = request.Write(buffer[:0])
					request.Body = buffer
				}
				if err := l.send(ctx, request, export, batch); err != nil {
					return fmt.Errorf("export %d of batch %d: %w", export, batch, err)
				}
			}
		})
	}
	return group.Wait()
}

func (l *Load) send(ctx context.Context, request workload.Request, export, batch int) error {
	if export > 0 {
		if err := await(ctx, l.acked[export-1][batch]); err != nil {
			return err
		}
	}
	due := l.pace(export*len(l.requests[0])+batch, request)
	if err := call.Sleep(ctx, time.Until(due)); err != nil {
		return err
	}
	for began := time.Now(); ; l.retries.Add(1) {
		err := l.exporter.Export(ctx, request)
		if err == nil {
			l.acknowledge(export, batch)
			return nil
		}
		if !errors.Is(err, errBusy) || time.Since(began) > retryDeadline {
			return err
		}
		if err := call.Sleep(ctx, retryEvery); err != nil {
			return err
		}
	}
}

// acknowledge counts before it lets the batch go on, so exports are completed in order.
func (l *Load) acknowledge(export, batch int) {
	l.ackedRequests.Add(1)
	if int(l.counts[export].Add(1)) == len(l.requests[export]) {
		l.ackedExports.Add(1)
	}
	close(l.acked[export][batch])
}

// Acked returns how many requests are acknowledged, and how many exports wholly so.
func (l *Load) Acked() (requests, exports int) {
	return int(l.ackedRequests.Load()), int(l.ackedExports.Load())
}

// Retries returns how often a request was sent again.
func (l *Load) Retries() int64 { return l.retries.Load() }

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
