package schema

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTimesRoundDown(t *testing.T) {
	for _, edge := range []time.Duration{0, time.Millisecond, time.Hour, 24 * time.Hour, 20_000 * 24 * time.Hour} {
		for _, nanos := range []time.Duration{-edge - 1, -edge, -edge + 1, edge - 1, edge, edge + 1} {
			want, milli := time.Unix(0, int64(nanos)), UnixNano(nanos).Milli()
			require.EqualValues(t, want.Truncate(time.Millisecond).UnixNano(), milli.Nano(), nanos)
			require.EqualValues(t, want.Truncate(time.Hour).UnixMilli(), milli.Hour().Start(), nanos)
			require.EqualValues(t, want.Truncate(24*time.Hour).UnixMilli(), milli.Hour().Day().FirstHour().Start(), nanos)
		}
	}
	require.EqualValues(t, -9223372036855, UnixNano(math.MinInt64).Milli())
	require.EqualValues(t, 9223372036854, UnixNano(math.MaxInt64).Milli())
}
