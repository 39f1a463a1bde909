// Package stall keeps a client that has stopped reading from holding its answer for ever.
package stall

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// A write fails once the other side has taken nothing for limit, which it checks every lookEvery.
const limit, lookEvery = 2 * time.Minute, 10 * time.Second

// Listener applies that to its connections, while they have no write deadline of their own.
type Listener struct{ net.Listener }

// Accept implements net.Listener.
func (l Listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: accepted}, nil
}

type conn struct {
	net.Conn
	hasDeadline atomic.Bool
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.hasDeadline.Store(!t.IsZero())
	return c.Conn.SetWriteDeadline(t)
}

func (c *conn) Write(p []byte) (written int, err error) {
	for moved := time.Now(); !c.hasDeadline.Load(); {
		_ = c.Conn.SetWriteDeadline(time.Now().Add(lookEvery)) // It fails only where the write does.
		n, err := c.Conn.Write(p[written:])
		if written += n; n > 0 {
			moved = time.Now()
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(moved) >= limit {
			return written, err
		}
	}
	n, err := c.Conn.Write(p[written:])
	return written + n, err
}

// CloseWrite is how net/http gets a refusal to a client that is still sending.
func (c *conn) CloseWrite() error {
	if tcp, is := c.Conn.(*net.TCPConn); is {
		return tcp.CloseWrite()
	}
	return nil
}
