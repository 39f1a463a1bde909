// Package otlpreceiver is a Collector receiver for OTLP metrics over HTTP and
// gRPC that passes protobuf on undecoded, unless a processor needs pdata.
package otlpreceiver

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"gitlab.com/gaugehouse/gaugehouse/collector/door"
	"gitlab.com/gaugehouse/gaugehouse/collector/payload"
)

// Type is the receiver's name in a configuration.
var Type = component.MustNewType("otlp")

const (
	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute
	// Longer than exporters keep an idle connection, so that they close it first.
	idleTimeout    = 5 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Config is derived from the pipelines. Users set none of it.
type Config struct {
	// Decode makes the receiver build pdata from protobuf, for processors to work on.
	Decode bool `mapstructure:"-"`
}

// Site is where the receiver runs.
type Site struct {
	HTTP, GRPC net.Listener
	Budget     *payload.Budget
	Registerer prometheus.Registerer
	Door       door.Door
	// Routes and the Router of the HTTP listener are set when the receiver is made.
	Routes Routes
	Router chi.Router
}

// NewFactory returns the factory of the one receiver of a site.
func NewFactory(site *Site) receiver.Factory {
	create := func(_ context.Context, settings receiver.Settings, cfg component.Config, next consumer.Metrics) (receiver.Metrics, error) {
		shared := &intake{next: next, decode: cfg.(*Config).Decode, door: site.Door, budget: site.Budget}
		meters := newMeters(site.Registerer)
		site.Routes = Routes{shared, meters.of("http")}
		site.Router = site.Routes.ownPort()
		httpServer, err := newHTTPServer(site.Router, settings.Logger)
		return &metricsReceiver{
			logger:       settings.Logger,
			httpListener: site.HTTP,
			httpServer:   httpServer,
			grpcListener: site.GRPC,
			grpcServer:   newGRPCServer(shared, meters),
		}, err
	}
	return receiver.NewFactory(Type,
		func() component.Config { return &Config{} },
		receiver.WithMetrics(create, component.StabilityLevelStable),
	)
}

type metricsReceiver struct {
	logger                     *zap.Logger
	httpListener, grpcListener net.Listener
	httpServer                 *http.Server
	grpcServer                 *grpc.Server
	running                    sync.WaitGroup
}

func (r *metricsReceiver) Start(context.Context, component.Host) error {
	r.running.Go(func() {
		if err := r.httpServer.Serve(r.httpListener); !errors.Is(err, http.ErrServerClosed) {
			r.logger.Error("OTLP/HTTP stopped serving", zap.Error(err))
		}
	})
	r.running.Go(func() {
		if err := r.grpcServer.Serve(r.grpcListener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			r.logger.Error("OTLP/gRPC stopped serving", zap.Error(err))
		}
	})
	return nil
}

func (r *metricsReceiver) Shutdown(ctx context.Context) error {
	cancelCutOff := context.AfterFunc(ctx, r.grpcServer.Stop)
	r.running.Go(r.grpcServer.GracefulStop)
	err := r.httpServer.Shutdown(ctx)
	if err != nil {
		err = errors.Join(err, r.httpServer.Close())
	}
	r.running.Wait()
	if !cancelCutOff() && err == nil {
		err = ctx.Err()
	}
	return err
}
