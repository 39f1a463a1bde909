package quantity_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"gitlab.com/gaugehouse/gaugehouse/internal/quantity"
)

func check(t *testing.T, parse func(string) (int64, error), good map[string]int64, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); assert.NoError(t, err, text) {
			assert.Equal(t, want, got, text)
		}
	}
	for text, want := range bad {
		_, err := parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestCount(t *testing.T) {
	const not = "is not a whole number"
	check(t, quantity.Count, map[string]int64{
		"0": 0, "+7": 7, " 12 ": 12, "5.0": 5, "1_000_000": 1e6, "1,000,000": 1e6, "1e6": 1e6, "1.1E+06": 1.1e6, "4.1M": 4.1e6, "10 k": 1e4, "1e30": math.MaxInt64,
	}, map[string]string{
		"1,000": "thousands or a fraction", "1.000": "thousands or a fraction", "010": "octal",
		"": not, "-1": not, "0.5": not, "1e-20": not, "1,5": not, "1 000": not, "10m": not, "10MiB": not, "0x10": not, ".inf": not, "1.000.000": not,
	})
}

func TestBytes(t *testing.T) {
	const not = "is not a size"
	check(t, quantity.Bytes, map[string]int64{
		"0": 0, "1e6": 1e6, "10MiB": 10 << 20, "10 Mi": 10 << 20, "1.5GiB": 3 << 29, "4GB": 4e9, "1EB": 1e18, "1_024 kb": 1_024_000,
	}, map[string]string{"1.500GiB": "thousands or a fraction", "1,5GiB": not, "0.5": not, "lots": not, "-1MB": not, "1 parsec": not})
}
