package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// freeLake drops the lake's days as the tables' points are dropped. A project that fails holds up no other.
func (e *Expirer) freeLake(ctx context.Context, projects []schema.Project, now time.Time) (failed error) {
	for _, project := range projects {
		firstKept := func(r *rules) schema.Day {
			state := e.Keeper.onDisk(project)
			policy, _ := r.resolve(gatekeeper.ScopeOf(project))
			return max(state.Whole, ago(now, policy.atLeast(state.Kept).Points).Hour().Day())
		}
		due, err := e.Lake.Files(ctx, project, -schema.QueryLimit, firstKept(e.Keeper.rules.Load()).FirstHour().Start()-1)
		if len(due) > 0 {
			err = e.Upkeep.Do(ctx, func() error {
				if e.FileIsBad() {
					return errBadFile
				}
				defer e.Keeper.unpin()
				return e.Lake.Expire(ctx, project, firstKept(e.Keeper.pin()))
			})
		}
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("expire the lake of %s: %w", project, err))
		}
	}
	return failed
}
