package retention

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// inventory returns the projects, and their sides, that have anything of each day before one. It reads only small
// tables: points have rows in metrics, which are the last to go. A day in the object store is
// searched for projects that have only exemplars once its other projects have gone.
func inventory(ctx context.Context, db storage.Runner, before schema.Day) (map[schema.Day][]schema.Project, error) {
	type holding struct {
		day     schema.Day
		project schema.Project
	}
	var (
		names           proto.ColStr
		days, described proto.ColInt32
		hasMetrics      proto.ColUInt8
		held, seen      = map[schema.Day][]schema.Project{}, map[holding]bool{}
	)
	read := func(s storage.Statement) error {
		s.Parameters, s.Settings = map[string]any{"before": before}, map[string]string{"max_threads": "1"}
		return storage.EachRow(ctx, db, s, func(i int) error {
			project, err := schema.ParseStored(names.Row(i))
			if found := (holding{schema.Day(days[i]), project}); !seen[found] {
				seen[found], held[found.day] = true, append(held[found.day], project)
			}
			if hasMetrics[i] != 0 {
				described.Append(days[i])
			}
			return err
		}, &names, &days, &hasMetrics)
	}
	err := read(storage.Statement{SQL: `SELECT DISTINCT CAST(project AS String), day, has_metrics FROM (
		SELECT project, day, toUInt8(1) AS has_metrics FROM metrics UNION ALL SELECT project, day, toUInt8(0) FROM families
		UNION ALL SELECT project, day, toUInt8(0) FROM rollup_days) WHERE day < {before:Int32}`})
	if err != nil {
		return nil, err
	}
	return held, read(storage.Statement{
		SQL: `SELECT DISTINCT CAST(project AS String), toInt32(floor(hour / 24)) AS day, toUInt8(0) FROM exemplars WHERE day < {before:Int32} AND _partition_id NOT IN (
			SELECT partition_id FROM system.parts WHERE database = currentDatabase() AND table = 'exemplars' AND active
			AND disk_name IN (SELECT name FROM system.disks WHERE is_remote) AND toInt32(partition_id) IN described)`,
		Tables: []storage.Block{{Table: "described", Columns: proto.Input{{Name: "day", Data: &described}}}}, EachShard: true,
	})
}

// step frees one day, of all projects together.
type step struct {
	*Expirer
	day schema.Day
	// points are the projects that lose the day's points. Of those, rolled keep its rollups, and whole keep nothing.
	points, rolled, whole []schema.Project
	// isClosed says that no project can write to the day, so that a partition which has only expired rows stays so.
	isClosed bool
	// unflushed has why, for each tenant that this pass has had to leave out.
	unflushed map[schema.Tenant]error
	// postponed is why only the day's points were freed.
	postponed error
}

func (s *step) run(ctx context.Context) error {
	if s.leaveOutUnflushed(ctx); len(s.points) == 0 {
		return nil
	}
	if err := s.finishRollups(ctx); err != nil {
		return err
	}
	if err := s.freePoints(ctx); err != nil {
		return err
	}
	err := s.freeTheRest(ctx)
	if errors.Is(err, storage.ErrNoRoom) { // The points of later days may make room.
		s.postponed, err = err, nil
	}
	return err
}

// leaveOutUnflushed keeps a tenant whose ingesters are away from holding up the others.
func (s *step) leaveOutUnflushed(ctx context.Context) {
	for _, project := range s.points {
		if s.unflushed[project.Tenant] == nil {
			s.unflushed[project.Tenant] = s.Ingester.Sync(ctx, project, schema.QueryLimit-1)
		}
	}
	for _, list := range []*[]schema.Project{&s.points, &s.rolled, &s.whole} {
		*list = slices.DeleteFunc(*list, func(p schema.Project) bool { return s.unflushed[p.Tenant] != nil })
	}
}

// finishRollups returns once the rollups are whole, and nothing could make them again from what is left of the points.
func (s *step) finishRollups(ctx context.Context) error {
	if len(s.rolled) == 0 {
		return nil
	}
	for _, project := range s.rolled {
		if err := s.Roller.Complete(ctx, project, s.day+1); err != nil {
			return err
		}
	}
	// Only what ClickHouse has of the book would be left after a crash.
	if err := s.Book.Save(ctx); err != nil {
		return err
	}
	for _, project := range s.rolled {
		s.Keeper.changeOnDisk(project.Owner(), func(d *onDisk) { d.Whole = max(d.Whole, s.day+1) })
	}
	return errors.Join(s.Keeper.store.Save(), s.Keeper.store.Sync(ctx))
}

