package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// InSession lends a connection of its own, which takes columns of any type. Whatever use leaves in the session ends with it.
func (c *Client) InSession(ctx context.Context, use func(driver.Conn) error) error {
	if !c.migrated.Load() {
		return errNotReached
	}
	options := *c.options
	options.MaxOpenConns, options.MaxIdleConns = 1, 1
	session, err := clickhouse.Open(&options)
	if err != nil {
		return err
	}
	defer func() { _ = session.Close() }()
	err = use(session)
	// The driver gives its socket the same deadline, which may be noticed first.
	if deadline, has := ctx.Deadline(); has && !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	if _, unreachable := errors.AsType[net.Error](err); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if unreachable || errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}
