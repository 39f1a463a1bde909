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
	factories, err := newFactories(Config{Logger: slog.New(slog.DiscardHandler)}, &otlpreceiver.Site{Budget: payload.NewBudget()})
	if err != nil {
		return err
	}
	resolved, err := resolve(ctx, pipeline, factories)
	if err != nil {
		return err
	}
	return service.Validate(ctx, service.Settings{
		ReceiversConfigs: resolved.Receivers, ReceiversFactories: factories.Receivers,
		ProcessorsConfigs: resolved.Processors, ProcessorsFactories: factories.Processors,
		ExportersConfigs: resolved.Exporters, ExportersFactories: factories.Exporters,
		TelemetryFactory: factories.Telemetry,
	}, resolved.Service)
}
