package chtest_test

import (
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func TestDSNNamesANewDatabaseOnOneServer(t *testing.T) {
	first, err := clickhouse.ParseDSN(chtest.DSN(t))
	require.NoError(t, err)
	second, err := clickhouse.ParseDSN(chtest.DSN(t))
	require.NoError(t, err)
	require.Equal(t, first.Addr, second.Addr)
	require.NotEqual(t, first.Auth.Database, second.Auth.Database)

	database := first.Auth.Database
	first.Auth.Database = ""
	conn, err := clickhouse.Open(first)
	require.NoError(t, err)
	require.NoError(t, conn.Exec(t.Context(), "CREATE DATABASE "+database))
	require.NoError(t, conn.Close())
}
