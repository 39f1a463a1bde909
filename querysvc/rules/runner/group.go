package runner

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/rules"
	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/rulefile"
)

// group is a running group. Only its evaluating goroutine touches its rules'
// state; others read what the rules publish.
type group struct {
	runner     *Runner
	key        Key
	definition *rulefile.Group
	logger     *slog.Logger
	rules      []*rule
	last       atomic.Pointer[Evaluation]
	// unsaved says that the state file is out of date.
	unsaved bool
	// sending keeps a repeat of a firing alert from following its resolution.
	sending sync.Mutex

	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (r *Runner) newGroup(key Key, definition *rulefile.Group) *group {
	g := &group{
		runner: r, key: key, definition: definition, unsaved: true,
		logger: r.Logger.With("project", key.Project.String(), "file", key.Namespace, "group", key.Name),
	}
	g.last.Store(&Evaluation{})
	for _, written := range definition.Rules {
		g.rules = append(g.rules, newRule(g, written))
	}
	return g
}

func (g *group) start() {
	ctx, cancel := context.WithCancel(context.Background())
	g.cancel = cancel
	g.running.Go(func() { g.evaluateOnTime(ctx) })
	g.running.Go(func() { g.resendOnTime(ctx) })
}

func stopAll(groups []*group) {
	for _, g := range groups {
		g.cancel()
	}
	for _, g := range groups {
		g.running.Wait()
	}
}

// slotAfter returns the next time to evaluate. The key sets where in the
// interval that falls, which spreads the groups out and outlasts restarts.
func (g *group) slotAfter(t time.Time) time.Time {
	every := g.definition.Every().Milliseconds()
	phase := int64(xxh3.HashString(g.key.ID()) % uint64(every))
	return time.UnixMilli(t.UnixMilli() - (t.UnixMilli()-phase)%every + every).UTC()
}

func (g *group) evaluateOnTime(ctx context.Context) {
	every := g.definition.Every()
	for slot := g.slotAfter(time.Now()); ; slot = slot.Add(every) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(slot)):
		}
		if late := time.Since(slot).Truncate(every); late > 0 {
			g.runner.metrics.missed.Add(float64(late / every))
			slot = slot.Add(late)
		}
		began := time.Now()
		for _, r := range g.rules {
			if g.evaluate(ctx, r, slot); ctx.Err() != nil {
				return
			}
		}
		g.last.Store(&Evaluation{At: began, Took: time.Since(began)})
	}
}

// evaluate runs a rule, saves and announces what changed, and writes its series.
func (g *group) evaluate(ctx context.Context, r *rule, slot time.Time) {
	began, before := time.Now(), r.published.Load()
	series, alerts, err := r.evaluate(ctx, slot)
	switch {
	case err != nil && ctx.Err() != nil:
		return
	case err == nil:
		g.unsaved = g.unsaved || !sameStates(before.Alerts, alerts)
		next := *before
		next.Alerts = alerts
		g.announce(r, &next)
		err = r.write(series, slot)
	}
	after := *r.published.Load()
	after.Evaluation, after.Err = Evaluation{At: began, Took: time.Since(began)}, err
	r.published.Store(&after)
	g.runner.metrics.observe(&after)
	if err != nil && (before.Err == nil || before.Err.Error() != err.Error()) {
		g.logger.Warn("a rule failed", "rule", r.Name(), "error", err)
	}
}

// end resolves the alerts and ends the series of the rules that had no
// successor. It reports whether it resolved any.
func (g *group) end() (resolved bool) {
	now := time.Now()
	for _, r := range g.rules {
		if r.handedOver {
			continue
		}
		var ended []*rules.Alert
		for _, alert := range r.published.Load().Alerts {
			if alert.State == rules.StateFiring {
				alert.State, alert.ResolvedAt = rules.StateInactive, now
				ended, resolved = append(ended, &alert), true
			}
		}
		g.send(r, ended)
		if err := r.write(nil, now); err != nil {
			g.logger.Warn("the series of a removed rule could not be ended", "rule", r.Name(), "error", err)
		}
	}
	return resolved
}
