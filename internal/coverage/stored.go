package coverage

import (
	"context"
	"fmt"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func (b *Book) exclusively(ctx context.Context, run func() error) error {
	if b.saving.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer b.saving.Release(1)
	return run()
}

func (b *Book) loaded() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.isLoaded
}

// load reads the book once. A day that has metrics and no entry has not been rolled up yet, but a staged side never is.
func (b *Book) load(ctx context.Context) error {
	if b.loaded() {
		return nil
	}
	return b.exclusively(ctx, func() error {
		if b.loaded() {
			return nil
		}
		var (
			name         proto.ColStr
			number       proto.ColInt32
			version      proto.ColInt64
			owners, jobs = new(proto.ColInt64).Array(), new(proto.ColInt64).Array()
			read         = New(nil, nil)
		)
		err := storage.EachRow(ctx, b.db, storage.Statement{SQL: `SELECT project, day, owners, jobs, version FROM rollup_days FINAL
			UNION ALL SELECT DISTINCT CAST(project AS String), day, emptyArrayInt64(), emptyArrayInt64(), toInt64(0) FROM metrics`}, func(i int) error {
			project, err := schema.ParseStored(name.Row(i))
			if err != nil || project.Side().IsStaged() || version[i] != 0 && jobs.RowLen(i) == 0 {
				return err
			}
			if d := read.projectOf(project).dayOf(schema.Day(number[i])); version[i] != 0 {
				d.owners, d.jobs = new(Owners), jobs.Row(i)
				copy(d.owners[:], owners.Row(i))
			}
			return nil
		}, &name, &number, owners, jobs, &version)
		if err == nil {
			err = storage.EachRow(ctx, b.db, storage.Statement{SQL: "SELECT max(version) FROM rollup_days"}, func(i int) error {
				read.clock = version[i]
				return nil
			}, &version)
		}
		if err != nil {
			return fmt.Errorf("read which hours have rollups: %w", err)
		}
		b.mutex.Lock()
		defer b.mutex.Unlock()
		for name, p := range read.projects {
			b.projectOf(name).days = p.days
		}
		b.clock, b.isLoaded = max(b.clock, read.clock), true
		return nil
	})
}

// Save returns once ClickHouse has all that the book has, even what an earlier failure left unsaved.
func (b *Book) Save(ctx context.Context) error { return b.save(ctx) }

// save returns once ClickHouse has every day as it was at the call.
func (b *Book) save(ctx context.Context) error {
	return b.exclusively(ctx, func() error {
		var (
			names        proto.ColStr
			numbers      proto.ColInt32
			versions     proto.ColInt64
			owners, jobs = new(proto.ColInt64).Array(), new(proto.ColInt64).Array()
			saved        = map[*day]day{}
		)
		b.mutex.Lock()
		for d := range b.unsaved {
			saved[d] = *d
			names.Append(d.project.String())
			numbers.Append(int32(d.day))
			owners.Append(d.owners[:])
			jobs.Append(d.jobs)
			versions.Append(b.tick())
		}
		b.mutex.Unlock()
		if len(saved) == 0 {
			return nil
		}
		err := b.db.Insert(ctx, storage.Block{Table: schema.RollupDaysTable, Columns: proto.Input{
			{Name: "project", Data: &names}, {Name: "day", Data: &numbers}, {Name: "owners", Data: owners}, {Name: "jobs", Data: jobs}, {Name: "version", Data: &versions},
		}})
		if err != nil {
			return err
		}
		b.mutex.Lock()
		defer b.mutex.Unlock()
		for d, was := range saved {
			if d.owners == was.owners && len(d.jobs) == len(was.jobs) {
				delete(b.unsaved, d)
			}
		}
		return nil
	})
}
