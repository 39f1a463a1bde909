package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// drop removes the closed partitions, but for the rows that are needed. Where those share one with others, they are
// first copied to the round of the next number. They are then by themselves, and so are copied only once.
func (j *Job) drop(ctx context.Context, closed []partition, sides []stagedSide, isNeeded func(side schema.Project, round int64) bool) (failed error) {
	// The latest go first, since that number may be in use.
	slices.SortFunc(closed, func(a, b partition) int { return cmp.Compare(b.round, a.round) })
	for _, p := range closed {
		var needed proto.ColStr
		hasOthers := false
		for _, side := range sides {
			if _, has := slices.BinarySearch(side.rounds, p.round); !has || p.isDiscarded != (side.Side() == schema.Discarded) {
				continue
			} else if isNeeded(side.Project, p.round) {
				needed.Append(side.String())
			} else {
				hasOthers = true
			}
		}
		if p.isDiscarded && time.Since(p.written) < j.DiscardedHold || needed.Rows() > 0 && !hasOthers {
			continue
		}
		err := j.Upkeep.Do(ctx, func() error {
			if err := j.carryOver(ctx, p, &needed); err != nil {
				// On a full disk, the other drops make room for it.
				failed = cmp.Or(failed, fmt.Errorf("keep a part of a round of %s: %w", p.table, err))
				return nil
			}
			return j.ClickHouse.Run(ctx, storage.Statement{
				SQL:      "ALTER TABLE " + storage.Identifier(p.table) + " DROP PARTITION ID " + storage.Literal(p.id),
				Settings: map[string]string{"max_partition_size_to_drop": "0"}, EachShard: true,
			}, nil, nil)
		})
		if err != nil {
			return errors.Join(failed, fmt.Errorf("drop a round of %s: %w", p.table, err))
		}
	}
	return failed
}

func (j *Job) carryOver(ctx context.Context, p partition, sides *proto.ColStr) error {
	if sides.Rows() == 0 {
		return nil
	}
	return j.ClickHouse.Run(ctx, storage.Statement{
		SQL:        fmt.Sprintf("INSERT INTO %s SELECT round + 1, * EXCEPT round FROM %[1]s WHERE _partition_id = {id:String} AND project IN sides", p.table),
		Parameters: map[string]any{"id": p.id}, Tables: []storage.Block{{Table: "sides", Columns: proto.Input{{Name: "project", Data: sides}}}},
		Settings: map[string]string{"max_threads": "1", "async_insert": "0", "insert_deduplicate": "0"}, EachShard: true,
	}, nil, nil)
}
