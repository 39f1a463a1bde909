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
	Purpose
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
	readers := eval.NewPerWorker(func() *reader { return &reader{Reading: how} })
	return s.eachLoaded(ctx, how.Purpose, func(worker, first int, l *loader) error {
		r := readers.Of(worker)
		r.loader = l
		r.plain.Forget()
		r.deltas.Forget()
		for i, place := range l.places {
			deltas, err := r.read(s.all[first+i], int(place))
			if err != nil {
				return err
			}
			if visit(worker, first+i, &r.plain.Samples, deltas); i%64 == 63 && ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
		return nil
	})
}

// reader turns loaded series into flat arrays.
type reader struct {
	*loader
	Reading
	plain, deltas eval.Flat
	scratch       samples
}

func (r *reader) read(one stream, place int) (deltas *eval.Samples, err error) {
	runs, apart := r.batch.Of(place)
	var mask schema.Flags
	if r.DeltasApart {
		mask = schema.Delta
	}
	var wanted schema.Flags
	hasOthers := false
	laneOf := func(run *series.Run) *series.Lane {
		if run.Flags&mask != wanted {
			hasOthers = true
			return nil
		}
		return one.lane(run)
	}
	apart = apart && (len(r.merged) == 0 || r.merged[one] == nil)
	if apart && r.plain.Join(runs, laneOf, r.StaleMarkers) {
		if !hasOthers {
			return nil, nil
		}
		if wanted = mask; r.deltas.Join(runs, laneOf, r.StaleMarkers) {
			return &r.deltas.Samples, nil
		}
	}
	if err := r.settled(&r.scratch, one, place, mask, 0); err != nil {
		return nil, err
	}
	if copySamples(&r.plain, r.scratch.all, r.StaleMarkers); mask == 0 {
		return nil, nil
	}
	if err := r.settled(&r.scratch, one, place, mask, mask); err != nil || len(r.scratch.all) == 0 {
		return nil, err
	}
	copySamples(&r.deltas, r.scratch.all, r.StaleMarkers)
	return &r.deltas.Samples, nil
}

func copySamples(into *eval.Flat, all []sample, staleMarkers bool) {
	into.Clear()
	hasCounts := slices.ContainsFunc(all, func(s sample) bool { return s.more > 0 })
	for _, s := range all {
		if staleMarkers || !eval.IsAbsent(s.value) {
			if into.Times, into.Values = append(into.Times, s.time), append(into.Values, s.value); hasCounts {
				into.Counts = append(into.Counts, s.more+1)
			}
		}
	}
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
