// Package ingester takes writes, has them on disk before it answers,
// and moves them to ClickHouse in large batches. Each tenant has its own
// ingester; those of one process share the buffer and the inserts.
package ingester

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/buffer"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/ingester/otlp"
	"gitlab.com/gaugehouse/gaugehouse/ingester/remotewrite"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// MaxAhead is how far past this machine's clock a point may be.
const MaxAhead = 24 * time.Hour

// Inserter is ClickHouse as the flusher needs it.
type Inserter interface {
	Ping(ctx context.Context) error
	// Insert returns once the block is on disk.
	Insert(ctx context.Context, block storage.Block) error
}

// Config is what a Service runs with.
type Config struct {
	// Dir holds the buffer and the entries that were set aside.
	Dir        string
	ClickHouse Inserter
	Retention  time.Duration
	// BufferBytes is how much each tenant may have waiting for ClickHouse.
	BufferBytes int64
	// HotWindow is 0 for no hot store, and HotBytes is its budget.
	HotWindow  time.Duration
	HotBytes   int64
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Service runs the ingesters of one process.
type Service struct {
	retention time.Duration
	walkers   chan *otlp.Walker
	remote    chan *remotewrite.Decoder
	buffer    *buffer.Buffer
	backlog   *backlog
	aside     *setAside
	flusher   *flusher
	meter     *meter
	hot       *hot.Store
	ahead     *ahead
	// recovered is the last entry of earlier runs.
	recovered buffer.Sequence
}

// Open recovers the buffer and starts to flush it.
func Open(cfg Config) (*Service, error) {
	s := &Service{
		retention: cfg.Retention,
		walkers:   make(chan *otlp.Walker, runtime.GOMAXPROCS(0)),
		remote:    make(chan *remotewrite.Decoder, runtime.GOMAXPROCS(0)),
		backlog:   newBacklog(cfg.BufferBytes),
	}
	replicas := new(remotewrite.Tracker)
	for range cap(s.walkers) {
		s.remote <- remotewrite.NewDecoder(replicas)
		s.walkers <- otlp.NewWalker()
	}
	var err error
	if s.ahead, err = openAhead(filepath.Join(cfg.Dir, "ahead.json")); err != nil {
		return nil, err
	}
	if s.buffer, err = buffer.Open(filepath.Join(cfg.Dir, "buffer"), cfg.Logger, s.backlog.recover); err != nil {
		return nil, err
	}
	s.backlog.releasedThrough = s.buffer.Released()
	if s.aside, err = openSetAside(filepath.Join(cfg.Dir, "set-aside"), s.requeue); err != nil {
		return nil, errors.Join(err, s.buffer.Close())
	}
	s.recovered = s.backlog.newest
	s.backlog.want(s.recovered)
	if cfg.HotWindow > 0 {
		for project, latest := range s.ahead.latest {
			s.backlog.latestRecovered[project] = max(s.backlog.latestRecovered[project], latest)
		}
		s.hot = hot.New(hot.Config{Window: cfg.HotWindow, Budget: cfg.HotBytes, Ahead: s.backlog.latestRecovered})
		meterHot(cfg.Registerer, s.hot)
	}
	s.meter = newMeter(cfg.Registerer, s.backlog, s.aside)
	s.flusher = startFlusher(s, cfg.ClickHouse, cfg.Logger)
	return s, nil
}

// Write returns once the request's good points are on disk. It keeps no
// reference to the request. After an error nothing is promised, and sending
// the request again is harmless.
func (s *Service) Write(ctx context.Context, project schema.Project, request []byte) (Outcome, error) {
	scratch := entryBuffers.Get().(*[]byte)
	defer entryBuffers.Put(scratch)
	var result accept.Result
	err := decode(ctx, s.walkers, func(walker *otlp.Walker) (err error) {
		*scratch, result, err = walker.Walk((*scratch)[:0], request, s.target(project))
		return err
	})
	if err == nil {
		err = s.store(result.Header, *scratch)
	}
	if err != nil {
		return Outcome{}, err
	}
	s.meter.observeWrite(result.Header.Points, result.Rejected)
	return Outcome{Accepted: result.Header.Points, Rejected: result.Rejected, Reason: result.Reason}, nil
}

func (s *Service) target(project schema.Project) accept.Target {
	now := time.Now()
	return accept.Target{
		Project:  project,
		Earliest: schema.UnixNano(now.Add(-s.retention).UnixNano()),
		Latest:   schema.UnixNano(now.Add(MaxAhead).UnixNano()),
	}
}

var entryBuffers = sync.Pool{New: func() any { return new([]byte) }}

// decode holds a decoder only while it computes, so there need be just one a core.
func decode[D any](ctx context.Context, idle chan D, run func(D) error) error {
	select {
	case decoder := <-idle:
		defer func() { idle <- decoder }()
		if err := run(decoder); err != nil {
			return fmt.Errorf("%w: %w", ErrMalformed, err)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// store puts a new entry on disk, unless it is empty. Every write goes through it.
func (s *Service) store(header entry.Header, encoded []byte) error {
	if header.Points == 0 {
		return nil
	}
	ticket := buffer.Ticket{Header: header, Size: int64(len(encoded))}
	if err := s.backlog.reserve(ticket); err != nil {
		return err
	}
	if err := s.append(ticket, encoded); err != nil {
		return err
	}
	return s.hot.Add(encoded)
}

// append stores an entry that the backlog already counts.
func (s *Service) append(ticket buffer.Ticket, entry []byte) (err error) {
	if ticket.Sequence, err = s.buffer.Append(ticket.Header, entry); err != nil {
		s.backlog.cancel(ticket)
		return err
	}
	s.backlog.stored(ticket)
	return nil
}

// requeue gives an entry that was set aside another try, whatever its tenant's limit.
func (s *Service) requeue(ticket buffer.Ticket, entry []byte) error {
	ticket.Sequence, ticket.Size = 0, int64(len(entry))
	s.backlog.recover(ticket)
	return s.append(ticket, entry)
}

// Sync returns once all that was acknowledged to a project, of the time up to
// through, has left the buffer. Callers share flushes.
func (s *Service) Sync(ctx context.Context, project schema.Project, through schema.UnixMilli) error {
	return s.backlog.await(ctx, s.backlog.lastOf(project, through))
}

// CheckWhole fails if some of a project's points of (from, to] left the buffer
// but could not be inserted.
func (s *Service) CheckWhole(project schema.Project, from, to schema.UnixMilli) error {
	return s.aside.check(project, from, to)
}

// Flush returns once all that was acknowledged has left the buffer.
func (s *Service) Flush(ctx context.Context) error { return s.backlog.await(ctx, s.backlog.last()) }

// Close drains the buffer into ClickHouse until ctx ends. What is left stays
// on disk for the next start, so that is not an error.
func (s *Service) Close(ctx context.Context) error {
	for s.Flush(ctx) != nil && ctx.Err() == nil {
		// The flusher paces its retries, and each one ends a wait.
		continue
	}
	s.flusher.stop()
	return s.buffer.Close()
}
