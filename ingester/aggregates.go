package ingester

import (
	"context"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Aggregator applies aggregation rules to writes.
type Aggregator interface {
	// Divide deals an entry out to its project's sides. It returns nil if the project has no rules.
	Divide(whole entry.Part) (*Division, error)
}

// Division is what rules make of an entry.
type Division struct {
	// Parts each have points.
	Parts []entry.Part
	// Refused is nil unless something was Dropped.
	Refused error
	Dropped entry.Dropped
	// CopyAll asks for a copy of the main part on the side that leads to the lake.
	CopyAll bool
	// Stored is given what is left of each part, once that is on disk and before it is acknowledged.
	Stored func(header entry.Header, encoded []byte) error
	// Release may be nil. It ends the life of the parts.
	Release func()
}

func (d *Division) release() {
	if d != nil && d.Release != nil {
		d.Release()
	}
}

// WriteAggregates stores an entry of a side of aggregates. No limit applies, as its raw points have passed them.
func (s *Service) WriteAggregates(whole entry.Part) error {
	fence := s.fenceOf(whole.Header.Project)
	fence.RLock()
	defer fence.RUnlock()
	p := partOf(whole.Header, whole.Encoded)
	s.backlog.force(p.ticket)
	return s.storePart(p, nil)
}

// FlushRecovered returns once the entries of earlier runs have left the buffer.
func (s *Service) FlushRecovered(ctx context.Context) error { return s.backlog.await(ctx, s.recovered) }

// Between runs a function while none of a project's writes is under way.
func (s *Service) Between(_ context.Context, project schema.Project, run func() error) error {
	fence := s.fenceOf(project)
	fence.Lock()
	defer fence.Unlock()
	return run()
}

// Ahead returns a time after which earlier runs took no point of some of a project's sides, unless that is in the past.
func (s *Service) Ahead(project schema.Project, sides ...schema.Side) (latest schema.UnixMilli) {
	s.backlog.mutex.Lock()
	defer s.backlog.mutex.Unlock()
	for _, side := range sides {
		latest = max(latest, s.backlog.latestRecovered[project.At(side)])
	}
	return latest
}
