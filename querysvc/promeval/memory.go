package promeval

import (
	"cmp"
	"context"
	"errors"
	"math/bits"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// About how many bytes each of these takes, as a turn counts them.
const (
	numberBytes = 8
	// sampleBytes is a time and a value, in Prometheus's engine or in an answer.
	sampleBytes = 16
	// cellBytes includes the number that a cell ends as.
	cellBytes      = 32
	contenderBytes = 24
	groupBytes     = 192
)

// fits counts some memory, unless the turn has no room for it. Prometheus's engine holds nothing for gaps, and so may have.
func (e *evaluation) fits(count, bytesEach int) bool {
	return e.store.Turn.TryMemory(int64(count) * int64(bytesEach))
}

// within returns an engine that holds at most some samples, and nearly that many.
func (e *Engine) within(samples int64) *promql.Engine {
	const significantBits = 5
	dropped := max(bits.Len64(uint64(samples))-significantBits, 0)
	samples = samples >> dropped << dropped
	known, found := e.bounded.Load(samples)
	if !found {
		options := e.options
		options.MaxSamples = int(samples)
		known, _ = e.bounded.LoadOrStore(samples, promql.NewEngine(options))
	}
	return known.(*promql.Engine)
}

// runRest has Prometheus's engine answer a statement, in the memory that the turn has left.
func (e *evaluation) runRest(ctx context.Context, statement *parser.EvalStmt) *promql.Result {
	turn := e.store.Turn
	room := turn.Room()
	// An engine has one limit for all its queries, and takes them only as text.
	query, err := e.within(room/sampleBytes).NewInstantQuery(ctx, e, nil, "0", statement.Start)
	if err != nil {
		return &promql.Result{Err: err}
	}
	*query.Statement().(*parser.EvalStmt) = *statement
	// The query is not closed, since that would give the result's memory to another.
	result := query.Exec(ctx)
	if errors.As(result.Err, new(promql.ErrTooManySamples)) {
		result.Err = cmp.Or(turn.Memory(room+sampleBytes), result.Err)
	} else if result.Err == nil {
		turn.TryMemory(min(int64(query.Stats().Samples.PeakSamples)*sampleBytes, turn.Room()))
	}
	return result
}
