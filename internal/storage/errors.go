package storage

import (
	"context"
	"errors"
	"fmt"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
)

var (
	// ErrUnavailable marks a failure that says nothing about the statement.
	ErrUnavailable = errors.New("ClickHouse is unavailable")
	// ErrBadRows marks an insert that ClickHouse refused for what its rows hold.
	ErrBadRows = errors.New("ClickHouse refused the rows")
	// ErrTooLarge marks a statement that needed more memory than ClickHouse allows.
	ErrTooLarge = errors.New("ClickHouse ran out of memory")
)

const (
	codeViolatedConstraint proto.Error = 469
	codeThrowIf            proto.Error = 395
)

func classify(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	exception, answered := ch.AsException(err)
	if !answered {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	switch exception.Code {
	case codeViolatedConstraint, codeThrowIf, proto.ErrIncorrectData, proto.ErrTooLargeStringSize,
		proto.ErrTooLargeArraySize, proto.ErrSizesOfArraysDoesntMatch:
		return fmt.Errorf("%w: %w", ErrBadRows, exception)
	case proto.ErrMemoryLimitExceeded:
		return fmt.Errorf("%w: %w", ErrTooLarge, exception)
	case proto.ErrTooManySimultaneousQueries, proto.ErrQueryWasCancelled, proto.ErrAborted:
		return fmt.Errorf("%w: %w", ErrUnavailable, exception)
	}
	return exception
}
