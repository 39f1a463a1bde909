package scenario

import (
	"context"
	"errors"
	"runtime"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

const (
	historyStarts = 5
	historyTries  = 51
	askHotEvery   = 20 * time.Millisecond
)

// againstATenth has a second server, with the last tenth of the history, take turns with this one.
func (t *trial) againstATenth(ctx context.Context) (err error) {
	queries := t.planned(query.LastHour)
	if len(queries) == 0 {
		return nil
	}
	tenth, err := t.run.start(ctx, system.Gaugehouse, system.Retaining(t.Days+spareDays))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tenth.stop()) }()
	if err := tenth.storeHistory(ctx, t.fleet.Exports/10); err != nil {
		return tenth.system.Explain(err)
	}

	t.logf("taking turns with a tenth of the history")
	for range min(t.Tries, historyStarts) {
		if err := errors.Join(t.timeStart(ctx), tenth.timeStart(ctx)); err != nil {
			return err
		}
	}
	if err := t.system.Rest(ctx); err != nil {
		return err
	}
	t.byTurns(ctx, tenth, Hot, "hot", queries)
	if err := errors.Join(tenth.system.Restart(ctx, noHotStore, noCache), t.restart(ctx, noHotStore, noCache)); err != nil {
		return err
	}
	t.byTurns(ctx, tenth, Cold, "clickhouse", queries)
	for _, figure := range []Figure{ReadyTime, FilledTime} {
		t.samples.add(OfTenth(figure), tenth.samples[figure]...)
	}
	return nil
}

// timeStart counts from the start of a new process.
func (t *trial) timeStart(ctx context.Context) error {
	record := func(figure Figure) { t.samples.add(figure, time.Since(t.system.Started).Seconds()*1000) }
	if err := t.system.Restart(ctx, noCache); err != nil {
		return err
	}
	record(ReadyTime)
	if _, err := t.awaitHot(ctx, query.WholeHotWindow().For(t.fleet), time.Now(), askHotEvery); err != nil {
		return err
	}
	record(FilledTime)
	return nil
}

// byTurns times each query on both servers, so that a busy moment slows both.
func (t *trial) byTurns(ctx context.Context, tenth *trial, s Scenario, source string, queries []query.Query) {
	shorter := tenth.timings(s, queries)
	runtime.GC() // so that our collector does not run on the clock
	for i, whole := range t.timings(s, queries) {
		shorter[i].figure = OfTenth(whole.figure)
		pair := [...]*timing{whole, shorter[i]}
		for try := range historyTries + 1 {
			for turn := range pair {
				pair[(try+turn)%len(pair)].try(ctx, t.fleet.End().Add(-setBack(try)), false)
			}
		}
		for _, g := range pair {
			if g.err == nil {
				g.err = g.answeredFrom(source)
			}
			t.record(g)
		}
	}
}
