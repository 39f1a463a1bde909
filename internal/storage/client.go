// Package storage is the connection to ClickHouse, embedded or external.
package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/chpool"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	defaultDatabase = "gaugehouse"
	// readConnections bounds the statements that run at once. Inserts have
	// their own connection, so that reads cannot hold up the flusher.
	readConnections = 32
	pingTimeout     = 10 * time.Second
)

// Client runs statements on one database. It connects when first used, and
// again whenever ClickHouse has been away.
type Client struct {
	// Guard may be set before the first statement. It comes before each, and may stop it.
	Guard func(context.Context) error
	// SyncTable may be set likewise. On a single server it follows each insert, and with no table each statement that yields no rows.
	SyncTable func(database, table string) error

	options       *clickhouse.Options
	reads, writes *chpool.Pool
	migrated      atomic.Bool
	// cluster is nil for a single server. Otherwise it does all the work, through clients that are its members.
	cluster  *cluster
	isMember bool
}

// Open checks a DSN of the form clickhouse://user:password@host:9000/database.
func Open(dsn string) (*Client, error) {
	options, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	return open(options)
}

func parseDSN(dsn string) (*clickhouse.Options, error) {
	// After a slash in a password, what parses as the server is the user and the password's front.
	if parsed, err := url.Parse(dsn); err != nil || strings.Contains(parsed.EscapedPath()+parsed.RawQuery+parsed.EscapedFragment(), "@") {
		return nil, errors.New("the ClickHouse DSN is not a URL like clickhouse://user:password@host:9000/database " +
			"(special characters in the password need percent-encoding)")
	}
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		return nil, fmt.Errorf("the ClickHouse DSN: %w", err)
	}
	if options.Protocol != clickhouse.Native || len(options.Addr) != 1 {
		return nil, errors.New("the ClickHouse DSN must name one server and its native protocol, as in clickhouse://host:9000")
	}
	options.Auth.Database = cmp.Or(options.Auth.Database, defaultDatabase)
	return options, nil
}

