package e2e

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// The states of a link.
const (
	linkUp     int32 = iota
	linkClosed       // ends each connection that is used
	linkSilent       // keeps connections, and loses what they carry
)

// link is a proxy in front of a ClickHouse, with which a test takes it away.
type link struct {
	dsn   string
	state atomic.Int32
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// newLink must come before the servers that use it, so that it outlasts them.
func newLink(t *testing.T, dsn string) *link {
	t.Helper()
	parsed, err := url.Parse(dsn)
	require.NoError(t, err)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	listener, target := listen(t), parsed.Host
	parsed.Host = listener.Addr().String()
	l := &link{dsn: parsed.String()}
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			running.Go(func() { l.carry(near, far) })
			running.Go(func() { l.carry(far, near) })
		}
	})
	return l
}

func (l *link) carry(from, to net.Conn) {
	defer func() { _, _ = from.Close(), to.Close() }()
	for chunk := make([]byte, 64<<10); ; {
		n, err := from.Read(chunk)
		state := l.state.Load()
		if err == nil && state == linkUp {
			_, err = to.Write(chunk[:n])
		}
		if err != nil || state == linkClosed {
			return
		}
	}
}
