package export

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// source reads what a side has staged in some rounds.
type source struct {
	job                  *Job
	side                 schema.Project
	firstRound, endRound int64
	descriptions         *descriptions
}

// part is an hour of a table of points.
type part struct {
	table string
	hour  schema.Hour
}

// blockRows bounds the memory of a read.
var blockRows = map[string]string{schema.PointsTable: "8192", schema.DistributionsTable: "1024"}

func (s *source) statement(columns, table, rest string) storage.Statement {
	return storage.Statement{
		SQL: "SELECT " + columns + " FROM " + schema.StagingTableOf(table) +
			" WHERE project = {side:String} AND round >= {first:Int64} AND round < {end:Int64} " + rest,
		Parameters: map[string]any{"side": s.side, "first": s.firstRound, "end": s.endRound},
		Settings:   map[string]string{"max_threads": "1", "max_block_size": blockRows[table]},
	}
}

func (s *source) parts(ctx context.Context) (all []part, err error) {
	for _, table := range [...]string{schema.PointsTable, schema.DistributionsTable} {
		var hour proto.ColInt32
		err := storage.EachRow(ctx, s.job.ClickHouse, s.statement("DISTINCT hour", table, "ORDER BY hour"), func(i int) error {
			all = append(all, part{table, schema.Hour(hour[i])})
			return nil
		}, &hour)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// keys receives the ids of a block's rows.
type keys struct {
	metric               proto.ColUInt64
	resource, attributes proto.ColUInt128
}

func (k *keys) at(i int) schema.SeriesID {
	return storage.SeriesID(k.metric[i], k.resource[i], k.attributes[i])
}

// read calls each for every series of a part, in the order of their ids.
func (s *source) read(ctx context.Context, p part, each func(*lake.Series) error) error {
	rows, batch := stored.BorrowPoints(p.table), series.NewBatch()
	defer rows.Release()
	defer batch.Release()
	// The order is the table's, so ClickHouse only merges its parts.
	statement := s.statement("metric_id, resource_id, attributes_id, "+rows.SQL, p.table,
		"AND hour = {hour:Int32} ORDER BY project, metric_id, hour, resource_id, attributes_id")
	statement.Parameters["hour"] = p.hour
	var (
		ids    keys
		open   lake.Series
		isOpen bool
	)
	finish := func() error {
		movePoints(batch, &open)
		return each(&open)
	}
	columns := storage.Results(append([]proto.ColResult{&ids.metric, &ids.resource, &ids.attributes}, rows.Results...)...)
	err := s.job.ClickHouse.Run(ctx, statement, columns, func(count int) error {
		if err := s.descriptions.learn(ctx, p.hour.Day(), &ids); err != nil {
			return err
		}
		for i := range count {
			if id := ids.at(i); !isOpen || id != open.SeriesID {
				if err := finish(); err != nil {
					return err
				}
				if open.SeriesID = id; s.descriptions.describe(&open) {
					isOpen = true
				} else if isOpen = false; s.hasExpired(p.hour) {
					continue
				} else {
					return fmt.Errorf("nothing describes a staged series of %.10s (%x)", p.hour.Start().Nano().RFC3339(), id)
				}
			}
			batch.AddRow(0, rows.Row(i, open.Metric.Type), p.hour.Start(), (p.hour+1).Start()-1)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return finish()
}

// hasExpired tells whether the metadata of an hour may be gone, as it is after an outage that was longer than retention.
func (s *source) hasExpired(hour schema.Hour) bool {
	return hour.Day() < s.job.Horizons(s.side.Owner(), time.Now()).Points.Hour().Day()
}

// movePoints takes a batch of one series, whose runs are then in order unless they overlap.
func movePoints(from *series.Batch, to *lake.Series) {
	to.Clear()
	from.Sort(1)
	runs, _ := from.Of(0)
	for i := range runs {
		for _, p := range runs[i].Points() {
			to.Add(p)
		}
	}
	from.Reset()
}
