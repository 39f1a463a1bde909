// Package collector runs Gaugehouse's distribution of the OpenTelemetry
// Collector inside this process: OTLP in, the user's processors, the ingester.
package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/attributesprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/resourceprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/service"

	"gitlab.com/gaugehouse/gaugehouse/collector/door"
	"gitlab.com/gaugehouse/gaugehouse/collector/ingestexporter"
	"gitlab.com/gaugehouse/gaugehouse/collector/otlpreceiver"
	"gitlab.com/gaugehouse/gaugehouse/collector/payload"
)

// Ingester stores requests.
type Ingester = ingestexporter.Ingester

// Config is what a Collector runs with. Pipeline and Registerer may be nil.
type Config struct {
	// HTTP and GRPC are already bound. The Collector closes them, also when it fails to start.
	HTTP, GRPC net.Listener
	// Pipeline is the user's configuration, in the Collector's own format.
	Pipeline   map[string]any
	Ingester   Ingester
	Door       door.Door
	Logger     *slog.Logger
	Registerer prometheus.Registerer
	Version    string
}

// Collector is a running Collector.
type Collector struct {
	service  *service.Service
	site     *otlpreceiver.Site
	stopOnce sync.Once
	stopErr  error
}

// Start returns once both listeners are served. ctx bounds only the start.
func Start(ctx context.Context, cfg Config) (*Collector, error) {
	site := &otlpreceiver.Site{HTTP: cfg.HTTP, GRPC: cfg.GRPC, Door: cfg.Door, Budget: payload.NewBudget(), Registerer: cfg.Registerer}
	running, err := startService(ctx, cfg, site)
	if err != nil {
		_ = cfg.HTTP.Close()
		_ = cfg.GRPC.Close()
		return nil, fmt.Errorf("collector: %w", err)
	}
	return &Collector{service: running, site: site}, nil
}

// Shutdown finishes the requests in flight, or cuts them off when ctx ends. It is safe to call twice.
func (c *Collector) Shutdown(ctx context.Context) error {
	c.stopOnce.Do(func() { c.stopErr = c.service.Shutdown(ctx) })
	return c.stopErr
}

// startService drives the Collector's service directly, because
// otelcol.Collector.Run always takes over SIGHUP and answers it with a restart,
// which listeners that were handed to us would not survive.
func startService(ctx context.Context, cfg Config, site *otlpreceiver.Site) (*service.Service, error) {
	settings, pipelines, err := configure(ctx, cfg, site)
	if err != nil {
		return nil, err
	}
	built, err := service.New(ctx, settings, pipelines)
	if err != nil {
		return nil, err
	}
	if err := built.Start(ctx); err != nil {
		return nil, errors.Join(err, built.Shutdown(ctx))
	}
	return built, nil
}

func configure(ctx context.Context, cfg Config, site *otlpreceiver.Site) (service.Settings, service.Config, error) {
	factories, err := newFactories(cfg, site)
	if err != nil {
		return service.Settings{}, service.Config{}, err
	}
	resolved, err := resolve(ctx, cfg.Pipeline, factories)
	if err != nil {
		return service.Settings{}, service.Config{}, err
	}
	return service.Settings{
		BuildInfo:        component.BuildInfo{Command: "gaugehouse", Description: "Gaugehouse", Version: cfg.Version},
		ReceiversConfigs: resolved.Receivers, ReceiversFactories: factories.Receivers,
		ProcessorsConfigs: resolved.Processors, ProcessorsFactories: factories.Processors,
		ExportersConfigs: resolved.Exporters, ExportersFactories: factories.Exporters,
		TelemetryFactory: factories.Telemetry,
	}, resolved.Service, nil
}

// newFactories lists the distribution's components. Each must pass data on
// within the call that brought it, and with that call's context.
func newFactories(cfg Config, site *otlpreceiver.Site) (otelcol.Factories, error) {
	processors, err := otelcol.MakeFactoryMap(
		attributesprocessor.NewFactory(),
		filterprocessor.NewFactory(),
		resourceprocessor.NewFactory(),
		transformprocessor.NewFactory(),
	)
	return otelcol.Factories{
		Receivers: map[component.Type]receiver.Factory{
			otlpreceiver.Type: otlpreceiver.NewFactory(site),
		},
		Processors: processors,
		Exporters: map[component.Type]exporter.Factory{
			ingestexporter.Type: ingestexporter.NewFactory(cfg.Ingester),
		},
		Telemetry: newTelemetry(cfg.Logger),
	}, err
}
