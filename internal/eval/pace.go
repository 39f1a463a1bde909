package eval

import (
	"context"
	"sync/atomic"
	"time"
)

// Pacer holds a query's work back, so that others' may run.
type Pacer interface {
	// Workers is the most that a step may begin with.
	Workers() int
	// Begin comes before a task, and may wait a little. If it reports true, End must follow the task.
	Begin(ctx context.Context) bool
	End()
	// Add counts the time that workers took beyond the time that passed.
	Add(time.Duration)
}

type pacerKey struct{}

// WithPacer returns a context in which Parallel and Pause obey a pacer.
func WithPacer(ctx context.Context, p Pacer) context.Context {
	return context.WithValue(ctx, pacerKey{}, p)
}

func pacerOf(ctx context.Context) Pacer {
	if p, found := ctx.Value(pacerKey{}).(Pacer); found {
		return p
	}
	return unpaced{}
}

// Pause makes way for other queries, in long work that is not divided into tasks.
func Pause(ctx context.Context) {
	if p := pacerOf(ctx); p.Begin(ctx) {
		p.End()
	}
}

type unpaced struct{}

func (unpaced) Workers() int               { return Workers }
func (unpaced) Begin(context.Context) bool { return false }
func (unpaced) End()                       {}
func (unpaced) Add(time.Duration)          {}

// inTask paces work within a task that has begun, which would otherwise wait for that task to end.
type inTask struct {
	Pacer
	hasEnded atomic.Bool
}

func (*inTask) Workers() int { return 1 }

func (t *inTask) Begin(ctx context.Context) bool {
	if !t.hasEnded.Swap(true) {
		t.End()
		t.hasEnded.Store(!t.Pacer.Begin(ctx))
	}
	return false
}

func paced(ctx context.Context, p Pacer, worker, task int, run func(ctx context.Context, worker, task int) error) error {
	if !p.Begin(ctx) {
		return run(ctx, worker, task)
	}
	inner := &inTask{Pacer: p}
	defer func() {
		if !inner.hasEnded.Swap(true) {
			p.End()
		}
	}()
	return run(WithPacer(ctx, inner), worker, task)
}
