package execute

import (
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// folder is one worker's. It adds series to their groups in Go, a batch at a time.
type folder struct {
	*execution
	eval.Folder
	batch *series.Batch
	// current is the series that CountsWhole is asked about.
	current  *plan.Series
	earliest []schema.UnixMilli
	// partial is what some adjacent series add to a group, which spares workers from waiting for one another.
	partial map[uint32]*eval.Folded
	spare   []*eval.Folded
	// own is the memory that it has counted for itself, with that of the largest batch of rows.
	own, largestBatch int64
}

// eachFolder lends folders to some work, and releases them after it.
func (e *execution) eachFolder(work func(eval.PerWorker[folder]) error) error {
	folders := eval.NewPerWorker(func() *folder {
		f := &folder{execution: e, batch: series.NewBatch(), partial: map[uint32]*eval.Folded{}}
		f.Folder = eval.Folder{Grid: e.Query.Grid, Hold: f.holdOwn}
		return f
	})
	defer folders.Each(func(f *folder) {
		f.batch.Release()
		e.release(f.own)
	})
	return work(folders)
}

func (f *folder) holdOwn(bytes int64) error {
	err := f.hold(bytes)
	if err == nil {
		f.own += bytes
	}
	return err
}

// begin empties the batch, for the caller to fill.
func (f *folder) begin() {
	f.batch.Reset()
	f.Forget()
}

// foldBatch takes the series whose runs are in the batch.
func (f *folder) foldBatch(planned []*plan.Series) error {
	// Past 128, groups are seldom met again. Their cells and tallies are not counted on the turn, and so must be few.
	const mostBuckets = 1 << 18
	mostPartials := min(128, max(mostBuckets/f.Grid.Buckets(), 2))
	f.batch.Sort(len(planned))
	for place, s := range planned {
		if len(f.partial) == mostPartials {
			if err := f.handIn(); err != nil {
				return err
			}
		}
		f.current = s
		runs, apart := f.batch.Of(place)
		for _, at := range f.CutsOf(s.Metric) {
			if series.Resumes(runs, at, f.Grid.From()) {
				f.resumed.note(s.Resource, at)
			}
			runs = series.Cut(runs, at)
		}
		if err := f.Fold(f.partialOf(s.Group), runs, apart, s.Metric.Type.Monotonic()); err != nil {
			return err
		}
	}
	return f.handIn()
}

func (f *folder) handIn() error {
	defer clear(f.partial)
	for number, p := range f.partial {
		if f.spare = append(f.spare, p); p.Points == 0 {
			continue
		}
		if err := f.change(f.groups[number], p.Points, func() { f.groups[number].Merge(p) }); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) partialOf(group uint32) *eval.Folded {
	p := f.partial[group]
	if p != nil {
		return p
	}
	if last := len(f.spare) - 1; last >= 0 {
		p, f.spare = f.spare[last], f.spare[:last]
	} else {
		p = new(eval.Folded)
	}
	p.Reset(f.groups[group].Reading, f.groups[group].Across)
	f.partial[group] = p
	return p
}
