// Package ingestexporter is the Collector exporter that writes to the ingester.
// It has no queue and no retries: it returns when the points are on disk.
package ingestexporter

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"gitlab.com/gaugehouse/gaugehouse/collector/delivery"
	"gitlab.com/gaugehouse/gaugehouse/ingester"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Type is the exporter's name in a configuration.
var Type = component.MustNewType("gaugehouse")

// Ingester stores requests.
type Ingester interface {
	// Write stores a protobuf ExportMetricsServiceRequest. It must not keep request after returning.
	Write(ctx context.Context, project schema.Project, request []byte) (ingester.Outcome, error)
}

// NewFactory returns a factory of exporters that write to target.
func NewFactory(target Ingester) exporter.Factory {
	return exporter.NewFactory(Type,
		func() component.Config { return &struct{}{} },
		exporter.WithMetrics(func(context.Context, exporter.Settings, component.Config) (exporter.Metrics, error) {
			return &metricsExporter{target: target}, nil
		}, component.StabilityLevelStable),
	)
}

type metricsExporter struct {
	component.StartFunc
	component.ShutdownFunc
	target Ingester
}

func (*metricsExporter) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (e *metricsExporter) ConsumeMetrics(ctx context.Context, metrics pmetric.Metrics) error {
	d, ok := delivery.FromContext(ctx)
	if !ok {
		return errors.New("metrics reached the exporter without a project")
	}
	request := d.Wire
	if request == nil {
		var err error
		if request, err = new(pmetric.ProtoMarshaler).MarshalMetrics(metrics); err != nil {
			return err
		}
	}
	if len(request) == 0 {
		return nil
	}
	outcome, err := e.target.Write(ctx, d.Project, request)
	d.Record(outcome, err)
	return err
}
