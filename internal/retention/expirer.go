package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/semaphore"

	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	expireEvery = 15 * time.Minute
	// inFlight is left for writes that were admitted just before their day expired.
	inFlight = 10 * time.Minute
	// discardedFor is how long what describes discarded points stays, which is well past the points themselves.
	discardedFor = model.Duration(48 * time.Hour)
)

// Ingester is what holds points that are not yet stored.
type Ingester interface {
	Flush(context.Context) error
	Sync(ctx context.Context, project schema.Project, through schema.UnixMilli) error
	// ForgetMetadata makes later flushes write the metadata of their points again.
	ForgetMetadata()
}

// Config is what an Expirer runs with.
type Config struct {
	Keeper     *Keeper
	ClickHouse storage.Runner
	Ingester   Ingester
	Book       *coverage.Book
	Roller     *lifecycle.Roller
	Upkeep     lifecycle.Upkeep
	Lake       *lake.Lake
	// ForgetExpired drops what is known of aggregated metrics of which nothing is left.
	ForgetExpired func(context.Context) error
	// FileIsBad reports whether the configuration file may say something else than is in force.
	FileIsBad  func() bool
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Expirer frees the disk. It can be cut short at any moment.
type Expirer struct {
	Config
	clock   atomic.Pointer[clock]
	passes  *prometheus.CounterVec
	removed *prometheus.CounterVec
	lag     prometheus.Gauge

	// passing guards ticked, and is held for a whole pass.
	passing *semaphore.Weighted
	ticked  time.Time
}

// NewExpirer takes a keeper that follows the control state.
func NewExpirer(cfg Config) *Expirer {
	with := promauto.With(cfg.Registerer)
	e := &Expirer{
		Config: cfg, passing: semaphore.NewWeighted(1), ticked: time.Now(),
		passes: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gaugehouse_expiry_passes_total", Help: "Passes over the stored data to free what has expired, by outcome.",
		}, []string{"outcome"}),
		removed: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gaugehouse_expiry_partitions_total", Help: "Days of a table that expiry dropped whole, or deleted from.",
		}, []string{"by"}),
		lag: with.NewGauge(prometheus.GaugeOpts{
			Name: "gaugehouse_expiry_lag_seconds", Help: "How far expiry is behind the clock, after a stop or a jump of the clock.",
		}),
	}
	e.clock.Store(new(clock))
	watch(cfg.Keeper.store, clockKind, func(_ gatekeeper.Scope, c clock) { e.clock.Store(&c) })
	return e
}

// Run makes a pass now and then until ctx ends.
func (e *Expirer) Run(ctx context.Context) {
	for tick := time.Tick(expireEvery); ; {
		if err := e.Pass(ctx, false); err != nil && ctx.Err() == nil && !errors.Is(err, storage.ErrUnavailable) {
			e.Logger.Warn("expired data could not be freed, and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

var errBadFile = errors.New("nothing expires while the configuration file is bad: the log says why it is")

// Pass frees what has expired. With atOnce, it believes the clock and ends the grace period.
func (e *Expirer) Pass(ctx context.Context, atOnce bool) (err error) {
	if e.passing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer e.passing.Release(1)
	defer func() { e.passes.WithLabelValues(map[bool]string{false: "done", true: "failed"}[err != nil]).Inc() }()
	elapsed := time.Since(e.ticked)
	if e.ticked = e.ticked.Add(elapsed); e.FileIsBad() {
		return errBadFile
	}
	// Without the control state, a project's longer retention would not be known.
	if err := e.Keeper.store.Sync(ctx); err != nil {
		return err
	}
	if atOnce {
		if err := e.Ingester.Flush(ctx); err != nil {
			return err
		}
	}
	now, uptime := e.tick(elapsed, atOnce)
	held, err := inventory(ctx, e.ClickHouse, ago(now, shortest).Hour().Day())
	if err != nil {
		return err
	}
	projects := map[schema.Project]bool{}
	for _, day := range held {
		for _, project := range day {
			projects[project.Owner()] = true
		}
	}
	// While the lake is away, the tables expire all the same.
	inLake, unlisted := e.Lake.Projects(ctx)
	for _, project := range inLake {
		projects[project] = true
	}
	for project := range projects {
		e.Keeper.changeOnDisk(project, func(d *onDisk) {
			if policy := e.Keeper.Of(project); atOnce {
				d.settle(policy)
			} else {
				d.follow(policy, uptime)
			}
		})
	}
	return errors.Join(e.freeDays(ctx, held, now), unlisted, e.freeLake(ctx, inLake, now), e.ForgetExpired(ctx))
}

// tick returns the time that expiry may go by.
func (e *Expirer) tick(elapsed time.Duration, atOnce bool) (now time.Time, uptime time.Duration) {
	now = time.Now().UTC()
	c := e.clock.Load().advance(now, elapsed)
	if atOnce {
		c.Trusted = now
	}
	put(e.Keeper.store, clockKind, wholeServer, c)
	lag := max(0, now.Sub(c.Trusted))
	if e.lag.Set(lag.Seconds()); lag > grace {
		e.Logger.Warn("the clock has jumped or the server was stopped, so expiry is catching up slowly; "+
			"if the clock is right, 'gaugehouse retention expire' frees the disk now", "behind", lag.Round(time.Hour))
	}
	if !atOnce {
		lag += inFlight
	}
	return now.Add(-lag), c.Uptime
}

// freeDays takes a turn of the upkeep for each day, the oldest first.
func (e *Expirer) freeDays(ctx context.Context, held map[schema.Day][]schema.Project, now time.Time) error {
	unflushed := map[schema.Tenant]error{}
	var postponed error
	for _, day := range slices.Sorted(maps.Keys(held)) {
		if len(e.due(e.Keeper.rules.Load(), day, held[day], now).points) == 0 {
			continue
		}
		err := e.Upkeep.Do(ctx, func() error {
			if e.FileIsBad() {
				return errBadFile
			}
			pinned := e.Keeper.pin()
			defer e.Keeper.unpin()
			s := e.due(pinned, day, held[day], now)
			s.isClosed, s.unflushed = day < ago(now, pinned.longestPoints()).Hour().Day(), unflushed
			err := s.run(ctx)
			postponed = cmp.Or(postponed, s.postponed)
			return err
		})
		if err != nil {
			return fmt.Errorf("expire %.10s: %w", day.FirstHour().Start().Nano().RFC3339(), err)
		}
	}
	return errors.Join(append(slices.Collect(maps.Values(unflushed)), postponed)...)
}

// due takes the sides of projects, each of which goes by its owner.
func (e *Expirer) due(r *rules, day schema.Day, projects []schema.Project, now time.Time) *step {
	s := &step{Expirer: e, day: day}
	for _, project := range projects {
		state, side := e.Keeper.onDisk(project.Owner()), project.Side()
		policy, _ := r.resolve(gatekeeper.ScopeOf(project.Owner()))
		policy = policy.atLeast(state.Kept)
		// Points before the watermark can never be read again, however long retention has become.
		switch losesPoints := day < max(state.Whole, ago(now, policy.Points).Hour().Day()); {
		// A staged side has no rollups.
		case day < ago(now, policy.Rollups).Hour().Day(), side.IsStaged() && losesPoints, side == schema.Discarded && day < ago(now, discardedFor).Hour().Day():
			s.points, s.whole = append(s.points, project), append(s.whole, project)
		case day >= state.Freed && losesPoints:
			s.points, s.rolled = append(s.points, project), append(s.rolled, project)
		}
	}
	return s
}
