package deletion

import (
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var maskedTables = append(schema.Tables[:], schema.StagedPointsTable, schema.StagedDistributionsTable)

// remove takes a hidden delete's rows off the disk. It does a partition in each turn, so that other jobs come between.
func (d *Deleter) remove(ctx context.Context, id ID) error {
	var over bool
	inTurn := func(step func(*scope) error) error {
		return d.Upkeep.Do(ctx, func() error {
			d.mutex.Lock()
			t := d.tombstones[id]
			d.mutex.Unlock()
			if over = t.State != Hidden && t.State != Removing; over {
				return nil
			}
			err := step(d.scopeOf(&t))
			if ctx.Err() == nil {
				d.note(&t, err)
			}
			return err
		})
	}
	var steps []func(*scope) error
	err := inTurn(func(s *scope) error {
		sides, lastDay := []schema.Side{schema.Main}, s.to.Hour().Day()
		if len(s.Cuts) > 0 {
			// An interval may end on the next day.
			sides, lastDay = append(sides, schema.AggregateSides...), lastDay+1
		}
		for _, side := range sides {
			if err := d.Ingester.RefillHot(ctx, d.ClickHouse, s.Project.At(side)); err != nil {
				return err
			}
		}
		var table, id proto.ColStr
		s.State = Removing
		if err := d.save(s.tombstone); err != nil {
			return err
		}
		listed := map[[2]string]bool{}
		return s.onEachShard().each(ctx, fmt.Sprintf(`SELECT DISTINCT table, partition_id FROM system.parts WHERE database = currentDatabase() AND active AND has_lightweight_delete
			AND (toInt32OrZero(partition_id) BETWEEN %d AND %d OR table = 'families' OR startsWith(table, 'staged_'))`, s.from.Hour().Day(), lastDay), func(i int) error {
			if name, partition := table.Row(i), id.Row(i); slices.Contains(maskedTables, name) && !listed[[2]string{name, partition}] {
				listed[[2]string{name, partition}] = true
				steps = append(steps, func(s *scope) error {
					return s.mutate(ctx, name, "ALTER TABLE %s APPLY DELETED MASK IN PARTITION ID %s", storage.Literal(partition))
				})
			}
			return nil
		}, &table, &id)
	})
	steps = append(steps,
		func(*scope) error { return d.Roller.Sweep(ctx) },
		func(s *scope) error { return d.Ingester.Scrub(ctx, s.Project) },
		func(s *scope) error { return d.expireChains(ctx, s) },
		func(s *scope) error {
			err := s.unlist(ctx, s.ID)
			for i := 0; err == nil && i < len(s.Cuts); i++ {
				err = s.unlist(ctx, s.cutID(i))
			}
			if err != nil {
				return err
			}
			s.State, s.Error, s.Cuts, s.Successors = Done, "", nil, nil
			return d.save(s.tombstone)
		})
	for i := 0; err == nil && !over && i < len(steps); i++ {
		err = inTurn(steps[i])
	}
	return err
}

// expireChains keeps the notes of a project from growing with each delete.
func (d *Deleter) expireChains(ctx context.Context, s *scope) error {
	expired := fmt.Sprintf("$ours AND start < %d", d.oldestStart(s.Project))
	found, err := s.days(ctx, "SELECT toInt32(1) FROM deleted_chains WHERE "+expired+" LIMIT 1")
	if len(found) == 0 {
		return err
	}
	return s.mutate(ctx, "deleted_chains", "ALTER TABLE %s DELETE WHERE %s", expired)
}
