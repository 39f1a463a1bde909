package storage_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/embedded"
)

func TestATableHasNoRoomForAMutationOnAFullDisk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	start := func() (*embedded.Server, *storage.Client) {
		server, err := embedded.Start(t.Context(), embedded.Config{Dir: dir, Library: chtest.Library(t)})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, server.Close()) })
		return server, migrated(t, server.DSN())
	}
	server, client := start()
	require.NoError(t, client.Run(t.Context(), storage.Statement{SQL: "INSERT INTO points (project) SELECT 'a/b'"}, nil, nil))
	require.NoError(t, storage.CheckRoom(t.Context(), client, "points"))

	const full = "<clickhouse><storage_configuration><disks><default><keep_free_space_ratio>1</keep_free_space_ratio></default></disks></storage_configuration></clickhouse>"
	require.NoError(t, os.Mkdir(filepath.Join(dir, "config.d"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.d", "full.xml"), []byte(full), 0o600))
	client.Close()
	require.NoError(t, server.Close())
	_, client = start()
	require.EqualError(t, storage.CheckRoom(t.Context(), client, "points"), "ClickHouse's disk is too full to remove rows from points: 0 MiB are free and 1 are needed")
	require.NoError(t, storage.CheckRoom(t.Context(), client, "series"))
}
