package lake

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// documented is a row as docs/lake.md describes it.
type documented struct {
	Name           string    `parquet:"name"`
	Type           string    `parquet:"type"`
	Resource       string    `parquet:"resource"`
	Attributes     string    `parquet:"attributes"`
	Time           int64     `parquet:"time,timestamp(microsecond)"`
	Start          int64     `parquet:"start_time,optional,timestamp(microsecond)"`
	Temporality    string    `parquet:"temporality"`
	Value          *float64  `parquet:"value"`
	IntValue       *int64    `parquet:"int_value"`
	Sum            float64   `parquet:"sum,optional"`
	Min            float64   `parquet:"min,optional"`
	Max            float64   `parquet:"max,optional"`
	Bounds         []float64 `parquet:"bounds,list,optional"`
	Buckets        []int64   `parquet:"bucket_counts,list,optional"`
	FloatBuckets   []float64 `parquet:"float_bucket_counts,list,optional"`
	Quantiles      []float64 `parquet:"quantiles,list,optional"`
	Scale          int32     `parquet:"scale,optional"`
	NegativeOffset int32     `parquet:"negative_offset,optional"`
	NegativeWidth  int32     `parquet:"negative_width,optional"`
	PositiveOffset int32     `parquet:"positive_offset,optional"`
	TimeNanos      int32     `parquet:"time_nanos"`
	StartNanos     int32     `parquet:"start_time_nanos"`
	Flags          int32     `parquet:"flags"`
	MetricID       int64     `parquet:"metric_id"`
	ResourceID     [16]byte  `parquet:"resource_id"`
	AttributesID   [16]byte  `parquet:"attributes_id"`
}

func (r *documented) point() (schema.SeriesID, *series.Point) {
	id := schema.SeriesID{Metric: schema.MetricID(r.MetricID), Resource: setID(r.ResourceID[:]), Attributes: setID(r.AttributesID[:])}
	p := &series.Point{Point: schema.Point{
		Time: schema.UnixNano(r.Time*1000 + int64(r.TimeNanos)), Start: schema.UnixNano(r.Start*1000 + int64(r.StartNanos)), Flags: schema.Flags(r.Flags),
	}}
	switch {
	case r.IntValue != nil:
		p.Value = *r.IntValue
	case p.Flags&schema.Float != 0:
		p.Value = int64(math.Float64bits(*r.Value))
	case r.Value != nil:
		p.Value = int64(*r.Value)
	}
	if typeOf(id).IsDistribution() {
		p.Distribution = &schema.Distribution{
			Sum: r.Sum, Min: r.Min, Max: r.Max, Bounds: r.Bounds, Buckets: r.Buckets, Quantiles: r.Quantiles, Scale: r.Scale,
			Negative: schema.Span{Offset: r.NegativeOffset, Width: r.NegativeWidth}, Positive: schema.Span{Offset: r.PositiveOffset},
		}
		for _, count := range r.FloatBuckets {
			p.Buckets = append(p.Buckets, int64(math.Float64bits(count)))
		}
	}
	return id, p
}

// requireLibraryReads reads the live files with parquet-go's own reader.
func requireLibraryReads(t *testing.T, l *Lake, want history) {
	t.Helper()
	files, err := l.Files(t.Context(), shop, 0, schema.QueryLimit)
	require.NoError(t, err)
	var got []string
	for _, f := range files {
		rows, err := parquet.ReadFile[documented](filepath.Join(l.Root, f.Key))
		require.NoError(t, err)
		for i := range rows {
			r := &rows[i]
			id, p := r.point()
			got = append(got, show(id, p))
			described := fmt.Sprintf(`metric.%x %s {"pod":"%x"} {"route":"%x"}`, id.Metric, TypeNames[typeOf(id)], id.Resource.Low, id.Attributes.Low)
			if found := r.Name + " " + r.Type + " " + r.Resource + " " + r.Attributes; found != described {
				require.Equal(t, described, found)
			}
			if (r.Value == nil) != (p.Flags&schema.Stale != 0) || (r.Temporality == "delta") != (p.Flags&schema.Delta != 0) ||
				p.Time.Milli() < f.From || p.Time.Milli() > f.To || !f.MayHave(id.Metric) {
				require.Fail(t, "a row disagrees with its flags or its file", "%+v in %+v", r, f)
			}
			if before, earlier := rows[max(i-1, 0)].point(); before.Compare(id) > 0 || before == id && earlier.Time > p.Time {
				require.Fail(t, "rows are out of order", "row %d of %s", i, f.Key)
			}
		}
	}
	slices.Sort(got)
	require.Equal(t, want.distinct(), got)
}