func (s *step) freePoints(ctx context.Context) error {
	var changes []coverage.Change
	hours := schema.NewHours(schema.HourSpan{First: s.day.FirstHour(), End: (s.day + 1).FirstHour()})
	for _, project := range s.points {
		changes = append(changes, coverage.Change{Project: project, Hours: hours, Removes: true})
	}
	done, err := s.Book.Change(ctx, changes)
	if err != nil {
		return err
	}
	defer done()
	if err := s.remove(ctx, s.points, schema.PointsTable, schema.DistributionsTable, schema.ExemplarsTable); err != nil {
		return err
	}
	for _, project := range s.rolled {
		s.Keeper.changeOnDisk(project.Owner(), func(d *onDisk) { d.Freed = max(d.Freed, s.day+1) })
	}
	return nil
}

func (s *step) freeTheRest(ctx context.Context) error {
	if len(s.whole) == 0 {
		return nil
	}
	forget := func() error {
		for _, project := range s.whole {
			if err := s.Book.Forget(ctx, project, s.day+1); err != nil {
				return err
			}
		}
		return nil
	}
	defer s.Book.Describe(s.whole...)
	defer s.Ingester.ForgetMetadata()
	for _, part := range []func() error{
		forget,
		func() error { return s.Roller.Sweep(ctx) },
		// The book lets go of a day only once it has been swept.
		forget,
		func() error { return s.removeStrayRollups(ctx) },
		func() error {
			return s.remove(ctx, s.whole, schema.LastPointsTable, schema.SeriesTable, schema.ResourcesTable, schema.MetricsTable, schema.FamiliesTable, schema.UsageTable)
		},
		func() error {
			return s.delete(ctx, "WHERE day = {day:Int32} AND "+inProjects, schema.RollupDaysTable, s.whole)
		},
	} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

// removeStrayRollups is for rows that the book does not know of. Their partition has other days too.
func (s *step) removeStrayRollups(ctx context.Context) error {
	const where = " WHERE day = {day:Int32} AND " + inProjects
	var found proto.ColUInt8
	var hasAny bool
	err := storage.EachRow(ctx, s.ClickHouse, s.statement("SELECT toUInt8(1) FROM {table:Identifier}"+where+" LIMIT 1", schema.RollupsTable, s.whole), func(int) error {
		hasAny = true
		return nil
	}, &found)
	if err != nil || !hasAny {
		return err
	}
	return s.delete(ctx, "IN PARTITION ID {week:String}"+where, schema.RollupsTable, s.whole)
}

const inProjects = "project IN splitByChar(',', {projects:String})"

func (s *step) remove(ctx context.Context, projects []schema.Project, tables ...string) error {
	for _, table := range tables {
		expired, others, err := s.look(ctx, table, projects)
		switch {
		case err != nil || !expired:
		case s.isClosed && !others:
			err = s.drop(ctx, table)
		default:
			s.removed.WithLabelValues("delete").Inc()
			err = s.delete(ctx, "IN PARTITION ID {day:String} WHERE "+inProjects, table, projects)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *step) drop(ctx context.Context, table string) error {
	s.removed.WithLabelValues("drop").Inc()
	return s.alter(ctx, "DROP PARTITION ID {day:String}", table, nil)
}

// look reports whether the day's partition has rows of some projects, and of others.
func (s *step) look(ctx context.Context, table string, projects []schema.Project) (expired, others bool, err error) {
	const from = " FROM {table:Identifier} WHERE _partition_id = {day:String} AND "
	var isExpired proto.ColUInt8
	sql := "(SELECT toUInt8(1)" + from + inProjects + " LIMIT 1) UNION ALL (SELECT toUInt8(0)" + from + "NOT (" + inProjects + ") LIMIT 1)"
	err = storage.EachRow(ctx, s.ClickHouse, s.statement(sql, table, projects), func(i int) error {
		expired, others = expired || isExpired[i] == 1, others || isExpired[i] == 0
		return nil
	}, &isExpired)
	return expired, others, err
}

func (s *step) delete(ctx context.Context, which, table string, projects []schema.Project) error {
	if err := storage.CheckRoom(ctx, s.ClickHouse, table); err != nil {
		return err
	}
	return s.alter(ctx, "DELETE "+which, table, projects)
}

func (s *step) alter(ctx context.Context, how, table string, projects []schema.Project) error {
	return s.ClickHouse.Run(ctx, s.statement("ALTER TABLE {table:Identifier} "+how, table, projects), nil, nil)
}

func (s *step) statement(sql, table string, projects []schema.Project) storage.Statement {
	names := make([]string, len(projects))
	for i, project := range projects {
		names[i] = project.String()
	}
	return storage.Statement{
		SQL: sql, Parameters: map[string]any{"table": table, "day": s.day, "week": s.day.Week(), "projects": strings.Join(names, ",")},
		Settings: map[string]string{"mutations_sync": "2", "max_partition_size_to_drop": "0"}, EachShard: table != schema.RollupDaysTable,
	}
}
