package scenario

import (
	"context"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/load"
	"gitlab.com/gaugehouse/gaugehouse/bench/query"
)

// ingestRounds is few enough that one round of queries ends before the next is due.
const ingestRounds = 5

// queryMerged times each query in a system's own language and in PromQL, which for a peer are the same.
func (t *trial) queryMerged(ctx context.Context) error {
	promQL := query.PromQL{URL: t.system.URL}
	for _, q := range query.Timed {
		took, err := t.timeMerged(ctx, q, t.api)
		t.samples.add(Merged(q.Name), took...)
		if err == nil && t.api != query.API(promQL) {
			took, err = t.timeMerged(ctx, q, promQL)
		}
		if err != nil {
			return err
		}
		t.samples.add(MergedPromQL(q.Name), took...)
	}
	return nil
}

// timeMerged moves the end on by a step for each try. Try 0 warms up, and is checked but not timed.
func (t *trial) timeMerged(ctx context.Context, q query.Query, api query.API) (took []float64, err error) {
	for i := range t.Tries + 1 {
		try, err := q.Time(ctx, api, t.fleet.End().Add(time.Duration(i-1)*query.Step))
		if err != nil {
			return nil, err
		}
		t.tries, took = append(t.tries, try), append(took, milliseconds(try.Took))
	}
	return took[1:], nil
}

// queryIngesting asks at fixed shares of the load, up to the newest acknowledged
// export, so that every system meets the same data. It starts no query once the load is over.
func (t *trial) queryIngesting(ctx context.Context, l *load.Load, over <-chan struct{}) error {
	for round := 1; round <= ingestRounds; round++ {
		export := t.fleet.Exports * round / (ingestRounds + 1)
		if err := l.Await(ctx, export); err != nil {
			return err
		}
		for _, q := range query.Timed {
			select {
			case <-over:
				t.logf("ingest ended in round %d of %d of the queries", round, ingestRounds)
				return nil
			default:
			}
			try, err := q.Time(ctx, t.api, t.fleet.ExportStart(export+1))
			if err != nil {
				return err
			}
			try.Ingesting = true
			t.tries = append(t.tries, try)
			t.samples.add(Ingesting(q.Name), milliseconds(try.Took))
		}
	}
	return nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
