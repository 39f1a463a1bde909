package export

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	maintainEvery = 2 * time.Minute
	// compactTime is how long a project goes on to further hours before the others have their turn.
	compactTime = 30 * time.Second
)

// Maintain reads each table that is not yet in memory, merges its small files, and removes those that are of no use.
// It goes by the time that it is given for which hours are over, and for how long files have lingered.
func (j *Job) Maintain(ctx context.Context, now time.Time) error {
	began := time.Now()
	return j.eachTable(ctx, func(project schema.Project) error {
		return errors.Join(j.compact(ctx, project, now, compactTime), j.Lake.Tidy(ctx, project, now.Add(time.Since(began))))
	})
}

// CompactAll merges the files of every hour as if it were over.
func (j *Job) CompactAll(ctx context.Context) error {
	never := time.UnixMilli(int64(schema.QueryLimit))
	return j.eachTable(ctx, func(project schema.Project) error { return j.compact(ctx, project, never, time.Until(never)) })
}

func (j *Job) eachTable(ctx context.Context, do func(schema.Project) error) error {
	if j.maintaining.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer j.maintaining.Release(1)
	projects, failed := j.Lake.Projects(ctx)
	for _, project := range projects {
		if err := do(project); err != nil {
			if failed = errors.Join(failed, fmt.Errorf("maintain %s: %w", project, err)); ctx.Err() != nil {
				break
			}
		}
	}
	return j.count(ctx, maintenanceJob, failed)
}

// compact takes the upkeep's turn only to commit.
func (j *Job) compact(ctx context.Context, project schema.Project, now time.Time, limit time.Duration) error {
	for began := time.Now(); time.Since(began) < limit; {
		change, err := j.Lake.Compact(ctx, project, now)
		if err != nil || change == nil {
			return err
		}
		err = j.Upkeep.Do(ctx, func() error { return change.Commit(ctx) })
		if change.Close(); err != nil && !errors.Is(err, lake.ErrOvertaken) {
			return err
		}
	}
	return nil
}
