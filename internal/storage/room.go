package storage

import (
	"context"
	"errors"
	"fmt"

	"github.com/ClickHouse/ch-go/proto"
)

// ErrNoRoom marks a mutation that was not begun.
var ErrNoRoom = errors.New("ClickHouse's disk is too full")

// CheckRoom comes before a mutation of a table. ClickHouse wants a tenth more free than the largest
// part takes, in any partition, and until then would keep the statement waiting with no error.
func CheckRoom(ctx context.Context, db Runner, table string) error {
	var needed, free proto.ColUInt64
	return EachRow(ctx, db, Statement{
		SQL: `SELECT toUInt64(bytes_on_disk * 1.1) AS needed, free_space FROM system.parts AS p JOIN system.disks AS d ON disk_name = d.name
			WHERE database = currentDatabase() AND table = {table:String} AND active AND needed > free_space ORDER BY needed DESC LIMIT 1`,
		Parameters: map[string]any{"table": table}, EachShard: true,
	}, func(i int) error {
		return fmt.Errorf("%w to remove rows from %s: %d MiB are free and %d are needed", ErrNoRoom, table, free[i]>>20, needed[i]>>20+1)
	}, &needed, &free)
}
