package scenario

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/load"
	"gitlab.com/gaugehouse/gaugehouse/bench/query"
)

const (
	// liveFor is how long queries run during ingest.
	liveFor      = 15 * time.Second
	alertClients = 8
	// An alert query is evaluated up to this many seconds before the newest point.
	alertSetBack = 300
	// Prometheus repeats this many of the alert queries, and of each one in Busy.
	alertWitnesses, busyWitnesses = 500, 2
)

// live is a system's state during ingest.
type live struct {
	until time.Time
	// newest returns the latest time up to which every point is acknowledged.
	newest func() time.Time
}

func (l live) goesOn(ctx context.Context) bool { return ctx.Err() == nil && time.Now().Before(l.until) }

// ingesting runs ask while the fleet's remaining exports are sent at the scenario's rate, which
// shrinks with the fleet. It records the rate held for liveFor, and returns when all are sent.
func (t *trial) ingesting(ctx context.Context, s Scenario, held Figure, ask func(context.Context, live)) error {
	requests := t.requests[t.fleet.Exports:]
	perRequest := float64(t.fleet.PointsPerExport()) / float64(len(requests[0]))
	rate := s.Rate() * t.share()
	runtime.GC() // so that our collector does not run on the clock
	began := time.Now()
	l := load.New(t.exporter, requests, load.Every(time.Duration(perRequest/rate*float64(time.Second)), began))
	state := live{until: began.Add(liveFor), newest: func() time.Time {
		_, exports := l.Acked()
		return t.fleet.ExportStart(t.fleet.Exports + exports).Add(-time.Second)
	}}
	return alongside(ctx, l.Send, func(ctx context.Context, _ <-chan struct{}) error {
		var asking sync.WaitGroup
		defer asking.Wait()
		asking.Go(func() { ask(ctx, state) })
		if err := call.Sleep(ctx, time.Until(state.until)); err != nil {
			return err
		}
		acked, _ := l.Acked()
		t.samples.add(held, float64(acked)*perRequest/time.Since(began).Seconds())
		return nil
	})
}

// alerts has each client ask again as soon as it has an answer.
func (t *trial) alerts(ctx context.Context) {
	clients := make([]timing, alertClients)
	var took time.Duration
	err := t.ingesting(ctx, Alerts, AlertsHeldRate, func(ctx context.Context, l live) {
		began := time.Now()
		var group sync.WaitGroup
		for i := range clients {
			g, rng := &clients[i], rand.New(rand.NewPCG(t.Seed, uint64(i)))
			g.api = t.promQL()
			group.Go(func() {
				for more := true; more; more = g.err == nil && l.goesOn(ctx) {
					g.query = query.Alert(rng)
					g.try(ctx, l.newest().Add(-time.Duration(rng.IntN(alertSetBack))*time.Second), true)
				}
			})
		}
		group.Wait()
		took = time.Since(began)
	})
	var tries []query.Try
	for _, g := range clients {
		tries, err = append(tries, g.tries...), cmp.Or(err, g.err)
	}
	if err == nil {
		err = t.promQL().Check(t.whole, tries...)
	}
	if err != nil {
		t.fail(t.subject(), err, AlertRate, AlertP99, AlertsHeldRate)
		return
	}
	t.samples.add(AlertRate, float64(len(tries))/took.Seconds())
	t.samples.add(AlertP99, percentile(milliseconds(tries), 0.99))
	t.witness(spread(tries, alertWitnesses), AlertRate, AlertP99)
}

// busy has one client ask the queries in turn, in whole rounds so that every system gets the same mix.
func (t *trial) busy(ctx context.Context, queries []query.Query) {
	timings := t.timings(Busy, queries)
	working := func(g *timing) bool { return g.err == nil }
	sendErr := t.ingesting(ctx, Busy, BusyHeldRate, func(ctx context.Context, l live) {
		// An export lasts 15 s of the data's time, which leaves a new end for each of the rounds during one.
		for round := 0; round == 0 || l.goesOn(ctx) && slices.ContainsFunc(timings, working); round++ {
			for _, g := range timings {
				g.try(ctx, l.newest().Add(-time.Duration(round%15)*time.Second), true)
			}
		}
	})
	if sendErr != nil {
		t.fail(t.subject(), sendErr, BusyHeldRate)
	}
	all := map[Language][]float64{}
	for _, g := range timings {
		err := cmp.Or(sendErr, g.err)
		if err == nil {
			err = g.api.Check(t.whole, g.tries...)
		}
		if err != nil {
			t.fail(t.subject(), err, g.figure, BusyP90(g.language))
			continue
		}
		took := milliseconds(g.tries)
		t.samples.add(g.figure, took...)
		all[g.language] = append(all[g.language], took...)
		if g.language == PromQL {
			t.witness(spread(g.tries, busyWitnesses), g.figure, BusyP90(PromQL))
		}
	}
	for language, took := range all {
		t.samples.add(BusyP90(language), percentile(took, 0.9))
	}
}

// spread picks at most n tries, evenly and with the last.
func spread(tries []query.Try, n int) []query.Try {
	picked := make([]query.Try, min(n, len(tries)))
	for i := range picked {
		picked[i] = tries[(i+1)*len(tries)/len(picked)-1]
	}
	return picked
}
