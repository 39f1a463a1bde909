// Package console runs the SQL of a server's operators. Tenants never reach it.
package console

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake/reach"
	"gitlab.com/gaugehouse/gaugehouse/internal/sqltext"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

// atOnce bounds the statements of one console, which together may take that many times the memory of one.
const atOnce = 2

// The errors that are a statement's own.
var (
	ErrInvalid  = errors.New("the statement is refused")
	ErrTooLarge = errors.New("the statement is past a limit")
)

// Config is what a Console runs with.
type Config struct {
	ClickHouse *storage.Client
	Way        reach.Way
	// Flush returns once ClickHouse has all that was acknowledged.
	Flush func(context.Context) error
	// Timeout and MemoryBytes are for each statement.
	Timeout     time.Duration
	MemoryBytes int64
}

// Console runs statements that only read.
type Console struct {
	Config
	running chan struct{}
}

// New returns a console.
func New(cfg Config) *Console { return &Console{cfg, make(chan struct{}, atOnce)} }

// Request is one statement.
type Request struct {
	SQL        string            `json:"sql"`
	Parameters map[string]string `json:"parameters,omitempty"`
}

// Column is one of a result.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Run calls onColumns, and then onRow with each row, as JSON would hold it. Ending ctx stops the statement in ClickHouse.
// If points moved to the lake meanwhile, it begins anew with onColumns.
func (c *Console) Run(ctx context.Context, asked Request, onColumns func([]Column) error, onRow func([]any) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("%w: it took more than %v (--sql-timeout)", ErrTooLarge, c.Timeout))
	defer cancel()
	select {
	case c.running <- struct{}{}:
		defer func() { <-c.running }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for {
		err := c.ClickHouse.InSession(ctx, func(session driver.Conn) error { return c.runIn(ctx, session, asked, onColumns, onRow) })
		if !errors.Is(err, reach.ErrMoved) {
			return explain(err)
		}
	}
}

func (c *Console) runIn(ctx context.Context, session driver.Conn, asked Request, onColumns func([]Column) error, onRow func([]any) error) error {
	sql, words, err := vet(ctx, session, asked.SQL)
	if err != nil {
		return err
	}
	var arguments []any
	for _, name := range words.Parameters {
		value, given := asked.Parameters[name]
		if !given {
			return fmt.Errorf("%w: the parameter %s has no value", ErrInvalid, name)
		}
		arguments = append(arguments, clickhouse.Named(name, value))
	}
	if err := c.Flush(ctx); err != nil {
		return fmt.Errorf("%w: it lacks acknowledged points: %w", storage.ErrUnavailable, err)
	}
	raw, err := c.openRaw(ctx, session, words)
	defer raw.close()
	if err != nil {
		return err
	}
	settings := raw.settings()
	settings["readonly"], settings["max_memory_usage"] = 1, c.MemoryBytes
	// The views then hold little at a time.
	settings["optimize_aggregation_in_order"], settings["aggregation_in_order_max_block_bytes"] = 1, 2<<20
	running, stop := context.WithCancel(clickhouse.Context(ctx, clickhouse.WithSettings(settings)))
	defer stop()
	rows, err := session.Query(running, sql, arguments...)
	if err != nil {
		return err
	}
	err = scan(rows, onColumns, onRow)
	stop() // Or closing would read all the rest.
	if _ = rows.Close(); err != nil {
		return err
	}
	return raw.check(ctx)
}

// vet has ClickHouse parse a statement and write it out. That text is what is checked, and what is run.
func vet(ctx context.Context, session driver.Conn, sql string) (formatted string, words sqltext.Statement, err error) {
	if len(sqltext.Scan(sql).Names) == 0 {
		return "", words, fmt.Errorf("%w: it is empty", ErrInvalid)
	}
	var tableFunctions []string
	err = session.QueryRow(ctx, "SELECT formatQuerySingleLine(materialize({sql:String})), groupArray(name) FROM system.table_functions",
		clickhouse.Named("sql", sql)).Scan(&formatted, &tableFunctions)
	if err != nil {
		return "", words, err
	}
	words = sqltext.Scan(formatted)
	if err := words.CheckReads(tableFunctions); err != nil {
		return "", words, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return formatted, words, nil
}

func scan(rows driver.Rows, onColumns func([]Column) error, onRow func([]any) error) error {
	types := rows.ColumnTypes()
	columns, scanned, row := make([]Column, len(types)), make([]any, len(types)), make([]any, len(types))
	for i, t := range types {
		columns[i] = Column{t.Name(), t.DatabaseTypeName()}
	}
	if err := onColumns(columns); err != nil {
		return err
	}
	for rows.Next() {
		for i, t := range types {
			if scanned[i] = new(any); t.ScanType() != nil {
				scanned[i] = reflect.New(t.ScanType()).Interface()
			}
		}
		if err := rows.Scan(scanned...); err != nil {
			return fmt.Errorf("%w: %w; convert the column with toString", ErrInvalid, err)
		}
		for i := range row {
			row[i] = plain(reflect.ValueOf(scanned[i]))
		}
		if err := onRow(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

const codeHTTP, codeS3 proto.Error = proto.ErrReceivedErrorFromRemoteIoServer, 499

// explain tells a statement's own faults from ClickHouse's.
func explain(err error) error {
	exception, answered := errors.AsType[*clickhouse.Exception](err)
	if !answered {
		if _, is := errors.AsType[*column.UnsupportedColumnTypeError](err); is {
			return fmt.Errorf("%w: %w; convert the column with toString", ErrInvalid, err)
		}
		return err
	}
	message, _, _ := strings.Cut(exception.Message, ": while executing 'FUNCTION formatQuery")
	switch proto.Error(exception.Code) {
	case proto.ErrMemoryLimitExceeded:
		return fmt.Errorf("%w (--sql-memory): %s", ErrTooLarge, message)
	case codeHTTP, codeS3:
		// Only the lake and the tiers are read in those ways.
		return fmt.Errorf("%w: it could not read from the object store or the lake: %.4000s", storage.ErrUnavailable, message)
	case proto.ErrTooManySimultaneousQueries, proto.ErrQueryWasCancelled, proto.ErrAborted:
		return fmt.Errorf("%w: %s", storage.ErrUnavailable, message)
	}
	return fmt.Errorf("%w by ClickHouse: %.4000s", ErrInvalid, message)
}
