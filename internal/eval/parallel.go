package eval

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// Workers is the most goroutines that one step of a query runs on.
var Workers = runtime.GOMAXPROCS(0)

// Parallel runs some tasks on up to atOnce workers, whose numbers are less
// than Workers, at the pace of the context's Pacer. It stops at the first error. A worker's panic becomes the
// caller's, so that it ends one request and not the process.
func Parallel(ctx context.Context, tasks, atOnce int, run func(ctx context.Context, worker, task int) error) error {
	var next atomic.Int64
	pacer := pacerOf(ctx)
	work := func(ctx context.Context, worker int) error {
		for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := paced(ctx, pacer, worker, task, run); err != nil {
				return err
			}
		}
		return nil
	}
	workers := min(tasks, atOnce, Workers)
	if workers > 1 {
		workers = min(workers, pacer.Workers())
	}
	if workers <= 1 {
		return work(ctx, 0)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var panicked atomic.Pointer[error]
	began := time.Now()
	defer func() { pacer.Add(-time.Since(began)) }()
	workUntilFailure := func(worker int) {
		began := time.Now()
		defer func() {
			pacer.Add(time.Since(began))
			if cause := recover(); cause != nil {
				err := fmt.Errorf("%v\n\n%s", cause, debug.Stack())
				panicked.CompareAndSwap(nil, &err)
				cancel(err)
			}
		}()
		if err := work(ctx, worker); err != nil {
			cancel(err)
		}
	}
	var running sync.WaitGroup
	// The caller only waits: Go is slow to let another core take the last goroutine that a busy one started.
	for worker := range workers {
		running.Go(func() { workUntilFailure(worker) })
	}
	running.Wait()
	if err := panicked.Load(); err != nil {
		panic(*err)
	}
	return context.Cause(ctx)
}

// ParallelParts is Parallel with a task for each part of the indexes up to n.
func ParallelParts(ctx context.Context, n, part, atOnce int, run func(ctx context.Context, worker, first, end int) error) error {
	return Parallel(ctx, (n+part-1)/part, atOnce, func(ctx context.Context, worker, task int) error {
		return run(ctx, worker, task*part, min(task*part+part, n))
	})
}

// InParts is ParallelParts on every worker, for work that cannot fail.
func InParts(ctx context.Context, n, part int, run func(worker, first, end int)) error {
	return ParallelParts(ctx, n, part, Workers, func(_ context.Context, worker, first, end int) error {
		run(worker, first, end)
		return nil
	})
}

// PerWorker holds something for each worker, which is made when that first asks.
type PerWorker[T any] struct {
	all  []*T
	make func() *T
}

// NewPerWorker returns one that is empty.
func NewPerWorker[T any](makeOne func() *T) PerWorker[T] {
	return PerWorker[T]{make([]*T, Workers), makeOne}
}

// Of returns a worker's own.
func (p PerWorker[T]) Of(worker int) *T {
	if p.all[worker] == nil {
		p.all[worker] = p.make()
	}
	return p.all[worker]
}

// Each visits those that were made.
func (p PerWorker[T]) Each(visit func(*T)) {
	for _, one := range p.all {
		if one != nil {
			visit(one)
		}
	}
}
