// Package export moves staged points to the lake, and keeps the lake in order.
//
// Every step can be cut short and run again: a staged point is dropped only once the lake has it, and the lake
// takes no point twice.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// exportEvery leaves a minute of the five within which a point is in the lake. The cost is mostly for each series.
	exportEvery = 4 * time.Minute
	retryAfter  = time.Minute
	// stepTime is how long a project goes on to further hours before it commits, and gives up the upkeep's turn.
	stepTime = 2 * time.Second
	// keptDescribed bounds what one pass keeps for the next of the attributes that it has read.
	keptDescribed = 32 << 20
)

// Ingester is what stages points.
type Ingester interface {
	// FlushStaged returns once the staging tables have all that was acknowledged for them.
	FlushStaged(context.Context) error
	CloseRound(latestSeen int64) int64
}

// Config is what a Job runs with.
type Config struct {
	Lake       *lake.Lake
	ClickHouse storage.Runner
	Ingester   Ingester
	Upkeep     lifecycle.Upkeep
	// Settle makes the aggregates whole for all that was staged. The points of the projects that it returns
	// stay staged, and after an error all do. It may be nil.
	Settle func(context.Context) (failed map[schema.Project]error, _ error)
	// CheckDeletes fails while a delete of some time is still to be applied, which would take later writes from the lake.
	CheckDeletes func(project schema.Project, from, to schema.UnixMilli) error
	Horizons     func(schema.Project, time.Time) schema.Horizons
	// DiscardedHold is how long after its last insert a partition of discarded points stays.
	DiscardedHold time.Duration
	Logger        *slog.Logger
	Registerer    prometheus.Registerer
}

// Job is the only one that appends to its lake.
type Job struct {
	Config
	failures *prometheus.CounterVec
	// caughtUp is the Unix time before which the lake has all that was acknowledged, or else that of the start.
	caughtUp atomic.Int64

	// exporting is held for a pass, and guards described, and exported, which has for each side the first round that the lake may lack.
	exporting *semaphore.Weighted
	exported  map[schema.Project]int64
	described map[schema.Project]*descriptions
	// maintaining is held for a pass over the tables.
	maintaining *semaphore.Weighted
}

// New returns one that does nothing until it is run.
func New(cfg Config) *Job {
	with := promauto.With(cfg.Registerer)
	j := &Job{
		Config: cfg, exporting: semaphore.NewWeighted(1), maintaining: semaphore.NewWeighted(1), exported: map[schema.Project]int64{},
		failures: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gaugehouse_lake_failures_total", Help: "Passes over the lake that failed for some project, by what they were for.",
		}, []string{"job"}),
	}
	j.caughtUp.Store(time.Now().Unix())
	j.failures.WithLabelValues(exportJob)
	j.failures.WithLabelValues(maintenanceJob)
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "gaugehouse_lake_lag_seconds", Help: "Time since the last export that left nothing behind began, or since the start.",
	}, func() float64 { return float64(time.Now().Unix() - j.caughtUp.Load()) })
	return j
}

const exportJob, maintenanceJob = "export", "maintenance"

// Run exports, and beside that maintains the tables, until ctx ends.
func (j *Job) Run(ctx context.Context) {
	var both sync.WaitGroup
	both.Go(func() { j.repeat(ctx, exportJob, retryAfter, exportEvery, j.Export) })
	both.Go(func() {
		j.repeat(ctx, maintenanceJob, 0, maintainEvery, func(ctx context.Context) error { return j.Maintain(ctx, time.Now()) })
	})
	both.Wait()
}

func (j *Job) repeat(ctx context.Context, name string, wait, every time.Duration, pass func(context.Context) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		began, rest := time.Now(), every
		if err := pass(ctx); err != nil && ctx.Err() == nil {
			j.Logger.Warn("a pass over the lake failed, and will be tried again", "job", name, "error", err)
			rest = retryAfter
		}
		wait = rest - time.Since(began)
	}
}

