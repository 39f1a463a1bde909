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
	senders       = 4
	projectHeader = "X-Scope-OrgID"
	// Shorter than any Retry-After, so that a system is never left idle by its senders.
	retryEvery    = 100 * time.Millisecond
	retryDeadline = 2 * time.Minute
)

// errBusy marks a refusal that an OTLP client retries.
var errBusy = errors.New("busy")

// Exporter is one OTLP transport. Export is safe for concurrent use.
type Exporter interface {
	Export(ctx context.Context, request workload.Request) error
	Close() error
}

// Load is one sending of a run's requests.
type Load struct {
	exporter Exporter
	requests [][]workload.Request
	paced    bool
	acked    [][]chan struct{} // closed on acknowledgement; indexed as requests
	retries  atomic.Int64
}

// New prepares a load. A paced one sends no request before it is due.
func New(exporter Exporter, requests [][]workload.Request, paced bool) *Load {
	l := &Load{exporter: exporter, requests: requests, paced: paced, acked: make([][]chan struct{}, len(requests))}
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
			for {
				i := int(taken.Add(1) - 1)
				export, batch := i/batches, i%batches
				if export >= len(l.requests) {
					return nil
				}
				if err := l.send(ctx, export, batch); err != nil {
					return fmt.Errorf("export %d of batch %d: %w", export, batch, err)
				}
			}
		})
	}
	return group.Wait()
}

func (l *Load) send(ctx context.Context, export, batch int) error {
	request := l.requests[export][batch]
	if export > 0 {
		if err := await(ctx, l.acked[export-1][batch]); err != nil {
			return err
		}
	}
	if l.paced {
		if err := call.Sleep(ctx, time.Until(request.Due)); err != nil {
			return err
		}
	}
	for began := time.Now(); ; l.retries.Add(1) {
		err := l.exporter.Export(ctx, request)
		if err == nil {
			close(l.acked[export][batch])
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

// Await returns once every request up to and including this export is acknowledged.
func (l *Load) Await(ctx context.Context, export int) error {
	for _, acked := range l.acked[export] {
		if err := await(ctx, acked); err != nil {
			return err
		}
	}
	return nil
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
