package schema

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func bitsOf(floats ...float64) (bits []int64) {
	for _, f := range floats {
		bits = append(bits, int64(math.Float64bits(f)))
	}
	return bits
}

func TestAppendScaledKeepsEveryBit(t *testing.T) {
	odd := bitsOf(0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), math.Float64frombits(0x7ff0000000000002),
		math.Float64frombits(0xfff8dead0000beef), math.SmallestNonzeroFloat64, math.MaxFloat64,
		1<<53-1, 1<<53, 1<<53+2, -1<<53, 1<<63, -1<<63, 1e-15, 1e-16, 0.30000000000000004)
	random := rand.New(rand.NewPCG(1, 2))
	forms := map[Form]bool{}
	for i := range 50_000 {
		floats := make([]int64, random.IntN(5))
		for j := range floats {
			switch random.IntN(10) {
			case 0:
				floats[j] = odd[random.IntN(len(odd))]
			case 1:
				floats[j] = random.Int64()
			default:
				floats[j] = bitsOf(float64(int64(random.Uint64())>>random.IntN(64)) / math.Pow10(random.IntN(17)))[0]
			}
		}
		preferred := [...]Form{Form(random.IntN(256)), Form(random.IntN(16))}[i%2]
		// A batch scales a row in place, from a copy.
		row := append([]int64{42}, floats...)
		out, form := AppendScaled(row[:1], floats, preferred)
		require.Same(t, &row[0], &out[0])
		require.Len(t, out, len(row))
		back := []int64{out[0]}
		for _, stored := range row[1:] {
			back = append(back, bitsOf(form.Float(stored))...)
		}
		require.Equal(t, slices.Concat([]int64{42}, floats), back, "preferred %d, got %d", preferred, form)
		forms[form] = true
	}
	require.Len(t, forms, int(maxScale)+2, "every form was reached")
}

func TestAppendScaledChoosesForm(t *testing.T) {
	for _, c := range []struct {
		floats          []float64
		preferred, want Form
	}{
		{[]float64{1, -2}, 0, 0},
		{[]float64{1, 0.5, 12.34}, 0, 2},
		{[]float64{1, 0.5}, 3, 3},
		{[]float64{1e15, 7}, 9, 0},
		{[]float64{1}, FloatBits, FloatBits},
		{[]float64{1e15, 0.001}, 0, FloatBits},
		{[]float64{math.Copysign(0, -1)}, 2, FloatBits},
	} {
		_, form := AppendScaled(nil, bitsOf(c.floats...), c.preferred)
		require.Equal(t, c.want, form, "%v", c)
	}
}
