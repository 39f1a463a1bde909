package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/load"
	"gitlab.com/gaugehouse/gaugehouse/bench/noise"
	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// Phase says what the noisy tenant does meanwhile.
type Phase string

// The phases of Neighbour.
const (
	Idle  Phase = "idle"
	Noisy Phase = "beside the noise"
)

const (
	// NoisyLimit is the noisy tenant's points_per_second, and NoisyExcess how many times that it offers.
	// The limit and the length of a phase shrink with the fleet.
	NoisyLimit, NoisyExcess = 100_000, 10

	noisyTenant  = "noisy"
	noisyProject = noisyTenant + "/app"
	noisyReaders = 100
	// savedUp is how much of its limit a tenant may spend at once.
	savedUp = time.Minute
	// noisyFor is how long its new points last after that. Then it sends them again.
	noisyFor = 70 * time.Second

	// A phase has 1,200 of the first query and 400 of the second.
	calmFor, calmEvery = 40 * time.Second, 25 * time.Millisecond
	calmRound          = 4
)

// neighbour has the loaded fleet be the calm tenant, and loads it again as the noisy one.
func (t *trial) neighbour(ctx context.Context, queries []query.Query) {
	if err := t.besideNoise(ctx, queries); err != nil {
		figures := []Figure{CalmRefused, NoisyMemory, NoisyOffered, NoisyAccepted, NoisyAnswered, NoisyShed}
		for _, q := range queries {
			figures = append(figures, CalmP99(q.Name, Idle), CalmP99(q.Name, Noisy))
		}
		t.fail(t.subject(), err, figures...)
	}
}

// share is the fleet's size, over its full size.
func (t *trial) share() float64 { return float64(t.fleet.Pods) / float64(t.variant.Spec.Pods) }

func (t *trial) besideNoise(ctx context.Context, queries []query.Query) error {
	noisy, err := t.prepareNoise(ctx)
	if err != nil {
		return err
	}
	defer noisy.Stop()
	if err := t.system.Rest(ctx); err != nil {
		return err
	}

	requests := t.requests[t.fleet.Exports:]
	writes := load.New(t.exporter, requests, load.Every(workload.Interval/time.Duration(len(requests[0])), time.Now()))
	writing, stopWriting := context.WithCancel(ctx)
	written := make(chan error, 1)
	go func() { written <- writes.Send(writing) }()
	ask := func(ctx context.Context, p Phase) error { return t.askCalmly(ctx, p, queries, writes) }

	if err = ask(ctx, Idle); err == nil {
		err = alongside(ctx, func(ctx context.Context) error { return t.duringNoise(ctx, noisy, ask) },
			func(_ context.Context, over <-chan struct{}) error {
				peak, err := t.peakMemory(over)
				t.samples.add(NoisyMemory, float64(peak)/(1<<20))
				return err
			})
	}
	stopWriting()
	if writeErr := <-written; !errors.Is(writeErr, context.Canceled) {
		err = cmp.Or(err, writeErr)
	}
	t.samples.add(CalmRefused, float64(writes.Retries()))
	return err
}

// prepareNoise loads the noisy tenant's hour before it limits it.
func (t *trial) prepareNoise(ctx context.Context) (*noise.Process, error) {
	requests := make([][]workload.Request, len(t.requests))
	for export := range requests {
		requests[export] = slices.Clone(t.requests[export])
		for batch := range requests[export] {
			requests[export][batch].Project = noisyProject
		}
	}
	if err := load.New(t.exporter, requests[:t.fleet.Exports], load.FullSpeed).Send(ctx); err != nil {
		return nil, err
	}
	limit := NoisyLimit * t.share()
	config := fmt.Sprintf("tenants:\n  %s:\n    limits: {points_per_second: %.0f}\n", noisyTenant, limit)
	if err := errors.Join(t.system.Flush(ctx), t.system.Configure(ctx, config)); err != nil {
		return nil, err
	}

	plan := noise.Plan{Writers: make([][]call.Request, len(requests[0])),
		Gap: time.Duration(float64(t.fleet.PointsPerExport()) / (NoisyExcess * limit) * float64(time.Second))}
	for _, batches := range requests[t.fleet.Exports:] {
		for batch, request := range batches {
			plan.Writers[batch] = append(plan.Writers[batch], load.HTTP{URL: t.system.OTLPURL}.Call(request))
		}
	}
	for i := range noisyReaders {
		request, err := t.promQL().Call(query.Costly[i%len(query.Costly)], noisyProject, t.fleet.End().Add(-setBack(i)))
		if err != nil {
			return nil, err
		}
		plan.Readers = append(plan.Readers, request)
	}
	return noise.Start(plan)
}

// duringNoise asks once the noisy tenant has spent what it had saved up.
func (t *trial) duringNoise(ctx context.Context, noisy *noise.Process, ask func(context.Context, Phase) error) error {
	before, err := noisy.Counts()
	for began := time.Now(); err == nil && before.OverLimit == 0; {
		if time.Since(began) > 2*savedUp {
			return fmt.Errorf("the noisy tenant has not reached its limit: %+v", before)
		}
		if err = call.Sleep(ctx, time.Second); err == nil {
			before, err = noisy.Counts()
		}
	}
	if err != nil {
		return err
	}
	began := time.Now()
	if err := ask(ctx, Noisy); err != nil {
		return err
	}
	after, err := noisy.Counts()
	seconds := time.Since(began).Seconds()
	perRequest := float64(t.fleet.PointsPerExport()) / float64(len(t.requests[0]))
	accepted, refused := after.Writes.Accepted-before.Writes.Accepted, after.Writes.Refused-before.Writes.Refused
	t.samples.add(NoisyOffered, float64(accepted+refused)*perRequest/seconds)
	t.samples.add(NoisyAccepted, float64(accepted)*perRequest/seconds)
	t.samples.add(NoisyAnswered, float64(after.Reads.Accepted-before.Reads.Accepted)/seconds)
	t.samples.add(NoisyShed, float64(after.Reads.Refused-before.Reads.Refused)/seconds)
	return err
}

// askCalmly sends each query when it is due, whether or not earlier ones are answered, so that a stall counts in full.
func (t *trial) askCalmly(ctx context.Context, p Phase, queries []query.Query, writes *load.Load) error {
	t.logf("calm tenant: %s", p)
	slots := make([]timing, int(t.share()*float64(calmFor/calmEvery)))
	runtime.GC() // so that our collector does not run on the clock
	var asking sync.WaitGroup
	began := time.Now()
	for i := range slots {
		if call.Sleep(ctx, time.Until(began.Add(time.Duration(i)*calmEvery))) != nil {
			break
		}
		g := &slots[i]
		g.api, g.query = t.promQL(), queries[0]
		if i%calmRound == 0 {
			g.query = queries[len(queries)-1]
		}
		_, exports := writes.Acked()
		end := t.fleet.ExportStart(t.fleet.Exports + exports).Add(-time.Second - setBack(i))
		asking.Go(func() { g.try(ctx, end, true) })
	}
	asking.Wait()
	tries := map[string][]query.Try{}
	for _, g := range slots {
		if err := cmp.Or(ctx.Err(), g.err); err != nil {
			return err
		}
		tries[g.query.Name] = append(tries[g.query.Name], g.tries...)
	}
	for name, tries := range tries {
		if err := t.promQL().Check(t.whole, tries...); err != nil {
			return err
		}
		t.samples.add(CalmP99(name, p), percentile(milliseconds(tries), 0.99))
	}
	return nil
}
