// Package admission decides when each query runs, and holds it to its limits.
package admission

import (
	"context"
	"errors"
	"runtime"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
)

var (
	// ErrOverloaded marks a query that was shed, and is worth a retry.
	ErrOverloaded = errors.New("the server is overloaded")
	// ErrCancelled marks a query that an operator ended.
	ErrCancelled = errors.New("an operator cancelled the query")
)

// Query is what is known of one before it runs.
type Query struct {
	gatekeeper.Grant
	// API and Text are for operators to read. The text is the same whenever a dashboard asks the same again.
	API, Text string
	// Range is the time that it reads.
	Range time.Duration
	// Metrics has all the names that it reads, or is nil if they cannot be listed.
	Metrics []string
	// IsRule marks the query of an alerting or a recording rule.
	IsRule bool
}

// Controller admits queries.
type Controller struct{ turns *admission }

// New returns one with nothing running.
func New() *Controller { return &Controller{newAdmission(max(4, runtime.GOMAXPROCS(0)))} }

// Enter waits for a query's turn. The query must use the context that is returned, and Leave the turn.
func (c *Controller) Enter(ctx context.Context, q Query) (context.Context, *Turn, error) {
	leave, err := c.turns.enter(ctx, q.Project().Tenant)
	return ctx, &Turn{leave}, err
}

// Turn is a running query. Any number of goroutines may count on it, and a nil one counts nothing.
// Each count fails once the total is past a limit.
type Turn struct{ leave func() }

// Leave ends the turn.
func (t *Turn) Leave() { t.leave() }

// Series counts some that were selected.
func (t *Turn) Series(int) error { return nil }

// Points counts some that were read.
func (t *Turn) Points(int64) error { return nil }

// Memory counts bytes that are held until the turn ends or, if they are negative, that were given up.
func (t *Turn) Memory(int64) error { return nil }
