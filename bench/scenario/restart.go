package scenario

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/query"
)

const (
	probeEvery     = 200 * time.Millisecond
	refillDeadline = time.Minute
)

// Gaugehouse's flags, for what it is measured without.
const (
	noRollups  = "--no-rollups"
	noCache    = "--cache-memory=0"
	noHotStore = "--hot-window=0"
)

// cold leaves Gaugehouse without its hot store. A peer has one way to answer,
// so its times from Hot serve here too.
func (t *trial) cold(ctx context.Context, queries []query.Query) {
	if !t.ours() {
		if !slices.Contains(t.Scenarios, Hot) {
			t.timeAtRest(ctx, t.timings(Hot, queries))
		}
		return
	}
	timeAll := func(s Scenario, err error) {
		timings := t.timings(s, queries)
		for _, g := range timings {
			g.err = err
		}
		t.timeAtRest(ctx, timings, fromClickHouse)
	}
	timeAll(Cold, t.restart(ctx, noHotStore, noCache))
	timeAll(Cached, t.restart(ctx, noHotStore))
}

// restart returns once the new process is at rest.
func (t *trial) restart(ctx context.Context, flags ...string) error {
	if err := t.system.Restart(ctx, flags...); err != nil {
		return err
	}
	return t.system.Rest(ctx)
}

func fromClickHouse(g *timing) error { return g.answeredFrom("clickhouse") }

func (g *timing) answeredFrom(want string) error {
	if g.language != JSON {
		return nil
	}
	source, err := g.tries[len(g.tries)-1].Source()
	if err == nil && source != want {
		return fmt.Errorf("answered from %q, want %q", source, want)
	}
	return err
}

func (t *trial) refill(ctx context.Context, probes []query.Query) {
	if !t.ours() {
		return
	}
	took, err := t.timeRefill(ctx, probes)
	if err != nil {
		t.fail(t.subject(), err, RefillTime)
		return
	}
	t.samples.add(RefillTime, took.Seconds())
}

// timeRefill counts from the start of the new process until every probe has had a hot answer.
func (t *trial) timeRefill(ctx context.Context, probes []query.Query) (time.Duration, error) {
	if err := t.system.Restart(ctx); err != nil {
		return 0, err
	}
	var hot []query.Try
	for _, q := range probes {
		try, err := t.awaitHot(ctx, q, t.fleet.End(), probeEvery)
		if err != nil {
			return 0, err
		}
		hot = append(hot, try)
	}
	took := time.Since(t.system.Started)
	for _, try := range hot {
		if err := t.json().Check(t.fleet, try); err != nil {
			return 0, err
		}
	}
	return took, nil
}

func (t *trial) awaitHot(ctx context.Context, q query.Query, end time.Time, every time.Duration) (query.Try, error) {
	for {
		try, err := q.Time(ctx, t.json(), end)
		if err != nil {
			return try, err
		}
		source, err := try.Source()
		if err != nil || source == "hot" {
			return try, err
		}
		if time.Since(t.system.Started) > refillDeadline {
			return try, fmt.Errorf("%s is still answered from %q after %v", q.Name, source, refillDeadline)
		}
		if err := call.Sleep(ctx, every); err != nil {
			return try, err
		}
	}
}
