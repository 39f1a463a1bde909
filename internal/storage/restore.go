package storage

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"

	"gitlab.com/gaugehouse/gaugehouse/migrations"
)

// unfinishedTable is in a database from before a restore changes it until that has succeeded.
const unfinishedTable = "unfinished_restore"

// ErrHalfRestored stops a start on what a restore has not finished.
var ErrHalfRestored = errors.New("a restore into it has not finished: run gaugehouse restore again")

func isHalfRestored(ctx context.Context, db *sql.DB) (half bool, err error) {
	err = db.QueryRowContext(ctx, "SELECT toBool(count()) FROM system.tables WHERE database = currentDatabase() AND name = '"+unfinishedTable+"'").Scan(&half)
	return half, err
}

// BeginRestore takes the place of Migrate. It makes the empty tables of a schema version in a
// database that has none, or only those of an unfinished restore. Migrate fails until FinishRestore.
func (c *Client) BeginRestore(ctx context.Context, version int64) error {
	err := c.inDatabase(ctx, func(ctx context.Context, db *sql.DB) error {
		tables, err := tablesOf(ctx, db)
		if err != nil {
			return err
		}
		if half, err := isHalfRestored(ctx, db); err != nil {
			return err
		} else if !half && len(tables) > 0 {
			return fmt.Errorf("the database %s is not empty: restore into a new one", c.Database())
		}
		if _, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+unfinishedTable+" (nothing UInt8) ENGINE = Null"); err != nil {
			return err
		}
		anySize := clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"max_table_size_to_drop": 0}))
		for _, table := range tables {
			if _, err := db.ExecContext(anySize, "DROP TABLE "+Identifier(table)+" SYNC"); err != nil {
				return err
			}
		}
		return migrations.ApplyThrough(ctx, db, version)
	})
	c.migrated.Store(err == nil)
	return err
}

// FinishRestore lets servers start.
func (c *Client) FinishRestore(ctx context.Context) error {
	return c.Run(ctx, Statement{SQL: "DROP TABLE IF EXISTS " + unfinishedTable + " SYNC"}, nil, nil)
}

func tablesOf(ctx context.Context, db *sql.DB) (tables []string, err error) {
	err = db.QueryRowContext(ctx, "SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase() AND name != '"+unfinishedTable+"'").Scan(&tables)
	return tables, err
}
