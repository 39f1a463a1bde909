package storage_test

import (
	"context"
	"errors"
	"net"
	"net/url"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/embedded"
	"gitlab.com/gaugehouse/gaugehouse/migrations"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func open(t *testing.T, dsn string) *storage.Client {
	t.Helper()
	client, err := storage.Open(dsn)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func migrated(t *testing.T, dsn string) *storage.Client {
	t.Helper()
	client := open(t, dsn)
	require.NoError(t, client.Migrate(t.Context()))
	return client
}

func count(t *testing.T, client *storage.Client, sql string) (n uint64) {
	t.Helper()
	var column proto.ColUInt64
	require.NoError(t, client.Run(t.Context(), storage.Statement{SQL: sql}, proto.Results{{Data: &column}}, func(int) error {
		n = column[0]
		return nil
	}))
	return n
}

func TestABadDSNIsExplainedWithoutItsPassword(t *testing.T) {
	for dsn, want := range map[string]string{
		"clickhouse://hunter2:12/rest@127.0.0.1:9000":      "percent-encoding",
		"clickhouse://hunter2:12?rest@127.0.0.1:9000":      "percent-encoding",
		"clickhouse://me:hunter2%@127.0.0.1:9000":          "percent-encoding",
		"http://me:hunter2@127.0.0.1:8123":                 "native protocol",
		"clickhouse://me:hunter2@127.0.0.1:1,127.0.0.1:2/": "one server",
		"me:hunter2@127.0.0.1":                             "DSN",
	} {
		_, err := storage.Open(dsn)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAWrongPasswordIsFinalButAnAbsentServerIsNot(t *testing.T) {
	dsn, err := url.Parse(chtest.DSN(t))
	require.NoError(t, err)
	dsn.User = url.UserPassword(dsn.User.Username(), "wrong")
	err = open(t, dsn.String()).MigrateWhenReachable(t.Context())
	require.ErrorContains(t, err, "Authentication failed")

	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	absent := open(t, "clickhouse://"+closed.Addr().String())
	require.ErrorIs(t, absent.Migrate(t.Context()), storage.ErrUnavailable)
	require.ErrorIs(t, absent.Ping(t.Context()), storage.ErrUnavailable)
}

func TestMigrationsRunTwiceAndRefuseNewerData(t *testing.T) {
	dsn := chtest.DSN(t)
	client := migrated(t, dsn)
	require.NoError(t, client.Run(t.Context(), storage.Statement{SQL: "DROP TABLE schema_versions SYNC"}, nil, nil))
	require.NoError(t, client.Migrate(t.Context()), "as after a crash before the version was noted")
	require.NoError(t, client.Run(t.Context(), storage.Statement{SQL: "DELETE FROM schema_versions WHERE version_id IN (0, 4)"}, nil, nil))
	require.NoError(t, client.Migrate(t.Context()), "as after a loss of power that kept only later ones")
	require.NoError(t, client.Run(t.Context(), storage.Statement{SQL: "INSERT INTO schema_versions (version_id, is_applied) SELECT 99999, 1"}, nil, nil))
	newer, is := errors.AsType[*migrations.NewerError](open(t, dsn).Migrate(t.Context()))
	require.True(t, is)
	require.EqualValues(t, 99999, newer.Stored)
}

func TestEveryTableSyncsItsInsertsAndMerges(t *testing.T) {
	require.Zero(t, count(t, migrated(t, chtest.DSN(t)), `SELECT count() FROM system.tables
		WHERE database = currentDatabase() AND endsWith(engine, 'MergeTree') AND name != 'schema_versions' AND NOT
			hasAll(splitByRegexp(', | SETTINGS ', engine_full), ['fsync_after_insert = 1', 'fsync_part_directory = 1', 'min_rows_to_fsync_after_merge = 1'])`))
}

func TestAStatementThatChangesRowsFailsUnlessItIsSynced(t *testing.T) {
	client := migrated(t, chtest.DSN(t))
	client.SyncTable = func(string, string) error { return syscall.EIO }
	for _, sql := range []string{"INSERT INTO points (project) SELECT 'a/b'", "DELETE FROM points WHERE project = 'a/b'"} {
		require.ErrorIs(t, client.Run(t.Context(), storage.Statement{SQL: sql}, nil, nil), syscall.EIO)
	}
	require.Zero(t, count(t, client, "SELECT count() FROM points"))
}

func TestCancellingStopsTheStatementInClickHouse(t *testing.T) {
	client := migrated(t, chtest.DSN(t))
	const running = "SELECT count() FROM system.processes WHERE startsWith(query, 'SELECT sum(sleepEachRow')"
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		endless := storage.Statement{SQL: "SELECT sum(sleepEachRow(0.01)) FROM system.numbers", Settings: map[string]string{"max_block_size": "1"}}
		ended <- client.Run(ctx, endless, proto.Results{{Data: new(proto.ColUInt64)}}, func(int) error { return nil })
	}()
	require.Eventually(t, func() bool { return count(t, client, running) == 1 }, time.Minute, 10*time.Millisecond)
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)
	require.Eventually(t, func() bool { return count(t, client, running) == 0 }, time.Minute, 10*time.Millisecond)
}

func TestTheFirstStatementAfterARestartSucceeds(t *testing.T) {
	server, err := embedded.Start(t.Context(), embedded.Config{Dir: t.TempDir(), Library: chtest.Library(t)})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	client := migrated(t, server.DSN())
	require.Zero(t, count(t, client, "SELECT count() FROM points"))
	require.NoError(t, client.Ping(t.Context()))

	restart := func() {
		before := server.Restarts()
		require.NoError(t, syscall.Kill(server.PID(), syscall.SIGKILL))
		require.Eventually(t, func() bool { return server.Restarts() == before+1 }, time.Minute, 10*time.Millisecond)
	}
	restart()
	require.Zero(t, count(t, client, "SELECT count() FROM points"))
	require.NoError(t, client.Ping(t.Context()))

	// So does one that may not be repeated.
	restart()
	require.NoError(t, client.Run(t.Context(), storage.Statement{SQL: "CREATE TABLE once (n UInt8) ENGINE = Memory", Once: true}, nil, nil))
	require.NoError(t, client.Insert(t.Context(), storage.Block{Table: "once", Columns: proto.Input{{Name: "n", Data: &proto.ColUInt8{1}}}, Once: true}))
	require.EqualValues(t, 1, count(t, client, "SELECT count() FROM once"))
}
