// Package delivery carries through a Collector pipeline, in the context, what
// pdata has no place for: a request's project, its bytes and its outcome.
package delivery

import (
	"cmp"
	"context"
	"errors"

	"gitlab.com/gaugehouse/gaugehouse/ingester"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Delivery is one request on its way from a receiver to the exporter. It needs
// no lock, because the Collector runs a receiver's pipelines one after another.
type Delivery struct {
	Project schema.Project
	// Wire, unless nil, is the request as protobuf, and the pdata beside it is
	// empty. It is valid until the pipelines return.
	Wire []byte

	// Outcome is the sum over all pipelines.
	Outcome ingester.Outcome
	// Retry is set if a write failed that could succeed later.
	Retry bool
}

// Record adds the result of one write.
func (d *Delivery) Record(outcome ingester.Outcome, err error) {
	if err != nil {
		d.Retry = d.Retry || !errors.Is(err, ingester.ErrMalformed)
		return
	}
	d.Outcome.Accepted += outcome.Accepted
	d.Outcome.Rejected += outcome.Rejected
	d.Outcome.Reason = cmp.Or(d.Outcome.Reason, outcome.Reason)
}

type contextKey struct{}

// NewContext returns a context that carries d.
func NewContext(ctx context.Context, d *Delivery) context.Context {
	return context.WithValue(ctx, contextKey{}, d)
}

// FromContext returns the Delivery that ctx carries, if any.
func FromContext(ctx context.Context) (*Delivery, bool) {
	d, ok := ctx.Value(contextKey{}).(*Delivery)
	return d, ok
}
