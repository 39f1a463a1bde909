package stall

import (
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAWriteEndsOnlyWhenItsReaderStopsOrAtItsOwnDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		c := &conn{Conn: ours}
		go func() {
			for range 100 {
				time.Sleep(limit - time.Second)
				_, _ = theirs.Read(make([]byte, 1))
			}
		}()
		written, err := c.Write(make([]byte, 101))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.Equal(t, 100, written)

		deadline := time.Now().Add(time.Second)
		require.NoError(t, c.SetWriteDeadline(deadline))
		_, err = c.Write(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.Equal(t, deadline, time.Now())
	})
}
