package promstore

import (
	"context"
	"math"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Reading is what a function needs of a series.
type Reading struct {
	// StaleMarkers keeps those among the samples.
	StaleMarkers bool
	// DeltasApart hands deltas over apart from the other samples.
	DeltasApart bool
}

// Visitor gets a series' samples, which are valid only during the call. deltas
// is nil unless it has some that are apart. Each worker's versions are its own.
type Visitor func(worker, index int, samples, deltas *eval.Samples)

// Each visits every series, on several workers.
func (s *Selection) Each(ctx context.Context, how Reading, visit Visitor) error {
	cuts, atOnce := s.cuts()
	readers := eval.NewPerWorker(func() *reader {
		return &reader{loader: loader{Selection: s, batch: series.NewBatch()}, Reading: how}
	})
	defer readers.Each(func(r *reader) { r.batch.Release() })
	return eval.Parallel(ctx, len(cuts)-1, atOnce, func(ctx context.Context, worker, task int) error {
		r, all := readers.Of(worker), s.all[cuts[task]:cuts[task+1]]
		if err := r.load(ctx, all); err != nil {
			return err
		}
		r.plain.forget()
		r.deltas.forget()
		for i, one := range all {
			deltas, err := r.read(one, int(r.places[i]))
			if err != nil {
				return err
			}
			if visit(worker, cuts[task]+i, &r.plain.Samples, deltas); i%64 == 63 && ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
		return nil
	})
}

// reader turns loaded series into flat arrays.
type reader struct {
	loader
	Reading
	plain, deltas flat
	scratch       samples
}

// flat is samples, with the runs that their times came from.
type flat struct {
	eval.Samples
	from  []*series.Run
	known bool
}

// forget follows a load, which overwrites the runs.
func (f *flat) forget() { f.known = false }

func (r *reader) read(one stream, place int) (deltas *eval.Samples, err error) {
	runs, apart := r.batch.Of(place)
	var mask schema.Flags
	if r.DeltasApart {
		mask = schema.Delta
	}
	apart = apart && (len(r.merged) == 0 || r.merged[one] == nil)
	if apart && r.plain.join(one, runs, mask, 0, r.StaleMarkers) {
		if mask == 0 || !slices.ContainsFunc(runs, func(run series.Run) bool { return run.Flags&mask != 0 }) {
			return nil, nil
		}
		if r.deltas.join(one, runs, mask, mask, r.StaleMarkers) {
			return &r.deltas.Samples, nil
		}
	}
	if err := r.settled(&r.scratch, one, place, mask, 0); err != nil {
		return nil, err
	}
	if r.plain.copy(r.scratch.all, r.StaleMarkers); mask == 0 {
		return nil, nil
	}
	if err := r.settled(&r.scratch, one, place, mask, mask); err != nil || len(r.scratch.all) == 0 {
		return nil, err
	}
	r.deltas.copy(r.scratch.all, r.StaleMarkers)
	return &r.deltas.Samples, nil
}

// join puts runs that are apart end to end. It reports false for a stale marker that was sent as a value.
func (f *flat) join(one stream, runs []series.Run, mask, wanted schema.Flags, staleMarkers bool) bool {
	f.Values = f.Values[:0]
	count := 0
	for i := range runs {
		run := &runs[i]
		switch lane := one.lane(run); {
		case run.Flags&mask != wanted:
			continue
		case lane != nil:
			f.Values = run.AppendFloats(f.Values, lane)
			if !lane.IsDecimal() && !staleMarkers && slices.ContainsFunc(f.Values[len(f.Values)-len(run.Offsets):], eval.IsAbsent) {
				f.forget()
				return false
			}
		case run.Flags&schema.Stale != 0 && staleMarkers:
			for range run.Offsets {
				f.Values = append(f.Values, eval.Absent)
			}
		default:
			continue
		}
		if count == len(f.from) {
			f.from, f.known = append(f.from, run), false
		} else if !f.known || !haveSameTimes(f.from[count], run) {
			f.from[count], f.known = run, false
		}
		count++
	}
	if !f.known || count < len(f.from) {
		f.from, f.Times, f.known = f.from[:count], f.Times[:0], true
		for _, run := range f.from {
			f.Times = run.AppendTimes(f.Times)
		}
		f.Version++
	}
	return true
}

func haveSameTimes(a, b *series.Run) bool {
	return a.Hour == b.Hour && len(a.Offsets) == len(b.Offsets) && (&a.Offsets[0] == &b.Offsets[0] || slices.Equal(a.Offsets, b.Offsets))
}

func (f *flat) copy(all []sample, staleMarkers bool) {
	f.Times, f.Values, f.known = f.Times[:0], f.Values[:0], false
	for _, s := range all {
		if staleMarkers || !eval.IsAbsent(s.value) {
			f.Times, f.Values = append(f.Times, s.time), append(f.Values, s.value)
		}
	}
	f.Version++
}

// lane returns the one that has a stream's values, or nil if a run has none.
func (f *face) lane(run *series.Run) *series.Lane {
	switch {
	case run.Flags&schema.Stale != 0:
		return nil
	case f.part == sumPart:
		return run.Field(schema.HasSum)
	case f.part < bucketPart, f.part == bucketPart && math.IsInf(f.bound, 1):
		return &run.Value
	}
	place := f.place
	if place >= len(run.Bounds) || run.Bounds[place] != f.bound {
		if place = slices.Index(run.Bounds, f.bound); place < 0 {
			return nil
		}
	}
	return &run.Parts()[place]
}
