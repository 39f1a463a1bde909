package admission

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
)

type state uint8

const (
	idle state = iota
	waiting
	running
	flushing
	left
)

// Turn is a running query. Any number of goroutines may count on it, and a nil one counts nothing.
// Each count fails once the total is past a limit.
type Turn struct {
	query    Query
	of       *Controller
	tenant   *tenant
	limits   limits.Query
	id, key  uint64
	class    class
	expected cost
	// isMeasured says that the expected cost is no guess.
	isMeasured bool
	arrived    time.Duration
	ctx        context.Context
	cancel     context.CancelCauseFunc

	series, points, memory, mostMemory atomic.Int64
	isRefused                          atomic.Bool
	// extra is the time that further workers added, less the time that any paused.
	extra atomic.Int64
	// urgentUntil is 0 unless others make way for it.
	urgentUntil atomic.Int64

	// The controller's mutex guards the rest.
	state  state
	hasRun bool
	// place is in the controller's turns.
	place int
	// since is when the state began, and ran is the time of earlier states of running.
	since, ran time.Duration
	// charged is what its tenant has paid for it.
	charged time.Duration
	// unpausedUntil follows a pause.
	unpausedUntil time.Duration
	// started is closed when a wait ends well.
	started chan struct{}
}

// Series counts some that were selected.
func (t *Turn) Series(count int) error {
	if t == nil {
		return nil
	}
	return t.check(limits.QuerySeries, t.limits.Series, t.series.Add(int64(count)))
}

// Points counts some that were read.
func (t *Turn) Points(count int64) error {
	if t == nil {
		return nil
	}
	return t.check(limits.QueryPoints, t.limits.Points, t.points.Add(count))
}

// Memory counts bytes that are held until the turn ends or, if they are negative, that were given up.
// Bytes that are refused are not counted.
func (t *Turn) Memory(bytes int64) error {
	if total, fits := t.take(bytes); !fits {
		return t.check(limits.QueryMemory, t.limits.Memory, total)
	}
	return nil
}

// TryMemory is Memory for a caller that has another way, so its failure is no refusal.
func (t *Turn) TryMemory(bytes int64) bool {
	_, fits := t.take(bytes)
	return fits
}

func (t *Turn) take(bytes int64) (total int64, fits bool) {
	if t == nil {
		return 0, true
	}
	if total = t.memory.Add(bytes); bytes > 0 && total > t.limits.Memory.Value {
		t.memory.Add(-bytes)
		return total, false
	}
	t.of.memory.Add(bytes)
	for most := t.mostMemory.Load(); total > most && !t.mostMemory.CompareAndSwap(most, total); {
		most = t.mostMemory.Load()
	}
	return total, true
}

// Room returns the bytes that Memory would still take.
func (t *Turn) Room() int64 {
	if t == nil {
		return math.MaxInt64
	}
	return max(t.limits.Memory.Value-t.memory.Load(), 0)
}

// Mark is what a turn had counted at some time.
type Mark struct{ series, points, memory int64 }

// Mark returns what has been counted.
func (t *Turn) Mark() Mark {
	if t == nil {
		return Mark{}
	}
	return Mark{t.series.Load(), t.points.Load(), t.memory.Load()}
}

// Rewind forgets the counts of work that was thrown away. Nothing else may count meanwhile.
func (t *Turn) Rewind(to Mark) {
	if t != nil {
		t.series.Store(to.series)
		t.points.Store(to.points)
		t.take(to.memory - t.memory.Load())
	}
}

// Explain returns ErrCancelled in place of whatever error an operator's cancelling led to.
func (t *Turn) Explain(err error) error {
	if t != nil && err != nil && errors.Is(context.Cause(t.ctx), ErrCancelled) {
		return ErrCancelled
	}
	return err
}

func (t *Turn) check(name limits.Name, bound limits.Bound, asked int64) error {
	if bound.Value == 0 || asked <= bound.Value {
		return nil
	}
	refusal := &limits.Exceeded{Limit: name, Owner: bound.Owner, Allowed: bound.Value, Asked: asked}
	if !t.isRefused.Swap(true) {
		t.report(refusal)
	}
	return refusal
}

// report tells a project whose limit it is. The text of a query of several projects is not for the readers of one.
func (t *Turn) report(refusal *limits.Exceeded) {
	projects := t.query.Projects
	if len(projects) == 1 {
		t.of.Limits.Refused(projects[0], refusal, t.query.Text)
		return
	}
	for _, project := range projects {
		if strings.HasSuffix(refusal.Owner, " "+string(project.Tenant)) || strings.HasSuffix(refusal.Owner, " "+project.String()) {
			t.of.Limits.Refused(project, refusal)
			return
		}
	}
}

// runTime and cost need the controller's mutex.
func (t *Turn) runTime(now time.Duration) time.Duration {
	if t.state == running {
		return t.ran + now - t.since
	}
	return t.ran
}

// cost is about the core time that it has taken, with that of ClickHouse.
func (t *Turn) cost(now time.Duration) time.Duration {
	return max(t.runTime(now)+time.Duration(t.extra.Load()), 0)
}
