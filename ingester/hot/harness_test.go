package hot_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	second schema.UnixMilli = 1000
	minute                  = 60 * second
	hour                    = 60 * minute
	// began is when each store does.
	began = 490_000 * hour
)

var (
	shop = schema.Project{Tenant: "shop", Name: "web"}
	bank = schema.Project{Tenant: "bank", Name: "web"}
)

// store is one with a clock that stands still.
type store struct {
	*hot.Store
	clock atomic.Int64
}

func newStore(cfg hot.Config) *store {
	s := &store{}
	s.setClock(began)
	s.Store = hot.NewWithClock(cfg, func() time.Time { return time.UnixMilli(s.clock.Load()) })
	return s
}

func (s *store) setClock(to schema.UnixMilli) { s.clock.Store(int64(to)) }

// name is that of a series. Its resource has the attribute pod, and its points have own.
type name struct{ metric, pod, own string }

type point struct {
	name
	kind schema.MetricType
	schema.Point
	schema.Distribution
	exemplars []schema.Exemplar
}

func gauge(of name, at schema.UnixMilli, value int64) point {
	return point{name: of, kind: schema.Gauge, Point: schema.Point{Time: at.Nano(), Value: value}}
}

func encode(project schema.Project, points ...point) []byte {
	var b entry.Builder
	b.Reset(project, 0)
	sets, metrics := map[[2]string]uint32{}, map[string]uint32{}
	number := func(key, value string) uint32 {
		if _, found := sets[[2]string{key, value}]; !found {
			set := schema.Set{}.With(schema.Attribute{Key: []byte(key), Value: []byte(value)})
			if key == "pod" {
				set = set.With(schema.Attribute{Key: []byte("service.name"), Value: []byte("cart")})
			}
			sets[[2]string{key, value}] = b.AddSet(set.ID(), set)
		}
		return sets[[2]string{key, value}]
	}
	for _, p := range points {
		if _, found := metrics[p.metric]; !found {
			metrics[p.metric] = b.AddMetric(schema.AppendDescriptor(nil, p.kind, []byte(p.metric), nil, nil, nil))
		}
		b.Add(&entry.Record{Resource: number("pod", p.pod), Attributes: number("own", p.own), Metric: metrics[p.metric], Point: p.Point, Distribution: p.Distribution, Exemplars: p.exemplars})
	}
	encoded, _ := b.Finish(nil)
	return encoded
}

func (s *store) add(t *testing.T, project schema.Project, points ...point) {
	t.Helper()
	require.NoError(t, s.Add(encode(project, points...)))
}

// describe returns all that is kept of a point. Only deltas keep their nanoseconds.
func describe(kind schema.MetricType, p schema.Point, d *schema.Distribution) string {
	if p.Flags&schema.Delta == 0 {
		p.Time = p.Time.Milli().Nano()
	}
	if kind.IsDistribution() {
		return fmt.Sprint(p, *d)
	}
	return fmt.Sprint(p)
}

// contents has the distinct points of each series that has any, sorted.
type contents map[name][]string

func (c contents) settled() contents {
	for of, points := range c {
		slices.Sort(points)
		c[of] = slices.Compact(points)
	}
	return c
}

// between is the model: the points that a view must show.
func between(points []point, from, to schema.UnixMilli) contents {
	c := contents{}
	for _, p := range points {
		if at := p.Time.Milli(); from <= at && at <= to {
			c[p.name] = append(c[p.name], describe(p.kind, p.Point, &p.Distribution))
		}
	}
	return c.settled()
}

func read(ctx context.Context, view *hot.View) (contents, error) {
	metrics, err := view.Metrics(ctx, nil)
	if err != nil {
		return nil, err
	}
	found, err := view.Select(ctx, index.Selector{Metrics: slices.DeleteFunc(metrics, func(m *index.Metric) bool { return m == index.TargetInfo })})
	if err != nil {
		return nil, err
	}
	batch, c := series.NewBatch(), contents{}
	defer batch.Release()
	if err := view.Load(ctx, found.Series, batch); err != nil {
		return nil, err
	}
	batch.Sort(len(found.Series))
	for place, s := range found.Series {
		of := name{s.Metric.Name, s.Resource.Labels[index.AsSent].Get("pod"), s.Own.Labels[index.AsSent].Get("own")}
		runs, _ := batch.Of(place)
		for _, run := range runs {
			if !slices.IsSorted(run.Offsets) || !view.IsPresent(s) {
				return nil, cmp.Or(view.Check(), fmt.Errorf("%v is out of order, or has points and is not present", of))
			}
			for _, p := range run.Points() {
				c[of] = append(c[of], describe(run.Type, p.Point, p.Distribution))
			}
		}
	}
	return c.settled(), nil
}

// requireHolds checks a stretch of time against the model.
func (s *store) requireHolds(t *testing.T, project schema.Project, points []point, from, to schema.UnixMilli) {
	t.Helper()
	got, err := read(t.Context(), s.View(project, from, to))
	require.NoError(t, err)
	want := between(points, from, to)
	for of, points := range want {
		require.Equal(t, points, got[of], "%v from %d to %d", of, from-began, to-began)
	}
	require.Len(t, got, len(want))
}

// scrape returns a point of each of some series of some pods.
func scrape(at schema.UnixMilli, pods, each int) (points []point) {
	for i := range pods * each {
		of := name{fmt.Sprint("m", i%each/10), fmt.Sprint("p", i/each), fmt.Sprint(i % 10)}
		points = append(points, gauge(of, at, int64(at)*int64(i)%30011))
	}
	return points
}
