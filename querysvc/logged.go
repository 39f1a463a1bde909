package querysvc

import (
	"context"
	"log/slog"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

// logged shows each statement in the log, at the debug level.
type logged struct {
	storage.Runner
	logger *slog.Logger
}

func (l logged) Run(ctx context.Context, s storage.Statement, columns proto.Results, onBlock func(rows int) error) error {
	began := time.Now()
	err := l.Runner.Run(ctx, s, columns, onBlock)
	l.logger.Debug("statement", "took", time.Since(began), "sql", s.SQL, "parameters", s.Parameters, "error", err)
	return err
}
