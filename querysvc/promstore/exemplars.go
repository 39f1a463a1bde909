package promstore

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Exemplars returns those of the series that any selector accepts, ordered by
// series and time. A histogram's are on the bucket that holds their value.
func (r *Range) Exemplars(ctx context.Context, selectors [][]*labels.Matcher) ([]exemplar.QueryResult, error) {
	parts, err := r.Parts(ctx, selectors)
	if err != nil {
		return nil, err
	} else if len(parts) == 1 {
		return r.exemplarsOfPart(ctx, selectors)
	}
	found := exemplarSet{series: map[string]*exemplar.QueryResult{}}
	for _, part := range parts {
		if part.members()[0].Project.Side().IsAggregate() {
			continue
		}
		results, err := part.exemplarsOfPart(ctx, selectors)
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			found.add(result.SeriesLabels, result.Exemplars)
		}
	}
	return found.sorted(), nil
}

func (r *Range) exemplarsOfPart(ctx context.Context, selectors [][]*labels.Matcher) ([]exemplar.QueryResult, error) {
	if all, is := r.tier.(across); is {
		return all.exemplars(ctx, selectors)
	}
	results, err := r.exemplars(ctx, selectors)
	if errors.Is(err, hot.ErrMoved) {
		return r.FromClickHouse().exemplars(ctx, selectors)
	}
	return results, err
}

func (r *Range) exemplars(ctx context.Context, selectors [][]*labels.Matcher) ([]exemplar.QueryResult, error) {
	found := exemplarSet{series: map[string]*exemplar.QueryResult{}, held: tab{turn: r.store.Turn}}
	for _, matchers := range selectors {
		if err := r.addExemplars(ctx, &found, newSelector(matchers)); err != nil {
			return nil, err
		}
	}
	return found.sorted(), nil
}

// of returns the result of a series, which is new if the series is.
func (found *exemplarSet) of(set labels.Labels) *exemplar.QueryResult {
	key := set.String()
	if found.series[key] == nil {
		found.series[key] = &exemplar.QueryResult{SeriesLabels: set}
	}
	return found.series[key]
}

func (found *exemplarSet) add(set labels.Labels, more []exemplar.Exemplar) {
	result := found.of(set)
	result.Exemplars = append(result.Exemplars, more...)
}

func (found *exemplarSet) sorted() (results []exemplar.QueryResult) {
	for _, key := range slices.Sorted(maps.Keys(found.series)) {
		result := *found.series[key]
		slices.SortFunc(result.Exemplars, compareExemplars)
		result.Exemplars = slices.CompactFunc(result.Exemplars, func(a, b exemplar.Exemplar) bool { return compareExemplars(a, b) == 0 })
		results = append(results, result)
	}
	return results
}

func compareExemplars(a, b exemplar.Exemplar) int {
	return cmp.Or(cmp.Compare(a.Ts, b.Ts), cmp.Compare(a.Value, b.Value), labels.Compare(a.Labels, b.Labels))
}

type exemplarSet struct {
	series map[string]*exemplar.QueryResult
	held   tab
}

func (r *Range) addExemplars(ctx context.Context, found *exemplarSet, sel *selector) error {
	// An exemplar comes with a later point, which is what tells of its series.
	later := r.store.between(int64(r.From), int64(r.To)+schema.MillisPerHour)
	if later.only = r.only; r.inMemory() == nil {
		later = later.FromClickHouse()
	} else {
		later.tier = r.store.Hot.View(r.Project, later.From, later.To, sel.metricNames()...)
	}
	of, err := later.named(ctx, sel)
	if err != nil {
		return err
	}
	selected, err := later.streams(ctx, sel, of, false)
	var sources []*index.Series
	var sinksOf [][]stream
	for _, s := range selected.all {
		if s.part == wholeNumber || s.part == wholeHistogram || s.part == bucketPart {
			if len(sources) == 0 || sources[len(sources)-1] != s.Series {
				sources, sinksOf = append(sources, s.Series), append(sinksOf, nil)
			}
			sinksOf[len(sinksOf)-1] = append(sinksOf[len(sinksOf)-1], s)
		}
	}
	if err = cmp.Or(err, r.store.Turn.Series(len(sources))); err != nil || len(sources) == 0 {
		return err
	}
	flat, resultOf := flattener{Projection: Everything}, map[stream]*exemplar.QueryResult{}
	return r.eachExemplar(ctx, sources, func(place int, kept *schema.Exemplar) error {
		e := exemplar.Exemplar{Ts: int64(kept.Time.Milli()), HasTs: true, Value: kept.Flags.Number(kept.Value)}
		sinks := sinksOf[place]
		at := slices.IndexFunc(sinks, func(to stream) bool { return to.holds(e.Value) })
		if at < 0 {
			return nil
		}
		if err := found.held.add(exemplarBytes + int64(len(kept.Attributes))); err != nil {
			return err
		}
		s := sinks[at]
		own := labels.NewBuilder(index.NewSet(schema.SetID{}, index.Attributes(kept.Attributes)).Labels[s.Metric.Naming])
		if s.Metric.Naming == index.Translated {
			setID(own, "trace_id", kept.TraceID[:])
			setID(own, "span_id", kept.SpanID[:])
		}
		e.Labels = own.Labels()
		if resultOf[s] == nil {
			resultOf[s] = found.of(flat.labels(s))
		}
		resultOf[s].Exemplars = append(resultOf[s].Exemplars, e)
		return nil
	})
}

// eachExemplar visits those of some series, which the hot store selected if it holds the range.
func (r *Range) eachExemplar(ctx context.Context, all []*index.Series, visit func(place int, e *schema.Exemplar) error) (err error) {
	if view := r.inMemory(); view != nil {
		moved := view.Exemplars(all, func(place int, e *schema.Exemplar) {
			if err == nil {
				err = visit(place, e)
			}
		})
		return cmp.Or(moved, err)
	}
	// The buffer knows an entry by the times of its points, which may be any distance from its exemplars'.
	if err := r.store.Sync(ctx, r.Project, schema.QueryLimit); err != nil {
		return err
	}
	var place proto.ColUInt32
	rows := stored.NewExemplars()
	return storage.EachRow(ctx, r.store.ClickHouse, r.Scan.Exemplars(all), func(i int) error {
		return visit(int(place[i]), rows.Row(i))
	}, append([]proto.ColResult{&place}, rows.Results()...)...)
}

// holds reports whether an observation belongs on the stream.
func (s stream) holds(observed float64) bool {
	if math.IsNaN(observed) {
		observed = math.Inf(1)
	}
	return s.part != bucketPart || observed <= s.bound && (observed > s.below || math.IsInf(s.below, -1))
}

func setID(set *labels.Builder, name string, id []byte) {
	if slices.Max(id) != 0 {
		set.Set(name, hex.EncodeToString(id))
	}
}
