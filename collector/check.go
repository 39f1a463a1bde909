package collector

import (
	"context"
	"log/slog"

	"go.opentelemetry.io/collector/service"

	"gitlab.com/gaugehouse/gaugehouse/collector/otlpreceiver"
	"gitlab.com/gaugehouse/gaugehouse/collector/payload"
)

// Check builds a user's pipelines as Start would, and starts nothing.
func Check(ctx context.Context, pipeline map[string]any) error {
	cfg := Config{Pipeline: pipeline, Logger: slog.New(slog.DiscardHandler)}
	settings, pipelines, err := configure(ctx, cfg, &otlpreceiver.Site{Budget: payload.NewBudget()})
	if err != nil {
		return err
	}
	return service.Validate(ctx, settings, pipelines)
}
