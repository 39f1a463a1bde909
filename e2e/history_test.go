package e2e

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

const (
	// Each batch has a slot of time to itself and is checked by itself, so a later
	// cumulative point cannot make up for a lost one, nor a double for a loss.
	slot = time.Minute
	// maxBatches keeps the slots in the past and within the default retention.
	maxBatches      = 40_000
	batchesPerPod   = 25
	seriesPerMetric = 50
	pointsPerSeries = 5
	pointsPerBatch  = 4*seriesPerMetric*pointsPerSeries + 1
)

// reading is a function of a metric, summed over its series.
type reading struct{ function, metric string }

var readings = []reading{
	{"increase", "delta"}, {"increase", "cumulative"}, {"count", "cumulative"}, {"sum", "gauge"},
	{"count", "histogram"}, {"sum", "histogram"}, {"increase", "once"},
}

func (r reading) String() string { return r.function + " of " + r.metric }

// batch is an OTLP request and what its slot must read as.
type batch struct {
	request []byte
	totals  map[reading]float64
}

// history makes one service's seeded batches, and checks those that were
// acknowledged. One goroutine makes and acknowledges them; any may check.
type history struct {
	project, service string
	random           *rand.Rand
	origin           time.Time
	made             int
	counters         [seriesPerMetric]int64

	mutex        sync.Mutex
	acknowledged []map[reading]float64
}

func newHistory(project, service string, seed uint64) *history {
	return &history{
		project: project, service: service, random: rand.New(rand.NewPCG(seed, 0)),
		origin: time.Now().Add(-maxBatches * slot).Truncate(slot),
	}
}

func (h *history) slotStart(n int) time.Time { return h.origin.Add(time.Duration(n) * slot) }

func (h *history) next() (batch, error) {
	n, totals := h.made, map[reading]float64{}
	h.made++
	if n%batchesPerPod == 0 {
		clear(h.counters[:])
	}
	request := pmetric.NewMetrics()
	resource := request.ResourceMetrics().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", h.service)
	resource.Resource().Attributes().PutInt("pod", int64(n/batchesPerPod))
	metrics := resource.ScopeMetrics().AppendEmpty().Metrics()
	add := func(name string) pmetric.Metric {
		m := metrics.AppendEmpty()
		m.SetName(name)
		return m
	}
	counter := func(name string, temporality pmetric.AggregationTemporality) pmetric.NumberDataPointSlice {
		sum := add(name).SetEmptySum()
		sum.SetIsMonotonic(true)
		sum.SetAggregationTemporality(temporality)
		return sum.DataPoints()
	}
	draw := func(r reading) int64 {
		value := 1 + h.random.Int64N(1_000_000)
		totals[r] += float64(value)
		return value
	}
	deltas, cumulatives := counter("delta", pmetric.AggregationTemporalityDelta), counter("cumulative", pmetric.AggregationTemporalityCumulative)
	gauges, histograms := add("gauge").SetEmptyGauge().DataPoints(), add("histogram").SetEmptyHistogram()
	histograms.SetAggregationTemporality(pmetric.AggregationTemporalityDelta)

	const spacing = slot / pointsPerSeries
	podStart := h.slotStart(n - n%batchesPerPod)
	for series := range seriesPerMetric {
		for from := h.slotStart(n); from.Before(h.slotStart(n + 1)); from = from.Add(spacing) {
			to := from.Add(spacing)
			place(deltas.AppendEmpty(), series, from, to).SetIntValue(draw(reading{"increase", "delta"}))
			place(gauges.AppendEmpty(), series, podStart, to).SetDoubleValue(float64(draw(reading{"sum", "gauge"})))

			h.counters[series] += draw(reading{"increase", "cumulative"})
			totals[reading{"count", "cumulative"}]++
			place(cumulatives.AppendEmpty(), series, podStart, to).SetIntValue(h.counters[series])

			point := place(histograms.DataPoints().AppendEmpty(), series, from, to)
			point.SetCount(uint64(draw(reading{"count", "histogram"})))
			point.SetSum(float64(draw(reading{"sum", "histogram"})))
			point.ExplicitBounds().Append(1)
			point.BucketCounts().Append(point.Count()-1, 1)
		}
	}
	// No other batch has this series, so none can replace its lost metadata.
	place(counter("once", pmetric.AggregationTemporalityDelta).AppendEmpty(), n, h.slotStart(n), h.slotStart(n+1)).
		SetIntValue(draw(reading{"increase", "once"}))

	encoded, err := new(pmetric.ProtoMarshaler).MarshalMetrics(request)
	return batch{request: encoded, totals: totals}, err
}

func place[P interface {
	Attributes() pcommon.Map
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
}](point P, series int, start, at time.Time) P {
	point.Attributes().PutInt("series", int64(series))
	point.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	point.SetTimestamp(pcommon.NewTimestampFromTime(at))
	return point
}

// acknowledge takes the batches in the order that they were made.
func (h *history) acknowledge(b batch) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.acknowledged = append(h.acknowledged, b.totals)
}

func (h *history) snapshot() []map[reading]float64 {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.acknowledged
}

// send requires that some batches are acknowledged at the first try.
func (h *history) send(t *testing.T, s *server, batches int) {
	t.Helper()
	for range batches {
		b, err := h.next()
		require.NoError(t, err)
		require.NoError(t, s.export(h.project, b.request))
		h.acknowledge(b)
	}
}

func (h *history) checkAll(s *server) error { return h.checkLast(s, maxBatches, readings...) }

// checkLast reads back the newest batches that were acknowledged before the call.
func (h *history) checkLast(s *server, batches int, readings ...reading) error {
	want := h.snapshot()
	first := max(len(want)-batches, 0)
	queries := object{}
	for _, r := range readings {
		query := selection(r.function, filter("__name__", "eq", r.metric), filter("service.name", "eq", h.service))
		query["groupBy"] = object{"function": "sum"}
		queries[r.String()] = query
	}
	results, err := s.query(h.project, object{
		"start": h.slotStart(first).Unix(), "end": h.slotStart(len(want)).Unix(), "step": slot.Seconds(), "queries": queries,
	})
	if err != nil {
		return err
	}
	type cell struct {
		query string
		end   int64
	}
	got := map[cell]float64{}
	for _, r := range results {
		for _, point := range r.Points {
			got[cell{r.Query, int64(point[0])}] += point[1]
		}
	}
	for n := first; n < len(want); n++ {
		for _, r := range readings {
			if value := got[cell{r.String(), h.slotStart(n + 1).Unix()}]; value != want[n][r] {
				return fmt.Errorf("%s, service %s, batch %d of %d: the %v is %.0f, but %.0f was acknowledged",
					h.project, h.service, n, len(want), r, value, want[n][r])
			}
		}
	}
	return nil
}

// awaitAll checks the first answer of a server whose ClickHouse may still be away.
func (h *history) awaitAll(t *testing.T, s *server) {
	t.Helper()
	var err error
	waitFor(t, "an answer", func() bool {
		err = h.checkAll(s)
		return !retryable(err)
	})
	require.NoError(t, err)
}
