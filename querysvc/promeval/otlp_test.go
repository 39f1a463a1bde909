package promeval_test

import (
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

var otlpVocabulary = vocabulary{
	floats: []string{"requests_total", "requests_total", "jobs_done_total", "jobs_done_total", "jobs.done", "level", unique, "target_info",
		"wait_count", "wait_sum", "wait_bucket", "pause", "pause_sum", `__name__=~"(jobs|req).*"`, `__name__=~"pause.*|level|target_info"`},
	buckets: []string{"wait_bucket"},
	natives: []string{"size"},
	matchers: []string{`a="1"`, `a!="1"`, `a="r"`, `b=""`, `b=~"0|1"`, `i=~"1.*"`, `i="3"`, `i=~"2|5|70"`, `instance="t1"`, `job=~"shop/j0|j1"`, `job="own"`,
		`k8s_pod="p1"`, `"k8s.pod"!="p1"`, `x_y="1"`, `x_y=~".;."`, `le="1"`, `le!="+Inf"`, `quantile="0.5"`},
	labels: []string{"job", "instance", "k8s_pod", `"k8s.pod"`, "x_y", "le", "quantile"},
}

// writer is one sender of one series.
type writer struct {
	dice
	resource, attributes map[string]any
	name                 string
	number               int
	isDelta              bool
	start                time.Time
	// counts are a distribution's buckets, or in the first a sum's value.
	counts [4]uint64
	// variant picks a distribution's bounds or scale.
	variant int
}

// otlpPoints returns a request for each point of some resources. Requests that follow one another are one request.
func (d dice) otlpPoints(resources, each int, every time.Duration) (all [][]byte) {
	for r := range resources {
		times := d.times(every)
		// The attribute a is shadowed by most points' own.
		resource := map[string]any{
			"service.name": fmt.Sprint("j", r%2), "service.namespace": pick(d, "", "shop"), "service.instance.id": fmt.Sprint("t", r),
			pick(d, "k8s.pod", "k8s.pod", "k8s_pod"): fmt.Sprint("p", r), "a": "r",
		}
		for i := r * each; i < (r+1)*each; i++ {
			attributes := map[string]any{"a": pick(d, "", "0", "1", "1", "2"), "b": pick(d, "", "0", "1"), "i": i, "x.y": pick(d, "", "1"), "x_y": pick(d, "", "", "2")}
			if d.oneIn(6) {
				attributes[pick(d, "job", "le", "k8s.pod")] = "own"
			}
			for _, name := range []string{"requests", "jobs.done", "level", unique, "wait", "pause", "size"} {
				if i%3 != 0 && (name == "wait" || name == "pause" || name == "size") {
					continue
				}
				for second := range pick(d, 1, 1, 1, 2) {
					w := &writer{dice: d, resource: resource, attributes: attributes, name: name, number: i, start: times[0].Add(-time.Duration(1+second) * time.Second)}
					w.isDelta = name == "jobs.done" || (name == "wait" || name == "size") && d.oneIn(3)
					if second > 0 && name != unique && d.oneIn(2) {
						w.respell()
					}
					shift := time.Duration(second) * pick(d, 0, time.Microsecond, 4*time.Second)
					for _, at := range times {
						if all = append(all, w.next(at.Add(shift))); d.oneIn(40) {
							all = append(all, all[len(all)-1])
						}
					}
				}
			}
		}
	}
	return all
}

// respell makes it another series with the same labels.
func (w *writer) respell() {
	respelled := map[string]any{}
	for key, value := range w.attributes {
		if key == "x.y" {
			key = "x-y"
		}
		respelled[key] = value
	}
	if w.attributes = respelled; w.name == "jobs.done" {
		w.name = "jobs_done"
	}
}

// otlpPoint is what all kinds of points have.
type otlpPoint interface {
	Attributes() pcommon.Map
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
	SetFlags(pmetric.DataPointFlags)
}

func (w *writer) next(at time.Time) []byte {
	switch w.IntN(100) {
	case 0:
		w.counts, w.start, w.variant = [4]uint64{}, at.Add(-time.Second), w.IntN(3)
	case 1:
		w.isDelta = w.isDelta != (w.name == "jobs.done")
	}
	request := pmetric.NewMetrics()
	resource := request.ResourceMetrics().AppendEmpty()
	metric := resource.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName(w.name)
	p := w.fill(metric)
	// Both maps hold only texts and integers.
	_, _ = resource.Resource().Attributes().FromRaw(w.resource), p.Attributes().FromRaw(w.attributes)
	p.SetStartTimestamp(pcommon.NewTimestampFromTime(w.start))
	p.SetTimestamp(pcommon.NewTimestampFromTime(at))
	p.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(w.oneIn(100)))
	if w.isDelta {
		w.counts, w.start = [4]uint64{}, at
	}
	encoded, _ := (&pmetric.ProtoMarshaler{}).MarshalMetrics(request) // It never fails.
	return encoded
}

func (w *writer) fill(metric pmetric.Metric) otlpPoint {
	var count uint64
	for i := range w.counts {
		w.counts[i] += w.Uint64N(5)
		count += w.counts[i]
	}
	sum, temporality := float64(w.counts[1])/4, pmetric.AggregationTemporalityCumulative
	if w.isDelta {
		temporality = pmetric.AggregationTemporalityDelta
	}
	switch w.name {
	case "level", unique:
		p := metric.SetEmptyGauge().DataPoints().AppendEmpty()
		p.SetDoubleValue(float64(w.IntN(50)) + float64(w.number)/4096)
		return p
	case "wait":
		metric.SetEmptyHistogram().SetAggregationTemporality(temporality)
		p := metric.Histogram().DataPoints().AppendEmpty()
		p.SetCount(count)
		p.BucketCounts().FromRaw(w.counts[:])
		if p.ExplicitBounds().FromRaw([][]float64{{0.1, 1, 10}, {0.1, 1, 10}, {1, 2.5, 10}}[w.variant]); w.variant != 1 {
			p.SetSum(sum)
		}
		return p
	case "size":
		metric.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
		p := metric.ExponentialHistogram().DataPoints().AppendEmpty()
		p.SetCount(count)
		p.SetSum(sum)
		p.SetScale(int32(w.variant))
		p.SetZeroCount(w.counts[0])
		p.Negative().BucketCounts().FromRaw(w.counts[1 : 1+w.variant])
		p.Positive().BucketCounts().FromRaw(w.counts[1+w.variant:])
		return p
	case "pause":
		p := metric.SetEmptySummary().DataPoints().AppendEmpty()
		p.SetCount(count)
		p.SetSum(sum)
		for _, level := range []float64{0.5, 0.9, 1}[w.variant:] {
			quantile := p.QuantileValues().AppendEmpty()
			quantile.SetQuantile(level)
			quantile.SetValue(level * float64(w.IntN(9)))
		}
		return p
	}
	metric.SetEmptySum().SetAggregationTemporality(temporality)
	metric.Sum().SetIsMonotonic(true)
	p := metric.Sum().DataPoints().AppendEmpty()
	if p.SetIntValue(int64(count)); w.variant == 2 {
		p.SetDoubleValue(float64(count) / 4)
	}
	return p
}
