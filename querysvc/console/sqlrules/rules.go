// Package sqlrules runs the recording rules that the server's configuration has in SQL.
package sqlrules

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"

	"gitlab.com/gaugehouse/gaugehouse/internal/sqltext"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/console"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/runner"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Config is what rules run with.
type Config struct {
	Console    *console.Console
	Appendable func(schema.Project) storage.AppendableV2
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Runner runs the rules that it was last given. The zero value is ready for Configure.
type Runner struct {
	mutex  sync.Mutex
	wanted []sqltext.Rule
	// changed is nil until Run.
	changed chan struct{}
}

// Configure replaces the rules. Those that are the same go on undisturbed.
func (r *Runner) Configure(rules []sqltext.Rule) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.wanted = rules
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Run returns once ctx has ended and every rule has stopped.
func (r *Runner) Run(ctx context.Context, cfg Config) {
	r.mutex.Lock()
	r.changed = make(chan struct{}, 1)
	r.mutex.Unlock()
	health := newHealth(cfg.Registerer)
	var running []*rule
	for {
		r.mutex.Lock()
		wanted := r.wanted
		r.mutex.Unlock()
		running = slices.DeleteFunc(running, func(old *rule) bool { return old.retireUnlessAmong(wanted) })
		for _, definition := range wanted {
			at := slices.IndexFunc(running, func(old *rule) bool { return old.records(definition) })
			if at < 0 {
				at, running = len(running), append(running, &rule{Config: cfg, health: health})
			}
			running[at].become(ctx, definition)
		}
		select {
		case <-r.changed:
		case <-ctx.Done():
			for _, one := range running {
				one.stop()
			}
			return
		}
	}
}

// rule is a running one. Its goroutine alone touches what follows stop.
type rule struct {
	Config
	sqltext.Rule
	health *health
	stop   func()

	written runner.Written
	// through is the end of the last interval that was tried, and failure is why that failed, if it did.
	through time.Time
	failure string
}

func (r *rule) records(other sqltext.Rule) bool {
	return r.Project == other.Project && r.Record == other.Record
}

// become keeps the series of an earlier definition, so that the next write ends those that it lacks.
func (r *rule) become(ctx context.Context, definition sqltext.Rule) {
	if r.Rule == definition {
		return
	}
	if r.stop != nil {
		r.stop()
	}
	r.Rule = definition
	r.health.add(definition)
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	r.stop = func() {
		cancel()
		running.Wait()
	}
	running.Go(func() { r.evaluateOnTime(ctx) })
}

func (r *rule) retireUnlessAmong(wanted []sqltext.Rule) (retired bool) {
	if slices.ContainsFunc(wanted, r.records) {
		return false
	}
	r.stop()
	r.health.remove(r.Rule)
	if err := r.write(nil, time.Now()); err != nil {
		r.Logger.Warn("the series of a removed SQL rule could not be ended", "project", r.Project.String(), "rule", r.Record, "error", err)
	}
	return true
}

// lastDue returns the end of the latest interval whose delay has passed. Intervals are counted from 1970.
func (r *rule) lastDue() time.Time {
	every := int64(r.Interval / time.Second)
	return time.Unix(time.Now().Add(-r.Delay).Unix()/every*every, 0)
}

// evaluateOnTime begins with the interval that was last due, so that a restart leaves no gap and a fault shows at once.
func (r *rule) evaluateOnTime(ctx context.Context) {
	for end := r.lastDue(); ; {
		// A new definition must not write a second value for a time, unless the old one wrote none.
		if end.After(r.through) || r.failure != "" {
			r.evaluate(ctx, end)
		}
		next := end.Add(r.Interval)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(next.Add(r.Delay))):
		}
		if end = r.lastDue(); end.After(next) {
			r.health.missed(r.Rule, int(end.Sub(next)/r.Interval))
		} else {
			end = next
		}
	}
}

func (r *rule) evaluate(ctx context.Context, end time.Time) {
	began := time.Now()
	series, err := query(ctx, r.Console, r.Rule, end)
	if ctx.Err() != nil {
		return
	} else if err == nil {
		err = r.write(series, end)
	}
	r.health.observe(r.Rule, time.Since(began), len(series), err)
	before := r.failure
	if r.through, r.failure = end, ""; err != nil {
		r.failure = err.Error()
	}
	if logger := r.Logger.With("project", r.Project.String(), "rule", r.Record); err != nil && r.failure != before {
		logger.Warn("an SQL rule failed", "error", err)
	} else if err == nil && before != "" {
		logger.Info("an SQL rule works again")
	}
}

func (r *rule) write(series promql.Vector, at time.Time) error {
	if len(series) == 0 && len(r.written) == 0 {
		return nil
	}
	return r.written.Write(r.Appendable(r.Project), series, at)
}