func open(options *clickhouse.Options) (c *Client, err error) {
	c = &Client{options: options}
	if c.reads, err = c.newPool(readConnections); err != nil {
		return nil, err
	}
	if c.writes, err = c.newPool(1); err != nil {
		c.reads.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) newPool(size int32) (*chpool.Pool, error) {
	o := c.options
	options := ch.Options{
		Address: o.Addr[0], Database: o.Auth.Database, User: o.Auth.Username, Password: o.Auth.Password,
		TLS: o.TLS, ClientName: "gaugehouse",
		DialTimeout: cmp.Or(o.DialTimeout, 5*time.Second), HandshakeTimeout: pingTimeout,
	}
	if o.Compression != nil && o.Compression.Method != clickhouse.CompressionNone {
		options.Compression = ch.CompressionLZ4
	}
	for name, value := range o.Settings {
		options.Settings = append(options.Settings, ch.Setting{Key: name, Value: fmt.Sprint(value), Important: true})
	}
	return chpool.New(context.Background(), chpool.Options{ClientOptions: options, MaxConns: size})
}

func (c *Client) guard(ctx context.Context) error {
	if c.Guard == nil {
		return nil
	}
	return c.Guard(ctx)
}

// Database returns the name of the one that statements run on.
func (c *Client) Database() string { return c.options.Auth.Database }

// Close waits for running statements.
func (c *Client) Close() {
	if c.cluster != nil {
		c.cluster.shutDown()
		return
	}
	c.reads.Close()
	c.writes.Close()
}

// Block is rows for one table, as columns.
type Block struct {
	Table   string
	Columns proto.Input
	// HasRepeats asks ClickHouse to merge rows of one key as it inserts them.
	HasRepeats bool
	// Async lets ClickHouse gather it with other clients' blocks into one part. Insert still waits until that is on disk,
	// which takes up to about half a second more.
	Async bool
	// EachShard gives every shard all the rows, for a list that the shards' own statements read.
	EachShard bool
	// Once keeps it from being sent again after a failure, when ClickHouse, or some shards, may have it.
	Once bool
}

var insertSettings = []ch.Setting{
	{Key: "wait_for_async_insert", Value: "1"},
	// A backfill may touch every day of retention at once.
	{Key: "max_partitions_per_insert_block", Value: "0"},
	// A repeated block is harmless, but a dropped one may be a real write after a delete.
	{Key: "insert_deduplicate", Value: "0"},
}

// Insert returns once ClickHouse has the block on disk.
func (c *Client) Insert(ctx context.Context, block Block) error {
	if err := c.guard(ctx); err != nil {
		return err
	} else if c.cluster != nil {
		return c.cluster.insert(ctx, block)
	}
	err := c.insert(ctx, block)
	if err == nil && c.SyncTable != nil {
		return c.SyncTable(c.Database(), block.Table)
	}
	return err
}

func (c *Client) insert(ctx context.Context, block Block, more ...ch.Setting) error {
	settings := slices.Concat([]ch.Setting{
		{Key: "optimize_on_insert", Value: strconv.FormatBool(block.HasRepeats)}, {Key: "async_insert", Value: strconv.FormatBool(block.Async)},
	}, insertSettings, more)
	query := ch.Query{Body: block.Columns.Into(block.Table), Input: block.Columns, Settings: settings}
	err := c.withConnection(ctx, c.writes, block.Once, func(connection *chpool.Client) error { return connection.Do(ctx, query) })
	if block.Async && errors.Is(err, ErrBadRows) {
		// The rows at fault may be those of another block that was gathered with it.
		block.Async = false
		return c.insert(ctx, block, more...)
	} else if err != nil {
		return fmt.Errorf("insert into %s: %w", block.Table, err)
	}
	return nil
}

// Run runs a statement and calls onBlock each time that it has filled the
// columns with the next rows. Cancelling ctx stops the statement in ClickHouse.
func (c *Client) Run(ctx context.Context, s Statement, columns proto.Results, onBlock func(rows int) error) error {
	if err := c.guard(ctx); err != nil {
		return err
	} else if c.cluster != nil {
		return c.cluster.run(ctx, s, columns, onBlock)
	}
	err := c.run(ctx, s, columns, onBlock, new(sync.Mutex))
	if err == nil && columns == nil && c.SyncTable != nil {
		return c.SyncTable(c.Database(), "")
	}
	return err
}

// sharedColumns are held from when a block is decoded into them until it has been used.
type sharedColumns struct {
	proto.Results
	turn   *sync.Mutex
	isHeld bool
}

func (s *sharedColumns) DecodeResult(r *proto.Reader, version int, b proto.Block) error {
	s.turn.Lock()
	s.isHeld = true
	return s.Results.DecodeResult(r, version, b)
}

func (s *sharedColumns) release() {
	if s.isHeld {
		s.isHeld = false
		s.turn.Unlock()
	}
}

func (c *Client) run(ctx context.Context, s Statement, columns proto.Results, onBlock func(rows int) error, turn *sync.Mutex) error {
	query, shared := s.query(), &sharedColumns{Results: columns, turn: turn}
	var callerErr error
	answered := false
	if columns != nil {
		query.Result = shared
		query.OnResult = func(_ context.Context, block proto.Block) error {
			defer shared.release()
			if block.Rows > 0 {
				answered, callerErr = true, onBlock(block.Rows)
			}
			return callerErr
		}
	}
	err := c.withConnection(ctx, c.reads, s.Once, func(connection *chpool.Client) error {
		err := connection.Do(ctx, query)
		if shared.release(); err != nil && answered {
			return finalError{err}
		}
		return err
	})
	if callerErr != nil {
		return finalError{callerErr}
	}
	return err
}

// Ping reports whether an insert could begin.
func (c *Client) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pingTimeout, fmt.Errorf("%w: no answer in %v", ErrUnavailable, pingTimeout))
	defer cancel()
	if c.cluster != nil {
		return c.cluster.ping(ctx)
	}
	return c.withConnection(ctx, c.writes, false, func(connection *chpool.Client) error { return connection.Ping(ctx) })
}

// finalError is one after which a statement may not run again: it says Once, or its caller has seen rows.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

func isFinal(err error) bool {
	_, is := errors.AsType[finalError](err)
	return is
}

var errNotReached = fmt.Errorf("%w: it has not been reached since start-up", ErrUnavailable)

// withConnection tries again past connections that broke while idle, as all do
// when ClickHouse restarts. A use that may happen only once is not repeated, so a ping finds them first.
func (c *Client) withConnection(ctx context.Context, pool *chpool.Pool, once bool, use func(*chpool.Client) error) error {
	if !c.migrated.Load() {
		return errNotReached
	}
	for idle := pool.Stat().IdleResources(); ; idle-- {
		connection, err := pool.Acquire(ctx)
		if err != nil {
			return c.classify(ctx, err)
		}
		// ch-go heeds ctx only between packets.
		keepOpen := context.AfterFunc(ctx, func() { _ = connection.Close() })
		if once && idle > 0 {
			err = connection.Ping(ctx)
		}
		if err == nil {
			if err = use(connection); err != nil && once {
				err = finalError{err}
			}
		}
		if isOpen := keepOpen(); isOpen && err == nil {
			connection.Release()
		} else if isOpen {
			_ = connection.Close() // It may hold the rest of a block.
		}
		if err == nil {
			return nil
		} else if isFinal(err) {
			return finalError{c.classify(ctx, err)}
		} else if idle == 0 || ch.IsException(err) || ctx.Err() != nil {
			return c.classify(ctx, err)
		}
	}
}
