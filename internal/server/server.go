// Package server runs every role of Gaugehouse in one process, or one role of a cluster.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"gitlab.com/gaugehouse/gaugehouse/collector"
	"gitlab.com/gaugehouse/gaugehouse/collector/door"
	"gitlab.com/gaugehouse/gaugehouse/ingester"
	"gitlab.com/gaugehouse/gaugehouse/internal/control"
	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle"
	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle/export"
	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle/tier"
	"gitlab.com/gaugehouse/gaugehouse/internal/routing"
	"gitlab.com/gaugehouse/gaugehouse/internal/stall"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules"
)

// requestGrace is how long a stop waits for requests in flight.
const requestGrace = 5 * time.Second

// Server is a running Gaugehouse.
type Server struct {
	cfg        Config
	logger     *slog.Logger
	registry   *prometheus.Registry
	listeners  [portCount]net.Listener
	db         *storage.Client
	control    *control.Store
	retention  retentionState
	deletes    deleteState
	backups    backupState
	insights   insightState
	aggregates aggregateState
	archive    archive.Archive
	book       *coverage.Book
	upkeep     lifecycle.Upkeep
	roller     *lifecycle.Roller
	mover      *tier.Mover
	lake       *lake.Lake
	exporter   *export.Job
	gate       *gatekeeper.Gate
	limits     *limits.Keeper
	routing    *routing.Router
	// ingester is that of this process, if any. ingesters is that too, or all of the cluster whose jobs it runs.
	ingester  *ingester.Service
	ingesters ingesters
	intake    *ingester.Intake
	cluster   clusterState
	queries   *querysvc.Service
	rules     *rules.Service
	sql       sqlState
	collector *collector.Collector
	router    atomic.Pointer[chi.Mux]

	// starting guards what is started after Start has returned.
	starting   sync.Mutex
	isStopping bool
	// stops undo the start, and run last first.
	stops    []func() error
	stopOnce sync.Once
	stopErr  error
	failed   chan error
}

// Run serves until ctx ends, and then drains the buffer.
func Run(ctx context.Context, cfg Config, out, log io.Writer) error {
	s, err := Start(ctx, cfg, log)
	if err != nil {
		return err
	}
	s.greet(out)
	select {
	case <-ctx.Done():
		s.logger.Info("stopping")
	case err = <-s.failed:
	}
	return errors.Join(err, s.Stop())
}

// Start returns once the server takes writes and queries. ctx bounds only the start.
func Start(ctx context.Context, cfg Config, log io.Writer) (*Server, error) {
	if err := cfg.Check(); err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{Level: cfg.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(log, options)
	if cfg.LogFormat == "json" {
		handler = slog.NewJSONHandler(log, options)
	}
	s := &Server{cfg: cfg, logger: slog.New(handler), registry: prometheus.NewRegistry(), failed: make(chan error, 1)}
	s.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.starting.Lock()
	err := runSteps(s.steps(ctx, log))
	if s.starting.Unlock(); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// Stop finishes the requests in flight and drains the buffer. It is safe twice.
func (s *Server) Stop() error {
	s.stopOnce.Do(func() {
		s.starting.Lock()
		s.isStopping = true
		s.starting.Unlock()
		for _, stop := range slices.Backward(s.stops) {
			s.stopErr = errors.Join(s.stopErr, stop())
		}
	})
	return s.stopErr
}

func (s *Server) onStop(stop func() error) { s.stops = append(s.stops, stop) }

func (s *Server) onStopWithin(limit time.Duration, stop func(context.Context) error) {
	s.onStop(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		return stop(ctx)
	})
}

// runJob runs a job until the stop. If it fails before that, so does the server.
func (s *Server) runJob(job func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := job(ctx); err != nil && ctx.Err() == nil {
			select {
			case s.failed <- err:
			default:
			}
		}
	})
	s.onStop(func() error {
		cancel()
		running.Wait()
		return nil
	})
}

// listen comes first, so that a busy port is reported before any download.
func (s *Server) listen() (err error) {
	for port, address := range s.cfg.addresses() {
		if s.listeners[port], err = s.bind(address); err != nil {
			return err
		}
	}
	// This lies beneath any TLS, which cannot write again after a time-out.
	s.listeners[httpPort] = stall.Listener{Listener: s.listeners[httpPort]}
	if s.cfg.answersPeers() {
		s.cluster.listener, err = s.bind(address{"--cluster-listen", s.cfg.ClusterListen})
	}
	return err
}

func (s *Server) bind(to address) (net.Listener, error) {
	listener, err := net.Listen("tcp", to.value)
	if err != nil {
		return nil, fmt.Errorf("%w (%s sets this address)", err, to.flag)
	}
	s.onStop(func() error {
		_ = listener.Close() // Its server has usually closed it.
		return nil
	})
	return listener, nil
}

func (s *Server) startCollector(ctx context.Context) error {
	running, err := collector.Start(ctx, collector.Config{
		HTTP: s.listeners[otlpHTTPPort], GRPC: s.listeners[otlpGRPCPort], Pipeline: s.cfg.Collector,
		Ingester: s.intake, Door: door.Door{Gate: s.gate, Limits: s.limits}, Logger: s.logger, Registerer: s.registry, Version: s.cfg.Version,
	})
	if err != nil {
		return err
	}
	s.collector = running
	s.onStopWithin(requestGrace, func(ctx context.Context) error {
		if err := running.Shutdown(ctx); err != nil {
			s.logger.Warn("writes in flight were cut off unacknowledged", "error", err)
		}
		return nil
	})
	return nil
}

func (s *Server) serveHTTP() error {
	s.router.Store(s.routes())
	s.serve(s.listeners[httpPort], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if own := s.router.Load(); s.cfg.Role == queryRole && isOwners(own, r) {
			s.passOn(w, r)
		} else {
			own.ServeHTTP(w, r)
		}
	}))
	return nil
}

func (s *Server) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 5 * time.Minute,
	}
	s.runJob(func(context.Context) error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	s.onStopWithin(requestGrace, func(ctx context.Context) error {
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
}

// Addresses are where a server listens.
type Addresses struct{ HTTP, OTLPHTTP, OTLPGRPC string }

// Addresses returns the bound addresses, which tell the ports chosen for port 0.
func (s *Server) Addresses() Addresses {
	bound := func(port int) string {
		if s.listeners[port] == nil {
			return ""
		}
		return s.listeners[port].Addr().String()
	}
	return Addresses{HTTP: bound(httpPort), OTLPHTTP: bound(otlpHTTPPort), OTLPGRPC: bound(otlpGRPCPort)}
}
