package execute

import (
	"context"
	"fmt"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Ledger knows of acknowledged points that ClickHouse lacks.
type Ledger interface {
	// Sync returns once all that was acknowledged of the time up to through has left the buffer.
	Sync(ctx context.Context, project schema.Project, through schema.UnixMilli) error
	// CheckWhole fails if any of (from, to] left it and could not be inserted.
	CheckWhole(project schema.Project, from, to schema.UnixMilli) error
}

// Source is where one request reads. One goroutine uses it.
type Source struct {
	ClickHouse storage.Runner
	Ledger     Ledger
	// Hot may be nil.
	Hot *hot.Store
	// Turn counts what is read against the limits. It may be nil.
	Turn *admission.Turn

	synced map[schema.Project]schema.UnixMilli
}

// Sync comes before a read of ClickHouse. A request waits only once for a time.
func (s *Source) Sync(ctx context.Context, project schema.Project, through schema.UnixMilli) error {
	if synced, found := s.synced[project]; found && through <= synced {
		return nil
	}
	if err := s.Ledger.Sync(ctx, project, through); err != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	if s.synced == nil {
		s.synced = map[schema.Project]schema.UnixMilli{}
	}
	s.synced[project] = through
	return nil
}

// CheckWhole fails if a read of (from, to] would be short.
func (s *Source) CheckWhole(project schema.Project, from, to schema.UnixMilli) error {
	if err := s.Ledger.CheckWhole(project, from, to); err != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	return nil
}
