package schema_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Two days before 1970 and one after, as bits.
func TestHoursAreSets(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	random := func() (masks [3]schema.DayMask) {
		for i := range masks {
			masks[i] = [...]schema.DayMask{0, schema.WholeDay, schema.DayMask(r.Uint32()), schema.DayMask(r.Uint32() | r.Uint32())}[r.IntN(4)] & schema.WholeDay
		}
		return masks
	}
	hoursOf := func(maskOf func(i int) schema.DayMask) schema.Hours {
		var spans []schema.HourSpan
		for _, i := range r.Perm(3) {
			spans = maskOf(i).AppendSpans(spans, schema.Day(i-2))
		}
		return schema.NewHours(spans...)
	}
	for range 2000 {
		x, y := random(), random()
		a, b := hoursOf(func(i int) schema.DayMask { return x[i] }), hoursOf(func(i int) schema.DayMask { return y[i] })
		require.ElementsMatch(t, hoursOf(func(i int) schema.DayMask { return x[i] | y[i] }), a.Union(b))
		require.ElementsMatch(t, hoursOf(func(i int) schema.DayMask { return x[i] &^ y[i] }), a.Without(b))
		require.ElementsMatch(t, hoursOf(func(i int) schema.DayMask { return x[i] & y[i] }), a.Within(b))
		require.Equal(t, x, [3]schema.DayMask{a.Of(-2), a.Of(-1), a.Of(0)})
	}
}
