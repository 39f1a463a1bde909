package e2e

import (
	"net"
	"path/filepath"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
)

func TestBadAddressIsRefused(t *testing.T) {
	t.Parallel()
	busy := listen(t).Addr().String()
	_, port, err := net.SplitHostPort(busy)
	require.NoError(t, err)
	for _, flag := range []string{"--http-listen", "--otlp-http-listen", "--otlp-grpc-listen"} {
		for address, cause := range map[string]string{
			busy: "address already in use",
			// The port is busy, so an attempt to bind would expose nothing and give the other message.
			"0.0.0.0:" + port: "not a loopback address",
			":" + port:        "not a loopback address",
		} {
			dataDir := filepath.Join(t.TempDir(), "data")
			message := refusal(t, dataDir, flag, address)
			for _, want := range []string{flag, address, cause} {
				require.Contains(t, message, want)
			}
			require.NoDirExists(t, dataDir)
		}
	}
}

func TestFolderInUseIsRefused(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"embedded": nil, "external": {"--clickhouse", chtest.DSN(t)}} {
		t.Run(name, func(t *testing.T) {
			first := serve(t, t.TempDir(), flags...)
			h := newHistory("acme/shop", "web", 1)
			h.send(t, first, 3)

			message := refusal(t, first.dataDir, flags...)
			require.Contains(t, message, first.dataDir)
			require.Regexp(t, "(?i)another (gaugehouse|process)", message)

			h.send(t, first, 3)
			require.NoError(t, h.checkAll(first))
		})
	}
}

func TestNewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	const cause = "schema version 9999, from a newer Gaugehouse"
	dsn := chtest.DSN(t)
	serve(t, t.TempDir(), "--clickhouse", dsn).stop(t)
	options, err := clickhouse.ParseDSN(dsn)
	require.NoError(t, err)
	db := clickhouse.OpenDB(options)
	_, err = db.ExecContext(t.Context(), "INSERT INTO schema_versions (version_id, is_applied) SELECT 9999, 1")
	require.NoError(t, err)
	require.NoError(t, db.Close())

	require.Contains(t, refusal(t, t.TempDir(), "--clickhouse", dsn), cause)

	t.Run("found after an outage", func(t *testing.T) {
		clickHouse := newLink(t, dsn)
		clickHouse.state.Store(linkClosed)
		s := serve(t, t.TempDir(), "--clickhouse", clickHouse.dsn)
		clickHouse.state.Store(linkUp)
		require.Equal(t, 1, s.exitCode(t))
		require.Contains(t, s.output("stderr"), cause)
	})
}
