package hot_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func TestAnyOrderOfPointsComesBack(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(seed, 0))}
			points := d.history()
			d.reorder(points, seed)
			// A third of the stores are so small that they must cut their runs.
			s := newStore(hot.Config{Window: 4 * time.Hour, Budget: []int64{1 << 30, 1 << 30, 100 << 10}[seed%3]})
			s.setClock(began + 3*hour)
			for part := range slices.Chunk(points, pick(d, 1, 7, 500)) {
				s.add(t, shop, part...)
			}
			for _, now := range []schema.UnixMilli{began + 3*hour, began + 5*hour + 10*minute} {
				s.setClock(now)
				s.ExpireNow()
				since := s.Since(shop)
				if whole := max(began+1, now-4*hour); seed%3 != 2 {
					require.Equal(t, whole, since)
				} else if whole == began+1 {
					require.True(t, whole < since && since < began+3*hour, "the window must be shortened, and not given up")
				}
				s.requireHolds(t, shop, points, since, hot.Never)
				for range 3 {
					from := max(pick(d, points...).Time.Milli()+pick[schema.UnixMilli](d, 0, 1), since)
					s.requireHolds(t, shop, points, from, from+pick(d, 0, minute, hour))
				}
			}
		})
	}
}

func (d dice) reorder(points []point, way uint64) {
	slices.SortStableFunc(points, func(a, b point) int { return int(a.Time - b.Time) })
	switch way % 4 {
	case 1:
		slices.Reverse(points)
	case 2:
		d.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	case 3:
		for range len(points) / 30 {
			i, j := d.IntN(len(points)), d.IntN(len(points))
			points[i], points[j] = points[j], points[i]
		}
	}
}

// history returns series of every type, of which a pod's mostly report together.
func (d dice) history() (points []point) {
	for pod, every := range []schema.UnixMilli{2 * minute, 5 * minute, second} {
		var times []schema.UnixMilli
		for at := began + pick(d, 1, 45*minute); at < began+3*hour && len(times) < 1100; at += every {
			times = append(times, at+pick[schema.UnixMilli](d, 0, 0, 1))
		}
		for kind := schema.Gauge; kind <= schema.Summary; kind++ {
			for own := range 3 {
				// Of those that outgrow a run, a few are enough.
				if every != second || own == 0 && (kind == schema.Gauge || d.oneIn(3)) {
					points = append(points, d.stream(name{fmt.Sprint("m", int(kind)), fmt.Sprint(pod), fmt.Sprint(own)}, kind, times)...)
				}
			}
		}
	}
	return points
}

// stream seldom changes its start, its flags and its shape, so that runs grow long.
func (d dice) stream(of name, kind schema.MetricType, times []schema.UnixMilli) (points []point) {
	var flags schema.Flags
	var start schema.UnixNano
	var width int
	integer, float, calm := d.integers(), d.floats(), pick(d, 10, 5000)
	for i, at := range times {
		if i == 0 || d.oneIn(calm) {
			start, width = pick(d, 0, at.Nano()-5), d.IntN(4)
			flags = pick(d, 0, 0, schema.Delta) | pick(d, 0, schema.Float)
			if kind.IsDistribution() {
				flags = flags&schema.Delta | pick(d, 0, schema.HasSum, schema.HasSum|schema.HasMax, schema.HasSum|schema.HasMin|schema.HasMax)
			}
		}
		// A second point at one time is a twin, or else a rival.
		for range pick(d, 1, 1, 1, 1, 1, 1, 1, pick(d, 0, 1, 1, 2)) {
			p := point{name: of, kind: kind, Point: schema.Point{Time: at.Nano() + schema.UnixNano(d.IntN(3)), Start: start, Flags: flags, Value: integer()}}
			if flags&schema.Float != 0 {
				p.Value = int64(math.Float64bits(float()))
			}
			if flags&schema.Delta != 0 {
				p.Start = pick(d, 0, p.Time-minute.Nano())
			}
			if d.oneIn(3 * calm) {
				p.Flags, p.Value = flags&schema.Delta|schema.Stale, 0
			} else if kind.IsDistribution() {
				p.Distribution = d.distribution(kind, flags, width, integer, float)
			}
			if points = append(points, p); d.oneIn(20) {
				points = append(points, p)
			}
		}
	}
	return points
}

// integers move by steps that need some number of bytes, and now and then more.
func (d dice) integers() func() int64 {
	value, bits := d.Int64(), pick(d, 0, 7, 15, 31, 63)
	return func() int64 {
		if d.oneIn(300) {
			bits = min(bits+8, 63)
		}
		value += d.Int64() >> (63 - bits) * pick[int64](d, 1, -1)
		return value
	}
}

// floats have some number of decimals, and now and then another or none.
func (d dice) floats() func() float64 {
	divisor := pick(d, 1.0, 100, 1e9)
	return func() float64 {
		if d.oneIn(200) {
			return pick(d, 0.125, 1e15, 1e300, math.Pi, math.NaN(), math.Inf(-1), math.Copysign(0, -1))
		}
		return float64(d.IntN(2000)-500) / divisor
	}
}

func (d dice) distribution(kind schema.MetricType, flags schema.Flags, width int, integer func() int64, float func() float64) (out schema.Distribution) {
	for i, field := range []*float64{&out.Sum, &out.Min, &out.Max} {
		if flags&(schema.HasSum<<i) != 0 {
			*field = float()
		}
	}
	buckets := width + 1
	switch out.Bounds = []float64{0.1, 0.5, 1}[:width]; kind {
	case schema.Summary:
		for range width {
			out.Quantiles = append(out.Quantiles, float())
		}
		return out
	case schema.ExponentialHistogram:
		out.Bounds, out.Scale = []float64{float64(width)}, int32(d.IntN(3))
		out.Negative, out.Positive = schema.Span{Offset: -3, Width: int32(width)}, schema.Span{Offset: int32(d.IntN(3)), Width: pick[int32](d, 0, 4, 4, 4)}
		buckets += int(out.Positive.Width)
	}
	for range buckets {
		out.Buckets = append(out.Buckets, integer()&(1<<50-1))
	}
	return out
}
