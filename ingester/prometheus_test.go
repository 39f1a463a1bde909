package ingester

import (
	"math"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	"github.com/prometheus/prometheus/model/value"
	promstorage "github.com/prometheus/prometheus/storage"
	"github.com/stretchr/testify/require"
)

func TestAppenderCommitsSamplesAroundTimeZero(t *testing.T) {
	h := newHarness(t, 1<<30)
	h.retention = 99 * 365 * 24 * time.Hour
	series := labels.FromStrings("__name__", "jobs_total", "job", "mail", "a.b", "c")
	app := h.Appendable(shop).AppenderV2(t.Context())
	add := func(start, at int64, v float64, fh *histogram.FloatHistogram, options promstorage.AOptions) error {
		_, err := app.Append(0, series, start, at, v, nil, fh, options)
		return err
	}
	require.NoError(t, add(0, -1000, 1.5, nil, promstorage.AOptions{}))
	require.NoError(t, add(-5000, 0, 2.5, nil, promstorage.AOptions{
		Metadata:  metadata.Metadata{Type: "counter", Help: "Jobs."},
		Exemplars: []exemplar.Exemplar{{Labels: labels.FromStrings("trace_id", "x"), Value: 7, Ts: 1}},
	}))
	require.NoError(t, add(0, 1000, math.Float64frombits(value.StaleNaN), nil, promstorage.AOptions{}))
	require.NoError(t, add(0, 2000, 0, &histogram.FloatHistogram{Count: 0.5, ZeroCount: 0.5, Sum: 3}, promstorage.AOptions{}))
	require.ErrorIs(t, add(0, math.MaxInt64, 1, nil, promstorage.AOptions{}), promstorage.ErrOutOfBounds)
	require.ErrorContains(t, add(0, 3000, 0, &histogram.FloatHistogram{Count: -1}, promstorage.AOptions{}), "count is negative")
	require.NoError(t, app.Commit())
	require.Error(t, app.Commit())

	dropped := h.Appendable(shop).AppenderV2(t.Context())
	_, err := dropped.Append(0, series, 0, 9000, 1, nil, nil, promstorage.AOptions{})
	require.NoError(t, err)
	require.NoError(t, dropped.Rollback())

	h.flush()
	require.EqualValues(t, 3, h.number("SELECT count() FROM plain_points WHERE type = 'counter' AND attributes = map('a.b', 'c', 'job', 'mail')"))
	require.EqualValues(t, 4, h.number("SELECT sum(value) FROM plain_points"))
	require.EqualValues(t, 1000, h.number("SELECT toUnixTimestamp64Milli(time) FROM plain_points WHERE is_stale"))
	require.EqualValues(t, -5000, h.number("SELECT toUnixTimestamp64Milli(start_time) FROM plain_points WHERE value = 2.5"))
	require.EqualValues(t, 3, h.number("SELECT sum FROM plain_distributions"))
	require.EqualValues(t, 7, h.number("SELECT value FROM plain_exemplars WHERE filtered_attributes['trace_id'] = 'x'"))
	require.EqualValues(t, 1, h.number("SELECT count() FROM families WHERE (name, type, help) = ('jobs_total', 'counter', 'Jobs.')"))
	require.EqualValues(t, 2, h.number("SELECT uniqExact(metric_id) FROM metrics WHERE verbatim AND prometheus_name = 'jobs_total'"))
}
