package eval_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func randomGrid(r *rand.Rand) (g eval.Grid, start, end schema.UnixMilli) {
	start = schema.UnixMilli(r.IntN(200) - 100)
	end = start + schema.UnixMilli(r.IntN(60))
	return eval.NewGrid(start, end, 1+r.Int64N(12), 1+r.Int64N(40)), start, end
}

func TestGridHasTheWindowsThatOverlap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		g, start, end := randomGrid(r)
		var want, got []schema.UnixMilli
		for at := start + 1; at-schema.UnixMilli(g.Interval) < end; at++ {
			if int64(at)%g.Step == 0 {
				want = append(want, at)
			}
		}
		for i := range g.Windows {
			got = append(got, g.Time(i))
		}
		require.Equal(t, want, got, "%+v for (%d, %d]", g, start, end)
	}
}

func cell(value float64) []eval.Cell {
	return []eval.Cell{{Value: eval.Number{Float: value}, Weight: 1}}
}

func TestSlideFoldsEachWindow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		g, _, _ := randomGrid(r)
		if g.Windows == 0 {
			continue
		}
		fold := eval.Fold(r.IntN(int(eval.Latest) + 1))
		buckets, want := make([]eval.Cell, g.Buckets()), make([]eval.Cell, g.Windows)
		for at := g.From() + 1; at <= g.To(); at += schema.UnixMilli(1 + r.IntN(9)) {
			value, offset := cell(float64(r.IntN(100)-50)), int64(at-g.From()-1)
			bucket := offset / g.Step
			if g.Split() != 0 {
				bucket = 2*bucket + min(offset%g.Step/g.Split(), 1)
			}
			fold.Merge(buckets[bucket:][:1], value)
			for i := range want {
				if at <= g.Time(i) && int64(g.Time(i)-at) < g.Interval {
					fold.Merge(want[i:][:1], value)
				}
			}
		}
		require.Equal(t, append(cell(7), want...), g.Slide(cell(7), buckets, fold), "%+v, fold %d", g, fold)
	}
}

func TestNaNSpoilsOnlyItsOwnWindows(t *testing.T) {
	buckets := append(cell(math.NaN()), append(cell(1), cell(2)...)...)
	windows := eval.Grid{Step: 1, Interval: 2, Windows: 2}.Slide(nil, buckets, eval.Total)
	require.True(t, math.IsNaN(windows[0].Value.Float))
	require.Equal(t, eval.Cell{Value: eval.Number{Float: 3}, Weight: 2}, windows[1])
}
