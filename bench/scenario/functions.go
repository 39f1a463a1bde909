package scenario

import (
	"context"
	"runtime"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

const (
	// There are many functions, so each gets few tries unless it is fast.
	functionTries  = 3
	functionTryFor = 200 * time.Millisecond
)

// functions times Gaugehouse hot, cold and cached, or else the twins, with which it compares Gaugehouse's answers.
func (t *trial) functions(ctx context.Context, queries []query.Query) {
	if !t.ours() {
		t.twins(ctx, queries)
		return
	}
	timeAll := func(s Scenario, source string, err error) {
		for _, q := range queries {
			g := &timing{query: q, language: JSON, api: query.Language{JSON: t.json()}, figure: Took(s, q.Name, JSON), err: err}
			if t.timeFunction(ctx, g, source) {
				t.witness(g.tries[:1], g.figure)
			}
		}
	}
	timeAll(Hot, "hot", nil)
	timeAll(Cold, "clickhouse", t.restart(ctx, noHotStore, noCache))
	timeAll(Cached, "clickhouse", t.restart(ctx, noHotStore))
}

func (t *trial) twins(ctx context.Context, queries []query.Query) {
	for _, q := range queries {
		g := &timing{query: q, language: PromQL, api: query.Twin{PromQL: t.promQL()}, figure: Took(Hot, q.Name, PromQL)}
		if q.PromQL == "" || !t.timeFunction(ctx, g, "") {
			continue
		}
		for _, w := range t.unconfirmed {
			if w.try.Name != q.Name {
				continue
			}
			if err := w.try.AgreesWith(g.tries[0]); err != nil {
				t.fail(Subject{t.variant, system.Gaugehouse}, err, w.figures...)
			}
		}
	}
}

// timeFunction reports whether it recorded the figure. The first try warms up, and is not timed.
func (t *trial) timeFunction(ctx context.Context, g *timing, source string) bool {
	runtime.GC() // so that our collector does not run on the clock
	g.try(ctx, t.fleet.End(), false)
	began := time.Now()
	for i := 1; i <= MaxTries && g.err == nil && (i <= min(t.Tries, functionTries) || time.Since(began) < functionTryFor); i++ {
		g.try(ctx, t.fleet.End().Add(-query.FunctionSetBack(i)), false)
	}
	if g.err == nil {
		g.err = g.api.Check(t.fleet, g.tries[0], g.tries[len(g.tries)-1])
	}
	if g.err == nil {
		g.err = g.answeredFrom(source)
	}
	if g.err != nil {
		t.fail(t.subject(), g.err, g.figure)
		return false
	}
	t.samples.add(g.figure, milliseconds(g.tries[1:])...)
	return true
}
