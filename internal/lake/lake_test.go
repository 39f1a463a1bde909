package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var shop = schema.Project{Tenant: "shop", Name: "web"}

const noon schema.Hour = 499_740

// faultyStore counts calls, and fails those that its test chooses.
type faultyStore struct {
	Store
	calls atomic.Int64
	// failAt is the number of the call that fails, or -1 for all. With lands, it takes effect all the same.
	failAt atomic.Int64
	lands  bool
}

var errFault = errors.New("the store failed")

func (s *faultyStore) do(call func() error) error {
	if at := s.failAt.Load(); s.calls.Add(1) != at && at >= 0 {
		return call()
	}
	if s.lands {
		_ = call()
	}
	return errFault
}

func (s *faultyStore) Put(ctx context.Context, key string, content []byte, replace bool) error {
	return s.do(func() error { return s.Store.Put(ctx, key, content, replace) })
}

func (s *faultyStore) Delete(ctx context.Context, key string) error {
	return s.do(func() error { return s.Store.Delete(ctx, key) })
}

func (s *faultyStore) Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if err := s.do(func() error { return nil }); err != nil {
		return nil, err
	}
	return s.Store.Get(ctx, key, offset, length)
}

func (s *faultyStore) List(ctx context.Context, folder string) ([]string, error) {
	if err := s.do(func() error { return nil }); err != nil {
		return nil, err
	}
	return s.Store.List(ctx, folder)
}

// tinySizes make a few points cross the ends of row groups and files.
var tinySizes = sizes{groupRows: 50, metricRows: 10, groupBytes: 4 << 10, fileRows: 400, fileBytes: 1 << 20}

func open(dir string, limits sizes) (*Lake, *faultyStore) {
	store := &faultyStore{Store: Folder(dir)}
	l := New(Config{Store: store, Root: dir})
	l.sizes = limits
	return l, store
}

// history is points by series. The first byte of a metric's id is its type.
type history map[schema.SeriesID][]series.Point

func typeOf(id schema.SeriesID) schema.MetricType { return schema.MetricType(id.Metric & 0xff) }

func (h history) ids() []schema.SeriesID {
	return slices.SortedFunc(maps.Keys(h), schema.SeriesID.Compare)
}

func (h history) with(other history) history {
	both := maps.Clone(h)
	for id, points := range other {
		both[id] = slices.Concat(both[id], points)
	}
	return both
}

func (h history) where(keeps func(schema.SeriesID, schema.UnixMilli) bool) history {
	kept := history{}
	for id, points := range h {
		kept[id] = slices.DeleteFunc(slices.Clone(points), func(p series.Point) bool { return !keeps(id, p.Time.Milli()) })
	}
	return kept
}

func show(id schema.SeriesID, p *series.Point) string {
	text := fmt.Sprintf("%x %d", id, p.Point)
	if d := p.Distribution; d != nil {
		text += fmt.Sprint(d.Buckets, d.Scale, d.Negative, d.Positive.Offset)
		for _, floats := range [][]float64{{d.Sum, d.Min, d.Max}, d.Bounds, d.Quantiles} {
			text += "|"
			for _, f := range floats {
				text += fmt.Sprintf(" %x", math.Float64bits(f))
			}
		}
	}
	return text
}

