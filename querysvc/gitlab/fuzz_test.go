package gitlab

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzChart(f *testing.F) {
	f.Add("mname=x&mtype=Sum&period=15m&attrs=a,eq,b&attrs=a,eq,c&like[d]=e.*&groupby_fn=avg&groupby_attrs=a,b")
	f.Add("mname=x&mtype=Histogram&mvisual=heatmap&start_time=2027-01-02T15:04:05.000Z&end_time=2027-01-03T15:04:05Z")
	f.Fuzz(func(t *testing.T, query string) {
		parameters, err := ParseQuery(query)
		if err != nil {
			return
		}
		if c, err := parseChart(parameters, time.Unix(1_800_000_000, 0)); err == nil {
			require.True(t, 0 <= c.start && c.start <= c.end)
			require.LessOrEqual(t, len(c.filters), maxFilters)
			require.Contains(t, functions, c.function)
		}
	})
}