func (j *Job) count(ctx context.Context, name string, err error) error {
	if err != nil && ctx.Err() == nil {
		j.failures.WithLabelValues(name).Inc()
	}
	return err
}

// Export puts in the lake all that was acknowledged before it began. A project that fails holds up no other.
func (j *Job) Export(ctx context.Context) error {
	if j.exporting.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer j.exporting.Release(1)
	return j.count(ctx, exportJob, j.export(ctx))
}

func (j *Job) export(ctx context.Context) error {
	began := time.Now()
	// What one tenant's ingesters cannot flush goes to a later round.
	failed := j.Ingester.FlushStaged(ctx)
	open, closed, err := j.closeRound(ctx)
	if err != nil {
		return err
	}
	var behind map[schema.Project]error
	var unsettled error
	if j.Settle != nil {
		behind, unsettled = j.Settle(ctx)
	}
	waiting, err := j.sidesOf(ctx, closed, open, len(behind) > 0)
	if err != nil {
		return errors.Join(unsettled, err)
	}
	if failed = errors.Join(failed, j.exportSides(ctx, waiting, open)); ctx.Err() != nil {
		return cmp.Or(failed, context.Cause(ctx))
	} else if failed == nil {
		j.caughtUp.Store(began.Unix())
	}
	if unsettled != nil {
		return errors.Join(failed, fmt.Errorf("complete the aggregates: %w", unsettled))
	}
	for project, err := range behind {
		failed = errors.Join(failed, fmt.Errorf("complete the aggregates of %s: %w", project, err))
	}
	return errors.Join(failed, j.drop(ctx, closed, waiting, func(side schema.Project, round int64) bool {
		return behind[side.Owner()] != nil || side.Side() != schema.Discarded && round >= j.exported[side]
	}))
}

func (j *Job) exportSides(ctx context.Context, all []stagedSide, open int64) (failed error) {
	earlier, room := j.described, keptDescribed
	j.described = map[schema.Project]*descriptions{}
	for _, side := range all {
		if side.Side() == schema.Discarded || ctx.Err() != nil {
			continue
		}
		known := cmp.Or(earlier[side.Project], newDescriptions(j.ClickHouse, side.Project))
		if err := j.exportSide(ctx, side, open, known); err != nil {
			failed = errors.Join(failed, fmt.Errorf("export %s: %w", side.Owner(), err))
		} else if known.size() <= room {
			j.described[side.Project], room = known, room-known.size()
		}
	}
	return failed
}

func (j *Job) exportSide(ctx context.Context, side stagedSide, open int64, known *descriptions) error {
	source := &source{job: j, side: side.Project, firstRound: j.exported[side.Project], endRound: open, descriptions: known}
	if side.rounds[len(side.rounds)-1] < source.firstRound {
		return nil
	}
	parts, err := source.parts(ctx)
	for err == nil && len(parts) > 0 {
		err = j.Upkeep.Do(ctx, func() (err error) {
			parts, err = j.step(ctx, source, parts)
			return err
		})
	}
	if err == nil {
		j.exported[side.Project] = open
	}
	return err
}

// step commits the first of some parts, and returns the others.
func (j *Job) step(ctx context.Context, source *source, parts []part) ([]part, error) {
	change, err := j.Lake.Begin(ctx, source.side)
	if err != nil {
		return nil, err
	}
	defer change.Close()
	for began := time.Now(); len(parts) > 0 && time.Since(began) < stepTime; parts = parts[1:] {
		p := parts[0]
		if err := j.CheckDeletes(source.side.Owner(), p.hour.Start(), (p.hour+1).Start()-1); err != nil {
			return nil, err
		}
		if err := change.Append(ctx, p.hour, func(each func(*lake.Series) error) error { return source.read(ctx, p, each) }); err != nil {
			return nil, err
		}
	}
	return parts, change.Commit(ctx)
}