// distinct shows every bit of each point, once.
func (h history) distinct() (all []string) {
	for id, points := range h {
		for i := range points {
			all = append(all, show(id, &points[i]))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (h history) appendTo(ctx context.Context, l *Lake, project schema.Project) error {
	c, err := l.Begin(ctx, project)
	if err != nil {
		return err
	}
	defer c.Close()
	hours := map[schema.Hour]bool{}
	for _, points := range h {
		for _, p := range points {
			hours[p.Time.Milli().Hour()] = true
		}
	}
	for _, hour := range slices.Sorted(maps.Keys(hours)) {
		err := c.Append(ctx, hour, func(each func(*Series) error) error {
			for _, id := range h.ids() {
				name := fmt.Appendf(nil, "metric.%x", id.Metric)
				s := Series{
					SeriesID: id, Metric: Metric{Type: typeOf(id), Name: name, PrometheusName: name},
					ResourceJSON: fmt.Appendf(nil, `{"pod":"%x"}`, id.Resource.Low), AttributesJSON: fmt.Appendf(nil, `{"route":"%x"}`, id.Attributes.Low),
				}
				for _, p := range h[id] {
					if p.Time.Milli().Hour() == hour {
						s.Add(&p)
					}
				}
				if err := each(&s); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return c.Commit(ctx)
}

// load shows twins twice.
func load(ctx context.Context, l *Lake, project schema.Project, ids []schema.SeriesID, from, to schema.UnixMilli) (shown []string, err error) {
	var all []series.Stored
	for place, id := range ids {
		all = append(all, series.Stored{SeriesID: id, Type: typeOf(id), Place: place})
	}
	batch := series.NewBatch()
	defer batch.Release()
	if err := l.Load(ctx, project, all, from, to, batch, func(int64) error { return nil }); err != nil {
		return nil, err
	}
	batch.Sort(len(ids))
	for place, id := range ids {
		runs, _ := batch.Of(place)
		for i := range runs {
			for _, p := range runs[i].Points() {
				shown = append(shown, show(id, p))
			}
		}
	}
	slices.Sort(shown)
	return shown, nil
}

// requireHolds checks a table's points, and that its files have no other rows.
func requireHolds(t *testing.T, l *Lake, want history) {
	t.Helper()
	got, err := load(t.Context(), l, shop, want.ids(), 0, schema.QueryLimit)
	require.NoError(t, err)
	distinct := want.distinct()
	require.Equal(t, distinct, got)
	files, err := l.Files(t.Context(), shop, 0, schema.QueryLimit)
	require.NoError(t, err)
	require.EqualValues(t, len(distinct), rowsOf(files...))
}

type generator struct {
	*rand.Rand
	ids []schema.SeriesID
}

func newGenerator(seed uint64, resources int) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	set := func() schema.SetID { return schema.SetID{High: g.Uint64(), Low: g.Uint64()} }
	attributes := []schema.SetID{set(), set()}
	for kind := schema.Gauge; kind <= schema.Summary; kind++ {
		metric := schema.MetricID(g.Uint64()<<8 | uint64(kind))
		for range resources {
			resource := set()
			for _, own := range attributes[:1+g.IntN(2)] {
				g.ids = append(g.ids, schema.SeriesID{Metric: metric, Resource: resource, Attributes: own})
			}
		}
	}
	return g
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) float() float64 {
	return pick(g, float64(g.IntN(1000))/100, g.NormFloat64(), math.Copysign(0, -1), math.Inf(1), math.Float64frombits(0x7ff0000000000001|g.Uint64()))
}

func (g *generator) floats(count int) (all []float64) {
	for range count {
		all = append(all, g.float())
	}
	return all
}

func (g *generator) number(flags schema.Flags) int64 {
	if flags&schema.Float != 0 {
		return floatBits(g.float())
	}
	return pick(g, g.Int64N(100), -g.Int64N(100), schema.MaxExactInteger+1, -schema.MaxExactInteger, math.MaxInt64, math.MinInt64, int64(g.Uint64()))
}

// history returns up to some points of each series in some hours. Many share a time.
func (g *generator) history(most, hours int) history {
	h := history{}
	for _, id := range g.ids {
		for range g.IntN(most + 1) {
			h[id] = append(h[id], g.point(typeOf(id), noon.Start()+schema.UnixMilli(g.IntN(hours*60)*60_000+pick(g, 0, 0, 59_999))))
		}
	}
	return h
}

func (g *generator) point(kind schema.MetricType, at schema.UnixMilli) series.Point {
	p := series.Point{Point: schema.Point{Time: at.Nano(), Start: pick(g, 0, noon.Start().Nano()-12345, -1, math.MinInt64, math.MaxInt64)}}
	if p.Flags = pick(g, 0, 0, schema.Delta, schema.Baseline); p.Flags == schema.Delta {
		p.Time += pick[schema.UnixNano](g, 0, 1, 999_999)
	}
	if kind.IsDistribution() {
		p.Distribution = &schema.Distribution{}
	}
	if g.IntN(10) == 0 {
		p.Flags |= schema.Stale
		return p
	}
	if kind != schema.Histogram && kind != schema.Summary {
		p.Flags |= pick(g, 0, schema.Float)
	}
	if p.Value = g.number(p.Flags); kind.IsDistribution() {
		g.fill(kind, &p)
	}
	return p
}

func (g *generator) fill(kind schema.MetricType, p *series.Point) {
	for i, field := range []*float64{&p.Sum, &p.Min, &p.Max} {
		if g.IntN(3) > 0 {
			p.Flags, *field = p.Flags|schema.HasSum<<i, g.float()
		}
	}
	p.Bounds = pick(g, nil, []float64{0.5, 1}, []float64{0.5, 0.9, 1})
	buckets := len(p.Bounds) + 1
	switch kind {
	case schema.Summary:
		p.Quantiles, buckets = g.floats(len(p.Bounds)), 0
	case schema.Histogram:
		if len(p.Bounds) == 0 {
			buckets = g.IntN(2)
		}
	default:
		p.Flags |= pick(g, 0, schema.GaugeHistogram)
		p.Scale, p.Positive.Offset = pick[int32](g, schema.CustomBuckets, -4, 0, 20), pick[int32](g, -1, 7, math.MinInt32)
		p.Negative = schema.Span{Offset: g.Int32N(20) - 10, Width: g.Int32N(3)}
		buckets += int(p.Negative.Width) + g.IntN(30)
	}
	for range buckets {
		p.Buckets = append(p.Buckets, g.number(p.Flags))
	}
}

// unsynced is a Folder for a test that makes very many files.
type unsynced struct{ Folder }

func (u unsynced) Put(_ context.Context, key string, content []byte, _ bool) error {
	return errors.Join(os.MkdirAll(filepath.Dir(u.path(key)), 0o700), os.WriteFile(u.path(key), content, 0o600))
}
