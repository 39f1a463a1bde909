package querysvc

import (
	"context"
	"log/slog"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/sidename"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
)

// logged runs each statement within its turn's share, and shows it in the log at the debug level.
type logged struct {
	storage.Runner
	turn   *admission.Turn
	logger *slog.Logger
}

func (l logged) Run(ctx context.Context, s storage.Statement, columns proto.Results, onBlock func(rows int) error) error {
	eval.Pause(ctx)
	return l.turn.Statement(ctx, func() error {
		began := time.Now()
		err := l.Runner.Run(ctx, s, columns, onBlock)
		l.logger.Debug("statement", "took", time.Since(began), "sql", s.SQL, "parameters", s.Parameters, "error", err)
		if _, isClickHouses := ch.AsException(err); isClickHouses {
			return sidename.InError(err)
		}
		return err
	})
}
