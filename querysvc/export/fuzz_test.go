package export_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/export"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func FuzzExportRequest(f *testing.F) {
	f.Add(`start=now-1d&end=2027-02-01&match[]={a="b"}&format=json&compression=zstd&partial=true`)
	f.Fuzz(func(t *testing.T, query string) {
		if r, err := export.ParseRequest(query, time.Unix(1_800_000_000, 0)); err == nil {
			require.True(t, 0 <= r.From && r.From <= r.To && r.To <= schema.QueryLimit)
		}
	})
}
