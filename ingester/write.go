package ingester

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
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
	return accept.Result{Header: a.header, Rejected: result.Rejected + a.rejected(), Reason: result.Reason}, a.dropped, nil
}
