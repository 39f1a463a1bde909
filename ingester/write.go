package ingester

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/buffer"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/ingester/otlp"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Write returns once the request's good points are on disk. It keeps no
// reference to the request. After a *limits.Exceeded nothing was stored. After
// another error nothing is promised, and sending the request again is harmless.
func (s *Service) Write(ctx context.Context, project schema.Project, request []byte) (Outcome, error) {
	result, _, err := write(ctx, s, s.walkers, project, len(request), func(walker *otlp.Walker, dst []byte) ([]byte, accept.Result, error) {
		return walker.Walk(dst, request, s.target(project))
	})
	return Outcome{Accepted: result.Header.Points, Rejected: result.Rejected, Reason: result.Reason}, err
}

func (s *Service) target(project schema.Project) accept.Target {
	now := time.Now()
	earliest := schema.UnixNano(now.Add(-s.retention).UnixNano())
	if s.horizons != nil {
		earliest = s.horizons(project, now).Points.Nano()
	}
	return accept.Target{
		Project:    project,
		Generation: s.deletes.Generation(project),
		Earliest:   earliest,
		Latest:     schema.UnixNano(now.Add(MaxAhead).UnixNano()),
	}
}

var entryBuffers = sync.Pool{New: func() any { return new([]byte) }}

// write is the path of a request in any protocol. It also returns what the limit on series left out.
func write[D any](ctx context.Context, s *Service, pool *decoders[D], project schema.Project, size int,
	decode func(decoder D, dst []byte) ([]byte, accept.Result, error),
) (accept.Result, entry.Dropped, error) {
	fence := s.fenceOf(project)
	fence.RLock()
	defer fence.RUnlock()
	scratch := entryBuffers.Get().(*[]byte)
	defer entryBuffers.Put(scratch)
	var (
		result accept.Result
		a      admitted
	)
	// The rates are checked and charged in here, so that no more requests can pass them at once than there are decoders.
	err := pool.use(ctx, project.Tenant, func(decoder D) (err error) {
		if err := s.limits.AdmitWrite(project); err != nil {
			return err
		}
		if *scratch, result, err = decode(decoder, (*scratch)[:0]); err != nil {
			s.limits.ChargeWrite(project, 0, int64(size))
			s.limits.Note(project, limits.Refusal{Limit: limits.Malformed, Message: err.Error(), Requests: 1})
			return fmt.Errorf("%w: %w", ErrMalformed, err)
		}
		if a, err = s.admit(result.Header, *scratch, result.Keys); err == nil {
			s.limits.ChargeWrite(project, int64(len(result.Keys))+result.Rejected, int64(size))
		}
		return err
	})
	if err == nil {
		err = s.store(a)
	}
	if err != nil {
		return accept.Result{}, entry.Dropped{}, err
	}
	s.meter.observeWrite(0, result.Rejected)
	if result.Rejected > 0 {
		s.limits.Note(project, limits.Refusal{
			Limit: limits.InvalidPoints, Message: result.Reason, Requests: 1, Points: result.Rejected, Samples: result.Reasons,
		})
	}
	if a.over != nil {
		result.Reason = strings.TrimSuffix(a.over.Error()+"; "+result.Reason, "; ")
	}
	return accept.Result{Header: a.ticket.Header, Rejected: result.Rejected + a.rejected(), Reason: result.Reason}, a.dropped, nil
}

// admitted is an entry that has its room in the buffer, and only active series.
type admitted struct {
	ticket  buffer.Ticket
	encoded []byte
	points  int64
	// over is nil unless something was dropped.
	over    error
	dropped entry.Dropped
}

func (a *admitted) rejected() int64 { return a.dropped.Numbers + a.dropped.Distributions }

// admit is followed by store. Every write goes through both.
func (s *Service) admit(header entry.Header, encoded []byte, keys []entry.SeriesKey) (admitted, error) {
	a := admitted{ticket: buffer.Ticket{Header: header, Size: int64(len(encoded))}, encoded: encoded, points: int64(len(keys))}
	if header.Points == 0 {
		return a, nil
	}
	// This comes first, so that a refused request takes no places of series.
	if err := s.backlog.reserve(a.ticket); err != nil {
		s.limits.Note(header.Project, limits.Refusal{Limit: limits.BufferFull, Message: err.Error(), Requests: 1})
		return a, err
	}
	own, shared := s.limits.ForSeries(header.Project)
	unwanted, over := s.active.Admit(header.Project, keys, own, shared)
	if over == nil {
		return a, nil
	}
	whole := a.ticket
	err := s.dropSeries(&a, unwanted, over)
	s.backlog.exchange(whole, a.ticket)
	return a, err
}

func (s *Service) dropSeries(a *admitted, unwanted map[entry.SeriesKey]struct{}, over *limits.Exceeded) (err error) {
	var (
		sampled []entry.SeriesKey
		samples []string
	)
	a.encoded, a.ticket.Header, a.dropped, err = entry.Filter(nil, a.encoded, unwanted, func(key entry.SeriesKey, series entry.Series) {
		if len(sampled) < limits.MaxSamples && !slices.Contains(sampled, key) {
			sampled, samples = append(sampled, key), append(samples, describe(series))
		}
	})
	if err != nil {
		return err
	}
	a.ticket.Size, a.points = int64(len(a.encoded)), a.points-a.rejected()
	a.over = fmt.Errorf("%w: the points of new series were rejected, such as %.300s", over, samples[0])
	s.limits.Note(a.ticket.Project, limits.Refusal{
		Limit: over.Limit, Owner: over.Owner, Message: over.Error(), Requests: 1, Points: a.rejected(), Samples: samples,
	})
	return nil
}

// describe puts a series' own attributes before its resource's, as the end may be cut off.
func describe(series entry.Series) string {
	const enough = 1 << 10
	var attributes []byte
	for _, set := range []schema.Set{series.Attributes, series.Resource} {
		for key, value := range set.All() {
			if len(attributes) < enough {
				attributes = fmt.Appendf(attributes, ", %.100s=%.100q", key, value)
			}
		}
	}
	return fmt.Sprintf("%.200s{%s}", series.Metric.Metric().Name, strings.TrimPrefix(string(attributes), ", "))
}

// store puts an entry on disk, unless it is empty.
func (s *Service) store(a admitted) error {
	if a.ticket.Points > 0 {
		if err := s.append(a.ticket, a.encoded); err != nil {
			s.limits.Note(a.ticket.Project, limits.Refusal{Limit: limits.BufferFull, Message: "the buffer could not be written", Requests: 1})
			return err
		}
		if err := s.hot.Add(a.encoded); err != nil {
			return err
		}
	}
	s.meter.observeWrite(a.points, a.rejected())
	return nil
}

// ActiveSeries counts those of a project and of its tenant.
func (s *Service) ActiveSeries(project schema.Project) (own, shared int64) {
	return s.active.Count(project)
}
