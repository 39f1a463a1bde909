package scenario

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/load"
	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

const (
	// MonthDays is the history for which Month's targets are set.
	MonthDays = 30
	// spareDays of retention keep the first points, and the ranges that begin before them, from expiring.
	spareDays       = 2
	dashboardRounds = 5
)

// month puts a long history through each system in turn.
func (r *run) month(ctx context.Context) error {
	spec := r.variant.Spec
	spec.Seed, spec.Exports = r.Seed, r.Days*spec.Exports
	spec.Start = time.Now().Truncate(spec.Every).Add(-time.Duration(spec.Exports) * spec.Every)
	r.Log.Printf("%s: generating %d points, from %d to %d", r.variant.Name, spec.Points(), spec.Start.Unix(), spec.End().Unix())
	r.fleet = workload.New(spec)
	r.results.Points[r.variant] = spec.Points()
	for _, kind := range r.Systems {
		if err := r.monthOn(ctx, kind); err != nil {
			return fmt.Errorf("%s: %w", r.variant.Name, err)
		}
	}
	return nil
}

func (r *run) monthOn(ctx context.Context, kind *system.Kind) (err error) {
	options := []system.Option{system.Retaining(r.Days + spareDays)}
	if kind == system.Gaugehouse {
		options = append(options, system.With(noRollups)) // They are made later, and timed apart.
	}
	t, err := r.start(ctx, kind, options...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.stop()) }()
	if err = t.system.Explain(t.playMonth(ctx)); err == nil {
		r.results.add(t.subject(), t.samples)
	}
	if r.Hold {
		err = errors.Join(err, hold(ctx, []*trial{t}))
	}
	return err
}

// playMonth leaves Gaugehouse with its cache off.
func (t *trial) playMonth(ctx context.Context) error {
	if err := t.storeHistory(ctx, t.fleet.Exports); err != nil {
		return err
	}
	t.logf("checking")
	if err := t.checkStored(ctx); err != nil {
		return err
	}
	if t.ours() {
		if err := t.againstATenth(ctx); err != nil {
			return err
		}
		if err := t.restart(ctx); err != nil {
			return err
		}
		t.dashboards(ctx, Cached)
		if err := t.restart(ctx, noCache); err != nil {
			return err
		}
	}
	t.dashboards(ctx, Month)
	return ctx.Err()
}

// storeHistory loads the fleet's last exports, rolls them up and merges them, and records what each costs.
func (t *trial) storeHistory(ctx context.Context, exports int) error {
	points := float64(exports * t.fleet.PointsPerExport())
	t.logf("loading %.0f points", points)
	l := load.New(t.exporter, t.fleet.Stream(t.fleet.Exports-exports), load.FullSpeed)
	if err := t.charge(ctx, CPU, points, l.Send, t.system.Flush); err != nil {
		return err
	}
	if t.ours() {
		t.logf("rolling up")
		if err := t.charge(ctx, RollupCPU, points, t.system.RollUp); err != nil {
			return err
		}
	}
	t.logf("merging")
	bytes, err := t.system.Compact(ctx)
	if err != nil {
		return err
	}
	if t.ours() {
		rollups, err := t.system.RollupBytes(ctx)
		if err != nil {
			return err
		}
		t.samples.add(RollupDisk, rollups/points)
		bytes -= rollups
	}
	t.samples.add(Disk, bytes/points)
	return nil
}

// charge records the CPU a point that some steps take, until merges rest.
func (t *trial) charge(ctx context.Context, figure Figure, points float64, steps ...func(context.Context) error) error {
	before, err := t.system.Usage()
	if err != nil {
		return err
	}
	for _, step := range append(steps, t.system.Rest) {
		if err := step(ctx); err != nil {
			return err
		}
	}
	after, err := t.system.Usage()
	if err != nil {
		return err
	}
	t.samples.add(figure, float64(after.CPU-before.CPU)/points)
	return nil
}

// planned returns those of the queries that Month is to ask.
func (t *trial) planned(queries []query.Query) (list []query.Query) {
	for _, q := range queries {
		if t.Queries.MatchString(q.Name) {
			list = append(list, q.For(t.fleet))
		}
	}
	return list
}

func (t *trial) dashboards(ctx context.Context, s Scenario) {
	apis := map[Language]query.API{PromQL: query.PanelsInPromQL{PromQL: t.promQL(), Exact: t.ours()}}
	if t.ours() {
		apis[JSON] = query.PanelsInJSON{JSON: t.json()}
	}
	for _, d := range query.Dashboards {
		t.logf("dashboard %s, %s", d.Name, s)
		for _, l := range []Language{JSON, PromQL} {
			if apis[l] == nil {
				continue
			}
			if panels := t.timeRounds(ctx, s, l, apis[l], t.planned(d.Panels)); t.ours() && len(panels) == len(d.Panels) {
				t.addUp(Took(s, d.Name, l), panels)
			}
		}
		if s != Cached {
			t.timeRounds(ctx, s, PromQL, apis[PromQL], t.planned([]query.Query{d.Narrow}))
		}
	}
}

// timeRounds asks the queries in turn, again and again with a later end. The first round warms up.
func (t *trial) timeRounds(ctx context.Context, s Scenario, l Language, api query.API, queries []query.Query) (timings []*timing) {
	for _, q := range queries {
		timings = append(timings, &timing{query: q, language: l, api: api, figure: Took(s, q.Name, l)})
	}
	runtime.GC() // so that our collector does not run on the clock
	for before := min(t.Tries, dashboardRounds); before >= 0; before-- {
		for _, g := range timings {
			g.try(ctx, g.query.EndOfRound(t.fleet, before), false)
		}
	}
	for _, g := range timings {
		t.record(g)
	}
	return timings
}

// record checks the tries, and keeps the times of all but the first.
func (t *trial) record(g *timing) {
	if g.err == nil {
		g.err = g.api.Check(t.fleet, g.tries...)
	}
	if g.err != nil {
		t.fail(t.subject(), g.err, g.figure)
		return
	}
	t.samples.add(g.figure, milliseconds(g.tries[1:])...)
}

// addUp records the time of each whole round.
func (t *trial) addUp(figure Figure, timings []*timing) {
	if i := slices.IndexFunc(timings, func(g *timing) bool { return g.err != nil }); i >= 0 {
		t.fail(t.subject(), timings[i].err, figure)
		return
	}
	rounds := make([]float64, len(timings[0].tries)-1)
	for _, g := range timings {
		for round, took := range milliseconds(g.tries[1:]) {
			rounds[round] += took
		}
	}
	t.samples.add(figure, rounds...)
}
