package promeval_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/storage"
	"github.com/stretchr/testify/require"
)

// The data lasts for length from origin, across two hours' ends and a midnight.
var origin = time.Now().Truncate(24 * time.Hour).Add(-48*time.Hour - 65*time.Minute)

const length = 80 * time.Minute

// times returns when a target reports: with jitter, gaps, a late start and an early end.
func (d dice) times(every time.Duration) (times []time.Time) {
	at := origin.Add(pick(d, 0, 0, 0, 1234*time.Millisecond, length/3))
	for end := origin.Add(pick(d, length, length, length, length*2/3)); at.Before(end); at = at.Add(every) {
		if d.oneIn(80) {
			at = at.Add(pick(d, time.Minute, 5*time.Minute-every, 9*time.Minute))
		}
		times = append(times, at.Add(pick(d, 0, 0, 0, 0, 0, time.Millisecond, 3*time.Millisecond)))
	}
	return times
}

// sample is one in Prometheus's model.
type sample struct {
	labels    labels.Labels
	time      time.Time
	value     float64
	histogram *histogram.FloatHistogram
}

var sampleVocabulary = vocabulary{
	floats: []string{"requests_total", "requests_total", "requests_total", "level", "level", "odd", unique, "missing",
		`__name__=~"level|requests_total"`, `__name__=~"(od|uni).*"`},
	buckets: []string{"wait_bucket", "wait_bucket", "wait_bucket", "wait_bucket", "level"},
	natives: []string{"size"},
	matchers: []string{`a="1"`, `a!="1"`, `b=""`, `b=~"0|1"`, `b!~".+"`, `i=~"1.*"`, `i="3"`, `i=~"2|5|70"`, `instance="t1"`, `instance=~"t0|t2"`,
		`job!="j0"`, `pod="p1"`, `none=""`, `le!="1"`},
	labels: []string{"job", "instance", "pod", "instance, a", "le"},
}

// samples returns those of some targets, each series' in order.
func (d dice) samples(targets, each int, every time.Duration) (all []sample) {
	for target := range targets {
		times := d.times(every)
		for i := target * each; i < (target+1)*each; i++ {
			of := labels.NewBuilder(labels.FromStrings("job", fmt.Sprint("j", target%2), "instance", fmt.Sprint("t", target), "pod", fmt.Sprint("p", i/3),
				"a", fmt.Sprint(i%3), "b", pick(d, "", "0", "1"), "i", fmt.Sprint(i)))
			add := func(name string, next func() (float64, *histogram.FloatHistogram)) {
				set := of.Set("__name__", name).Labels()
				for _, at := range times {
					switch v, h := next(); d.IntN(120) {
					case 0:
					case 1:
						all = append(all, sample{set, at, math.Float64frombits(value.StaleNaN), nil})
					default:
						all = append(all, sample{set, at, v, h})
					}
				}
			}
			floats := func(name string, next func() float64) {
				add(name, func() (float64, *histogram.FloatHistogram) { return next(), nil })
			}
			floats("requests_total", d.counter(pick(d, 1.0, 100)))
			floats("level", d.gauge())
			floats(unique, func() float64 { return float64(d.IntN(50)) + float64(i)/4096 })
			if i%4 == 0 {
				floats("odd", func() float64 {
					return pick(d, 1, 1, 2.5, 1.0/3, -7, 0, pick(d, 1, math.NaN(), math.Inf(1), math.Inf(-1)))
				})
			}
			if i%5 == 0 {
				add("size", d.native())
				for place, bound := range []string{"0.1", "1", "1.0", "10", "+Inf"} {
					if of.Set("le", bound); !d.oneIn(10) {
						total := 0
						floats("wait_bucket", func() float64 {
							total += 3*place + d.IntN(5)
							return float64(total)
						})
					}
				}
			}
		}
	}
	return all
}

// counter counts in parts of a unit, and is sometimes reset.
func (d dice) counter(parts float64) func() float64 {
	total, most := pick(d, 0, 0, 5000), pick(d, 1, 5, 300)
	return func() float64 {
		if total += d.IntN(most); d.oneIn(50) {
			total = d.IntN(3)
		}
		return float64(total) / parts
	}
}

func (d dice) gauge() func() float64 {
	level, most := d.IntN(200), pick(d, 0, 3, 40)
	return func() float64 {
		level += d.IntN(2*most+1) - most
		return float64(level) / 4
	}
}

func (d dice) native() func() (float64, *histogram.FloatHistogram) {
	counts := make([]float64, 3)
	return func() (float64, *histogram.FloatHistogram) {
		if d.oneIn(50) {
			counts = make([]float64, 2+d.IntN(3))
		}
		h := &histogram.FloatHistogram{Schema: int32(len(counts) % 2), PositiveSpans: []histogram.Span{{Offset: -1, Length: uint32(len(counts))}}}
		for i := range counts {
			counts[i] += float64(1 + d.IntN(4))
			h.Count, h.Sum = h.Count+counts[i], h.Sum+counts[i]*float64(i)/2
		}
		h.PositiveBuckets = slices.Clone(counts)
		return 0, h
	}
}

func appendAll(t *testing.T, to storage.AppendableV2, all []sample) {
	t.Helper()
	appender := to.AppenderV2(t.Context())
	for _, s := range all {
		_, err := appender.Append(0, s.labels, 0, s.time.UnixMilli(), s.value, nil, s.histogram, storage.AppendV2Options{})
		require.NoError(t, err)
	}
	require.NoError(t, appender.Commit())
}
