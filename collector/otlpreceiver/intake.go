package otlpreceiver

import (
	"context"
	"fmt"
	"io"
	"strings"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	otlp "go.opentelemetry.io/proto/otlp/collector/metrics/v1"

	"gitlab.com/gaugehouse/gaugehouse/collector/delivery"
	"gitlab.com/gaugehouse/gaugehouse/collector/door"
	"gitlab.com/gaugehouse/gaugehouse/collector/otlpjson"
	"gitlab.com/gaugehouse/gaugehouse/collector/payload"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// pdataFactor is about how much larger than its protobuf a usual request is as pdata.
const pdataFactor = 6

// intake is what both transports do with a request.
type intake struct {
	next   consumer.Metrics
	decode bool
	door   door.Door
	budget *payload.Budget
}

// request is an export whose body is yet to be read.
type request struct {
	project     schema.Project
	body        io.Reader
	length      int64 // as declared, or -1
	compression payload.Compression
	json        bool
}

// export reads the request and returns once the pipelines have stored it.
func (in *intake) export(ctx context.Context, req request, meter *meter) (*otlp.ExportMetricsServiceResponse, error) {
	body := in.budget.NewBody(req.project.Tenant)
	defer body.Release()
	if err := body.Fill(req.body, req.length); err != nil {
		return nil, fmt.Errorf("reading the body: %w", err)
	}
	meter.receivedBytes.Add(float64(len(body.Bytes())))
	if err := body.Decompress(req.compression); err != nil {
		return nil, err
	}
	meter.uncompressedBytes.Add(float64(len(body.Bytes())))

	d := &delivery.Delivery{Project: req.project}
	var metrics pmetric.Metrics
	var err error
	switch {
	case req.json:
		metrics, err = otlpjson.Decode(body.Bytes(), body.Reserve)
	case in.decode:
		metrics, err = decodeProtobuf(body)
	default:
		metrics, d.Wire = pmetric.NewMetrics(), body.Bytes()
	}
	if err != nil {
		return nil, err
	}

	if err := in.next.ConsumeMetrics(delivery.NewContext(ctx, d), metrics); err != nil {
		if d.Retry {
			return nil, unavailable.because(err)
		}
		return nil, err // malformed, or refused by a processor, which would refuse it again
	}
	response := &otlp.ExportMetricsServiceResponse{}
	if d.Outcome.Rejected > 0 || d.Outcome.Reason != "" {
		response.PartialSuccess = &otlp.ExportMetricsPartialSuccess{
			RejectedDataPoints: d.Outcome.Rejected,
			ErrorMessage:       validText(d.Outcome.Reason),
		}
	}
	return response, nil
}

// decodeProtobuf relies on pdata's own bound on nesting.
func decodeProtobuf(body *payload.Body) (pmetric.Metrics, error) {
	if err := body.Reserve(pdataFactor * len(body.Bytes())); err != nil {
		return pmetric.Metrics{}, err
	}
	metrics, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(body.Bytes())
	if err != nil {
		return pmetric.Metrics{}, fmt.Errorf("the protobuf is not an OTLP metrics request: %w", err)
	}
	return metrics, nil
}

// validText makes a message that quotes a request fit for a protobuf string.
func validText(message string) string { return strings.ToValidUTF8(message, "\uFFFD") }
