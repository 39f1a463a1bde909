package export

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// partition is one of a staging table.
type partition struct {
	table, id   string
	round       int64
	isDiscarded bool
	written     time.Time
}

func (j *Job) partitions(ctx context.Context) (all []partition, err error) {
	var (
		table, id proto.ColStr
		written   proto.ColInt64
	)
	err = storage.EachRow(ctx, j.ClickHouse, storage.Statement{
		SQL: `SELECT table, partition_id, toInt64(max(modification_time)) FROM system.parts
			WHERE database = currentDatabase() AND table IN ({points:String}, {distributions:String}) AND active GROUP BY table, partition_id`,
		Parameters: map[string]any{"points": schema.StagedPointsTable, "distributions": schema.StagedDistributionsTable},
		EachShard:  true,
	}, func(i int) error {
		digits, discarded, _ := strings.Cut(id.Row(i), "-")
		round, err := strconv.ParseInt(digits, 10, 64)
		found := partition{table.Row(i), id.Row(i), round, discarded == "1", time.Unix(written[i], 0)}
		// Of several shards, the last that was written to counts.
		if at := slices.IndexFunc(all, func(p partition) bool { return p.table == found.table && p.id == found.id }); at < 0 {
			all = append(all, found)
		} else if found.written.After(all[at].written) {
			all[at] = found
		}
		return err
	}, &table, &id, &written)
	return all, err
}

// closeRound returns the round that is then open, and the partitions of the others.
func (j *Job) closeRound(ctx context.Context) (open int64, closed []partition, err error) {
	if closed, err = j.partitions(ctx); err != nil {
		return 0, nil, err
	}
	var latest int64
	for _, p := range closed {
		latest = max(latest, p.round)
	}
	open = j.Ingester.CloseRound(latest)
	closed, err = j.partitions(ctx)
	return open, slices.DeleteFunc(closed, func(p partition) bool { return p.round >= open }), err
}

// stagedSide is one that has points in some rounds, which are in order.
type stagedSide struct {
	schema.Project
	rounds []int64
}

func (j *Job) sidesOf(ctx context.Context, closed []partition, open int64, withDiscarded bool) (all []stagedSide, err error) {
	if !slices.ContainsFunc(closed, func(p partition) bool { return withDiscarded || !p.isDiscarded }) {
		return nil, nil
	}
	var (
		key   proto.ColStr
		round proto.ColInt64
	)
	wanted := " WHERE round < {open:Int64}"
	if !withDiscarded {
		wanted += " AND NOT endsWith(project, '#discarded')"
	}
	err = storage.EachRow(ctx, j.ClickHouse, storage.Statement{
		SQL: `SELECT DISTINCT CAST(project AS String) AS side, round FROM (SELECT DISTINCT project, round FROM ` + schema.StagedPointsTable + wanted +
			` UNION ALL SELECT DISTINCT project, round FROM ` + schema.StagedDistributionsTable + wanted + `) ORDER BY side, round`,
		Parameters: map[string]any{"open": open}, Settings: map[string]string{"max_threads": "1"},
	}, func(i int) error {
		side, err := schema.ParseStored(key.Row(i))
		if len(all) == 0 || all[len(all)-1].Project != side {
			all = append(all, stagedSide{Project: side})
		}
		all[len(all)-1].rounds = append(all[len(all)-1].rounds, round[i])
		return err
	}, &key, &round)
	return all, err
}
