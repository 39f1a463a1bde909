package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
)

func TestStartAndStopWithoutClickHouse(t *testing.T) {
	t.Parallel()
	clickHouse := newLink(t, chtest.DSN(t))
	clickHouse.state.Store(linkClosed)
	s := serve(t, t.TempDir(), "--clickhouse", clickHouse.dsn, "--drain-timeout", "1s")
	get(t, s.http+"/-/ready")
	h := newHistory("acme/shop", "web", 1)
	h.send(t, s, 10)
	require.ErrorIs(t, h.checkAll(s), errUnavailable)
	// With nothing in the buffer, the answer still must not be an empty one.
	_, err := s.query("globex/shop", object{"queries": object{"A": selection("sum", filter("__name__", "eq", "gauge"))}})
	require.ErrorIs(t, err, errUnavailable)
	s.stop(t)
	require.Contains(t, s.output("stderr"), "the buffer keeps points")

	clickHouse.state.Store(linkUp)
	require.NoError(t, h.checkAll(serve(t, s.dataDir, "--clickhouse", clickHouse.dsn)))
}

func TestStopWhileClickHouseIsSilent(t *testing.T) {
	t.Parallel()
	clickHouse := newLink(t, chtest.DSN(t))
	s := serve(t, t.TempDir(), "--clickhouse", clickHouse.dsn, "--drain-timeout", "1s")
	h := newHistory("acme/shop", "web", 1)
	h.send(t, s, 10)
	require.NoError(t, h.checkAll(s))
	clickHouse.state.Store(linkSilent)
	h.send(t, s, 10)
	s.stop(t)

	clickHouse.state.Store(linkUp)
	require.NoError(t, h.checkAll(serve(t, s.dataDir, "--clickhouse", clickHouse.dsn)))
}

func TestClickHouseComesAndGoes(t *testing.T) {
	t.Parallel()
	clickHouse := newLink(t, chtest.DSN(t))
	clickHouse.state.Store(linkClosed)
	s := serve(t, t.TempDir(), "--clickhouse", clickHouse.dsn)
	h := newHistory("acme/shop", "web", 1)
	for range 2 {
		clickHouse.state.Store(linkClosed)
		h.send(t, s, 10)
		require.ErrorIs(t, h.checkAll(s), errUnavailable)
		clickHouse.state.Store(linkUp)
		h.awaitAll(t, s)
	}
}
