package insights_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights"
)

func FuzzInsightsRequest(f *testing.F) {
	f.Add("day=2027-01-02&earlier=2027-01-01&limit=5&values=0&within=12h&raw=true&range=15m&end=2027-01-02T15:04:05Z")
	now := time.Unix(1_800_000_000, 0)
	f.Fuzz(func(t *testing.T, query string) {
		if r, err := insights.ParseRequest(query, now); err == nil {
			require.Less(t, r.Earlier, r.Day)
			require.True(t, r.Limit > 0 && r.Within > 0 && r.Range > 0 && !r.End.After(now))
		}
	})
}
