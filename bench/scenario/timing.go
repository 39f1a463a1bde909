package scenario

import (
	"context"
	"math/bits"
	"runtime"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/query"
)

const (
	// MaxTries is the number of end times that there are, beside the one for warming up.
	MaxTries = 127
	// tryFor is how long a fast query is repeated.
	tryFor = time.Second
	// witnessesAtRest are a query's first tries, which Prometheus makes too.
	witnessesAtRest = 3
)

// timing is the tries of one query in one language.
type timing struct {
	query    query.Query
	language Language
	api      query.API
	figure   Figure
	tries    []query.Try
	err      error // ends it
}

// timings has each query in every language in which this system can be asked it.
func (t *trial) timings(s Scenario, queries []query.Query) (list []*timing) {
	for _, q := range queries {
		list = append(list, &timing{query: q, language: PromQL, api: t.promQL(), figure: Took(s, q.Name, PromQL)})
		if t.ours() && q.JSON != nil {
			list = append(list, &timing{query: q, language: JSON, api: t.json(), figure: Took(s, q.Name, JSON)})
		}
	}
	return list
}

func (g *timing) try(ctx context.Context, end time.Time, ingesting bool) {
	if g.err != nil {
		return
	}
	var try query.Try
	if try, g.err = g.query.Time(ctx, g.api, end); g.err == nil {
		try.Ingesting = ingesting
		g.tries = append(g.tries, try)
	}
}

// timeAtRest tries each query once to warm up, which is checked but not timed.
func (t *trial) timeAtRest(ctx context.Context, timings []*timing, checks ...func(*timing) error) {
	for _, g := range timings {
		runtime.GC() // so that our collector does not run on the clock
		g.try(ctx, t.fleet.End(), false)
		began := time.Now()
		for i := 1; i <= MaxTries && g.err == nil && (i <= t.Tries || time.Since(began) < tryFor); i++ {
			g.try(ctx, t.fleet.End().Add(-setBack(i)), false)
		}
		if g.err == nil {
			g.err = g.api.Check(t.fleet, g.tries...)
		}
		for _, check := range checks {
			if g.err == nil {
				g.err = check(g)
			}
		}
		if g.err != nil {
			t.fail(t.subject(), g.err, g.figure)
			continue
		}
		t.samples.add(g.figure, milliseconds(g.tries[1:])...)
		if g.language == PromQL {
			t.witness(g.tries[:min(len(g.tries), witnessesAtRest)], g.figure)
		}
		g.tries = nil
	}
}

// setBack gives each try its own end, within about two minutes. The first ones spread
// over those as evenly as all do, so a system that gets more tries reads as much in each.
func setBack(try int) time.Duration {
	return time.Duration(bits.Reverse8(uint8(try))>>1) * time.Second
}

func milliseconds(tries []query.Try) []float64 {
	took := make([]float64, len(tries))
	for i, try := range tries {
		took[i] = try.Took.Seconds() * 1000
	}
	return took
}
