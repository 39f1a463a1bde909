package ingester

import (
	"context"

	"gitlab.com/gaugehouse/gaugehouse/ingester/buffer"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// FlushStaged is Flush for the entries of staged sides. Where there are none, others go on waiting for a full batch.
func (s *Service) FlushStaged(ctx context.Context) error {
	return s.backlog.await(ctx, s.backlog.lastStaged())
}

func (b *backlog) lastStaged() (last buffer.Sequence) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, tenant := range b.tenants {
		for name, marks := range tenant.marks {
			if len(marks) > 0 && (schema.Project{Name: name}).Side().IsStaged() {
				last = max(last, marks[len(marks)-1].sequence)
			}
		}
	}
	return last
}
