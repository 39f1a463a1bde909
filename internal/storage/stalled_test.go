package storage_test

import (
	"context"
	"io"
	"net"
	"net/url"
	"testing"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
)

// stallingAfter returns a DSN whose connections each fall silent once they have brought some bytes.
func stallingAfter(t *testing.T, bytes int64) string {
	dsn, err := url.Parse(chtest.DSN(t))
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func(address string) {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", address)
			if !assert.NoError(t, err) {
				return
			}
			go func() { _, _ = io.CopyN(client, server, bytes) }()
			go func() {
				_, _ = io.Copy(server, client)
				_, _ = server.Close(), client.Close()
			}()
		}
	}(dsn.Host)
	dsn.Host = listener.Addr().String()
	return dsn.String()
}

// cancelling is a column that calls cancel as its first rows begin.
type cancelling struct {
	proto.ColUInt64
	cancel func()
}

func (c *cancelling) DecodeColumn(r *proto.Reader, rows int) error {
	if rows > 0 {
		c.cancel()
	}
	return c.ColUInt64.DecodeColumn(r, rows)
}

func TestCancellingEndsAReadThatHasStalledWithinABlock(t *testing.T) {
	client := migrated(t, stallingAfter(t, 256<<10))
	ctx, cancel := context.WithCancel(t.Context())
	err := client.Run(ctx, storage.Statement{SQL: "SELECT number FROM numbers(60000)"}, storage.Results(&cancelling{cancel: cancel}), func(int) error { return nil })
	require.ErrorIs(t, err, context.Canceled)
	require.Zero(t, count(t, client, "SELECT count() FROM points"))
}
