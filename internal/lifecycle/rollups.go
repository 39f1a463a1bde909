package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const rollEvery = time.Minute

// Roller makes and removes rollups. Each of its jobs can be cut short at any moment, or run twice.
type Roller struct {
	db     *storage.Client
	book   *coverage.Book
	upkeep Upkeep
	jobs   *prometheus.CounterVec
}

// NewRoller returns one that has not begun.
func NewRoller(db *storage.Client, book *coverage.Book, upkeep Upkeep, registerer prometheus.Registerer) *Roller {
	return &Roller{db, book, upkeep, promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "gaugehouse_rollup_jobs_total", Help: "Jobs that rolled up or rewrote a day, by outcome.",
	}, []string{"outcome"})}
}

// Run keeps up until ctx ends.
func (r *Roller) Run(ctx context.Context, logger *slog.Logger) {
	for tick := time.Tick(rollEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if err := r.catchUp(ctx, false); err != nil && ctx.Err() == nil && !errors.Is(err, storage.ErrUnavailable) {
			logger.Warn("rollups fell behind, and will be tried again; queries read the points meanwhile", "error", err)
		}
	}
}

// CatchUp rolls up every hour that is over, at once.
func (r *Roller) CatchUp(ctx context.Context) error { return r.catchUp(ctx, true) }

// catchUp goes on past a day that fails, as one on a disk that is away would.
func (r *Roller) catchUp(ctx context.Context, eager bool) error {
	unrolled := func() ([]coverage.Work, error) { return r.book.Unrolled(ctx, time.Now(), eager) }
	scattered := func() ([]coverage.Work, error) { return r.book.Scattered(ctx, eager) }
	return errors.Join(
		r.inSteps(ctx, unrolled, func(w coverage.Work) error { return r.roll(ctx, w) }),
		r.inSteps(ctx, scattered, func(w coverage.Work) error { return r.rewrite(ctx, w, nil) }),
		r.upkeep.Do(ctx, func() error { return r.Sweep(ctx) }))
}

// inSteps does a day in each turn, and asks anew in each what is due, since other jobs come between.
func (r *Roller) inSteps(ctx context.Context, due func() ([]coverage.Work, error), do func(coverage.Work) error) (failed error) {
	for before, more := schema.QueryLimit.Hour().Day(), true; more && ctx.Err() == nil; {
		more = false
		err := r.upkeep.Do(ctx, func() error {
			all, err := due()
			for _, w := range all {
				if w.Day < before && !more || w.Day == before && more {
					before, more, err = w.Day, true, errors.Join(err, do(w))
				}
			}
			return err
		})
		if failed = errors.Join(failed, err); errors.Is(err, storage.ErrUnavailable) {
			break
		}
	}
	return errors.Join(failed, context.Cause(ctx))
}

// The methods below are for a caller that has the upkeep's turn.

// Complete rolls up all that a project has of the days before one, so that their points can go.
func (r *Roller) Complete(ctx context.Context, project schema.Project, before schema.Day) error {
	all, err := r.book.Unrolled(ctx, time.Now(), true)
	for _, w := range all {
		for _, other := range w.Projects {
			if err == nil && other == project && w.Day < before {
				err = r.roll(ctx, coverage.Work{Day: w.Day, Hours: w.Hours, Projects: []schema.Project{project}})
			}
		}
	}
	return err
}

// Rewrite replaces a project's rollups of a day by a copy that lacks some hours of each series, and all that is
// stale. Reads change to the copy at once, but for what is cached. The old rows stay until a sweep.
func (r *Roller) Rewrite(ctx context.Context, project schema.Project, day schema.Day, dropped func(schema.SeriesID) schema.DayMask) error {
	return r.rewrite(ctx, coverage.Work{Day: day, Hours: schema.WholeDay, Projects: []schema.Project{project}}, dropped)
}

// Sweep removes from the disk the rows of jobs that own no hour.
func (r *Roller) Sweep(ctx context.Context) error {
	return r.book.Sweep(ctx, func(day schema.Day, kept map[schema.Project][]int64) error {
		if err := storage.CheckRoom(ctx, r.db, schema.RollupsTable); err != nil {
			return err
		}
		var projects, jobs []string
		for project, own := range kept {
			projects = append(projects, project.String())
			for _, job := range own {
				jobs = append(jobs, fmt.Sprint(project, " ", job))
			}
		}
		return r.db.Run(ctx, storage.Statement{
			SQL: `ALTER TABLE rollups DELETE IN PARTITION ID {week:String} WHERE day = {day:Int32} AND has(splitByChar(',', {projects:String}), project)
				AND NOT has(splitByChar(',', {jobs:String}), concat(project, ' ', toString(job)))`,
			Parameters: map[string]any{"week": day.Week(), "day": day, "projects": strings.Join(projects, ","), "jobs": strings.Join(jobs, ",")},
			Settings:   map[string]string{"mutations_sync": "2"},
			EachShard:  true,
		}, nil, nil)
	})
}
