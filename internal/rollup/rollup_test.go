package rollup_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/rollup"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const day schema.Day = 20_000

const minute = 60_000

// hourOf has a point each minute, from a first one.
func hourOf(kind schema.MetricType, hour schema.Hour, first int32, values ...int64) *series.Row {
	row := &series.Row{Type: kind, Hour: day.FirstHour() + hour, Values: values}
	for i, v := range values {
		row.Times = append(row.Times, (first+int32(i))*minute)
		if kind == schema.Histogram {
			row.Bounds, row.Buckets = []float64{1}, append(row.Buckets, v/2, v-v/2)
		}
	}
	return row
}

func stored(hours ...[]*series.Row) []byte {
	return encoded(&rollup.Day{Day: day, Type: hours[0][0].Type}, hours...)
}

func encoded(d *rollup.Day, hours ...[]*series.Row) []byte {
	var builder rollup.Builder
	for _, rows := range hours {
		batch := new(series.Batch)
		for _, row := range rows {
			batch.AddRow(0, row, 0, schema.QueryLimit)
		}
		batch.Sort(1)
		runs, apart := batch.Of(0)
		builder.Add(d, runs, apart)
	}
	return new(rollup.Encoder).Append(nil, d)
}

// shown returns each point's minute of the day, value and count.
func shown(t *testing.T, encoded []byte, kind schema.MetricType, view rollup.View) (points [][3]int64) {
	t.Helper()
	require.NoError(t, new(rollup.Decoder).Rows(encoded, day, kind, view, func(row *series.Row) {
		for i, at := range row.Times {
			points = append(points, [3]int64{int64(at / minute), row.Values[i], row.Counts[i]})
		}
	}))
	return points
}

func TestCells(t *testing.T) {
	gauge := stored([]*series.Row{hourOf(schema.Gauge, 0, 0, 5, 9, 2, 7), hourOf(schema.Gauge, 0, 4, 4)}, []*series.Row{hourOf(schema.Gauge, 2, 1, 3, 1)})
	for view, want := range map[rollup.View][][3]int64{
		rollup.Lasts: {{0, 5, 1}, {4, 4, 4}, {122, 1, 2}},
		rollup.Sums:  {{0, 5, 1}, {4, 22, 4}, {122, 4, 2}},
		rollup.Mins:  {{0, 5, 1}, {4, 2, 4}, {122, 1, 2}},
		rollup.Maxes: {{0, 5, 1}, {4, 9, 4}, {122, 3, 2}},
		rollup.Ends:  {{0, 5, 1}, {1, 9, 1}, {4, 4, 3}, {121, 3, 1}, {122, 1, 1}},
	} {
		assert.Equal(t, want, shown(t, gauge, schema.Gauge, view), view)
	}
	for _, kind := range []schema.MetricType{schema.Counter, schema.Histogram} {
		resent := []*series.Row{hourOf(kind, 0, 1, 2, 4, 6, 8, 2, 4, 6), hourOf(kind, 0, 2, 4, 6)}
		assert.Equal(t, [][3]int64{{1, 2, 1}, {4, 8, 3}, {5, 2, 1}, {7, 6, 2}}, shown(t, stored(resent), kind, rollup.Ends), "a reset ends a cell, and twins count once")
	}
	wide := stored([]*series.Row{hourOf(schema.Gauge, 0, 1, math.MaxInt64-1, 1, 1, math.MinInt64)})
	assert.Equal(t, [][3]int64{{2, math.MaxInt64, 2}, {4, math.MinInt64 + 1, 2}}, shown(t, wide, schema.Gauge, rollup.Sums), "no sum overflows")
}

func TestTails(t *testing.T) {
	var values []int64
	for n := range int64(60) {
		values = append(values, 2*n)
	}
	for _, kind := range []schema.MetricType{schema.Counter, schema.Histogram} {
		tails := encoded(rollup.NewTails(day, kind), []*series.Row{hourOf(kind, 0, 0, values...)}, []*series.Row{hourOf(kind, 1, 3, 200, 202, 204)})
		assert.Equal(t, [][3]int64{{0, 0, 1}, {55, 110, 1}, {56, 112, 1}, {59, 118, 3}, {65, 204, 1}}, shown(t, tails, kind, rollup.Ends))
	}
}

func TestADecoderTellsRowsOfOtherTimesApart(t *testing.T) {
	var decoder rollup.Decoder
	batch := new(series.Batch)
	for place, row := range []*series.Row{
		hourOf(schema.Counter, 0, 1, 1, 2, 3), hourOf(schema.Counter, 0, 1, 4, 5, 6), hourOf(schema.Histogram, 0, 7, 2, 4), hourOf(schema.Counter, 0, 1, 7, 8, 9), hourOf(schema.Counter, 0, 2, 1, 5),
	} {
		require.NoError(t, decoder.Rows(stored([]*series.Row{row}), day, row.Type, rollup.Ends, func(r *series.Row) { batch.AddRow(place, r, 0, schema.QueryLimit) }))
	}
	var got []string
	for _, r := range batch.All() {
		got = append(got, fmt.Sprint(r.Offsets[0]/minute, r.AppendFloats(nil, &r.Value), r.AppendCounts(nil)))
	}
	assert.Equal(t, []string{"1 [1 3] [1 2]", "1 [4 6] [1 2]", "7 [2 4] [1 1]", "1 [7 9] [1 2]", "2 [1 5] [1 1]"}, got)
}

func TestCopyJoinsHours(t *testing.T) {
	for _, kind := range []schema.MetricType{schema.Counter, schema.Histogram} {
		hour := func(n schema.Hour) []*series.Row {
			return []*series.Row{hourOf(kind, n, 1, 10*int64(n), 10*int64(n)+2, 10*int64(n)+4)}
		}
		joined := &rollup.Day{Day: day, Type: kind}
		var decoder rollup.Decoder
		require.NoError(t, decoder.Copy(joined, stored(hour(0), hour(1)), 0b01))
		require.NoError(t, decoder.Copy(joined, stored(hour(2), hour(23)), schema.WholeDay))
		assert.Equal(t, stored(hour(0), hour(2), hour(23)), new(rollup.Encoder).Append(nil, joined))
	}
}

func TestWhatIsCutShortIsAnError(t *testing.T) {
	for _, kind := range []schema.MetricType{schema.Gauge, schema.Histogram} {
		whole := stored([]*series.Row{hourOf(kind, 0, 1, 200, 400, 600)})
		for length := 1; length < len(whole); length++ {
			assert.Error(t, new(rollup.Decoder).Rows(whole[:length], day, kind, rollup.Ends, func(*series.Row) {}), length)
		}
	}
}
