package lifecycle

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Upkeep lets one job at a time change what is stored, or copy it. The flusher is not such a job.
type Upkeep struct{ turn *semaphore.Weighted }

// NewUpkeep returns one with no job running.
func NewUpkeep() Upkeep { return Upkeep{semaphore.NewWeighted(1)} }

// Do runs a job in its turn. Those that wait go in order, so long work should come in steps.
func (u Upkeep) Do(ctx context.Context, job func() error) error {
	if u.turn.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer u.turn.Release(1)
	return job()
}
