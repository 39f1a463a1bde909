package deletion

import (
	"context"
	"fmt"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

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
		if err := d.Ingester.RefillHot(ctx, d.ClickHouse, s.Project); err != nil {
			return err
		}
		var table proto.ColStr
		var day proto.ColInt32
		s.State = Removing
		if err := d.save(s.tombstone); err != nil {
			return err
		}
		return s.each(ctx, `SELECT DISTINCT table, toInt32OrZero(partition_id) AS day FROM system.parts
			WHERE database = currentDatabase() AND active AND has_lightweight_delete AND ($inDays OR table = 'families')`, func(i int) error {
			for _, name := range schema.Tables {
				if partition := day[i]; name == table.Row(i) {
					steps = append(steps, func(s *scope) error {
						return s.run(ctx, "ALTER TABLE %s APPLY DELETED MASK IN PARTITION ID '%d'", name, partition)
					})
				}
			}
			return nil
		}, &table, &day)
	})
	steps = append(steps,
		func(*scope) error { return d.Roller.Sweep(ctx) },
		func(*scope) error { return d.Ingester.Scrub(ctx) },
		func(s *scope) error { return d.expireChains(ctx, s) },
		func(s *scope) error {
			if err := s.run(ctx, "ALTER TABLE deleted_series DROP PARTITION %d", s.ID); err != nil {
				return err
			}
			s.State, s.Error = Done, ""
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
	return s.run(ctx, "ALTER TABLE deleted_chains DELETE WHERE %s", expired)
}
