// Package lifecycle holds the jobs over stored data.
package lifecycle

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const expireEvery = time.Hour

// RunExpiry drops expired days, now and then every hour, until ctx ends.
func RunExpiry(ctx context.Context, db *storage.Client, retention time.Duration, logger *slog.Logger) {
	for {
		horizon := schema.UnixMilli(time.Now().Add(-retention).UnixMilli())
		if err := Expire(ctx, db, horizon); err != nil && ctx.Err() == nil {
			logger.Warn("expired data could not be dropped, and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(expireEvery):
		}
	}
}

// Expire drops the days that lie wholly before the horizon. Reads hide the rest.
func Expire(ctx context.Context, db *storage.Client, horizon schema.UnixMilli) error {
	for _, table := range schema.Tables {
		var days []string
		var day proto.ColStr
		err := db.Run(ctx, storage.Statement{
			SQL: `SELECT DISTINCT partition_id FROM system.parts
				WHERE database = currentDatabase() AND table = {table:String} AND active AND toInt32OrNull(partition_id) < {day:Int32}`,
			Parameters: map[string]any{"table": table, "day": horizon.Hour().Day()},
		}, storage.Results(&day), func(rows int) error {
			for i := range rows {
				days = append(days, day.Row(i))
			}
			return nil
		})
		for i := 0; err == nil && i < len(days); i++ {
			err = db.Run(ctx, storage.Statement{
				SQL:        "ALTER TABLE {table:Identifier} DROP PARTITION ID {day:String}",
				Parameters: map[string]any{"table": table, "day": days[i]},
				Settings:   map[string]string{"max_partition_size_to_drop": "0"},
			}, nil, nil)
		}
		if err != nil {
			return fmt.Errorf("expire %s: %w", table, err)
		}
	}
	return nil
}

// Compact merges each day of each table into one part, which ClickHouse
// otherwise does only as far as it finds worthwhile.
func Compact(ctx context.Context, db *storage.Client) error {
	for _, table := range schema.Tables {
		err := db.Run(ctx, storage.Statement{
			SQL:        "OPTIMIZE TABLE {table:Identifier} FINAL",
			Parameters: map[string]any{"table": table},
			Settings:   map[string]string{"optimize_skip_merged_partitions": "1"},
		}, nil, nil)
		if err != nil {
			return fmt.Errorf("compact %s: %w", table, err)
		}
	}
	return nil
}
