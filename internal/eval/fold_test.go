package eval_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

func TestFoldsOfIntegersAreExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		total, least, greatest := new(big.Int), int64(math.MaxInt64), int64(math.MinInt64)
		var got [eval.Greatest + 1][1]eval.Cell
		near := int64(r.Uint64()) >> (1 + r.IntN(20))
		for range 1 + r.IntN(30) {
			n := [...]int64{near, -near, 0}[r.IntN(3)] + r.Int64N(9)
			total, least, greatest = total.Add(total, big.NewInt(n)), min(least, n), max(greatest, n)
			number := eval.Number{Float: float64(n), Rest: float64(n - int64(float64(n)))}
			for fold := range got {
				eval.Fold(fold).Merge(got[fold][:], []eval.Cell{{Value: number, Weight: 1}})
			}
		}
		for fold, want := range map[eval.Fold]any{eval.Total: total, eval.Least: least, eval.Greatest: greatest} {
			require.Equal(t, fmt.Sprint(want), string(got[fold][0].Value.AppendInteger(nil)))
		}
	}
}

func TestFoldsOfValuesThatAreNotFinite(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		fold   eval.Fold
		values []float64
		want   string
	}{
		{eval.Total, []float64{1, inf, 1}, "+Inf"},
		{eval.Total, []float64{inf, -inf, 1}, "NaN"},
		{eval.Least, []float64{nan, 2, nan, 3}, "2"},
		{eval.Greatest, []float64{nan, -inf, nan}, "-Inf"},
		{eval.Greatest, []float64{nan, nan}, "NaN"},
		{eval.Latest, []float64{1, nan}, "NaN"},
	} {
		got := make([]eval.Cell, 1)
		for _, value := range c.values {
			c.fold.Merge(got, cell(value))
			c.fold.Merge(got, make([]eval.Cell, 1))
		}
		assert.Equal(t, c.want, fmt.Sprint(got[0].Value.Float), c)
	}
}
