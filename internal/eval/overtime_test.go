package eval_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

func TestQuantileOfAnyAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	odd := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64}
	for round := range 5000 {
		// Few distinct values make many equal to the pivot.
		values, distinct := make([]float64, 1+random.IntN(1<<random.IntN(10))), 1<<random.IntN(12)
		for i := range values {
			if values[i] = float64(random.IntN(distinct) - distinct/2); round%4 == 0 && random.IntN(8) == 0 {
				values[i] = odd[random.IntN(len(odd))]
			}
		}
		if round%5 == 0 {
			slices.Sort(values)
			slices.Reverse(values[random.IntN(len(values)):])
		}
		var keys []int64
		for _, v := range values {
			keys = append(keys, eval.Key(v, 0))
		}
		level := []float64{0, 0.5, 1, random.Float64(), random.Float64()}[random.IntN(5)]

		slices.Sort(values)
		rank, weight := math.Modf(level * float64(len(values)-1))
		want := values[int(rank)]
		if weight > 0 {
			want = want*(1-weight) + values[int(rank)+1]*weight
		}
		got := eval.QuantileOfAny(level, keys)
		require.True(t, got == want || math.IsNaN(got) && math.IsNaN(want), "%v of %v is %v, not %v", level, values, got, want)
	}
	require.True(t, eval.IsAbsent(eval.QuantileOfAny(0.5, nil)))
}
