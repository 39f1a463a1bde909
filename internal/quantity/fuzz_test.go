package quantity_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/quantity"
)

func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{"1_000", "2.5M", "1,000,000", "1e6", "1.5 GiB", "010"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) (int64, error){quantity.Count, quantity.Bytes} {
			value, err := parse(text)
			require.GreaterOrEqual(t, value, int64(0))
			if plain, bad := strconv.ParseUint(text, 10, 53); bad == nil && err == nil {
				require.EqualValues(t, plain, value)
			}
		}
	})
}
