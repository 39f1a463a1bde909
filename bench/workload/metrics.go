package workload

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Kind is a metric's OTLP type. Counters and histograms are cumulative.
type Kind int

// The kinds that a pod sends.
const (
	Counter Kind = iota
	Gauge
	Histogram
	Exponential
)

// Metric is an instrument that every pod has.
type Metric struct {
	Name     string
	PromName string // Prometheus's translation, without a histogram's suffixes
	Kind     Kind
	Series   [][]Attribute

	description, unit string
	hundredths        bool // sent as a double, the cell divided by 100
	offset            int  // of its first cell in a pod's row
	// advance moves one series' cells on by one export.
	advance func(cells []int64, rng *rand.Rand)
}

// The steps are uniform, so one export of a pod holds this much information:
//
//	32 CPU counters      × log2(150) = 231.3 bits
//	60 request counters  × log2(9)   = 190.2
//	36 constant gauges               =   0
//	36 gauges, ±3        × log2(7)   = 101.1
//	36 gauges, ±200      × log2(401) = 311.3
//	                                   833.9 bits / 200 points = 0.52 bytes a point
const (
	cpuSteps     = 150
	requestSteps = 9
)

var gaugeDrifts = [...]int64{0, 3, 200}

// bounds are the semantic conventions' advice for request durations, in seconds.
var bounds = [...]float64{0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10}

// Buckets is the number of buckets in a histogram point.
const Buckets = len(bounds) + 1

// An exponential histogram has two buckets for each doubling, from about 2 ms to 8 s.
const (
	exponentialScale   = 1
	exponentialOffset  = -18
	exponentialBuckets = 24
)

// A histogram's cells. Durations are in nanoseconds.
const (
	countCell = iota
	sumCell
	minCell
	maxCell
	firstBucketCell
)

// catalogue returns a pod's metrics, and how many cells they fill.
func catalogue(spec Spec) (metrics []Metric, cells int) {
	routes := attributes("route", "/", "/healthz", "/login", "/api/cart", "/api/checkout",
		"/api/orders", "/api/orders/{id}", "/api/products", "/api/search", "/api/users/{id}")
	methods := attributes("method", "GET", "POST")

	metrics = []Metric{{
		Name: "cpu.seconds", PromName: "cpu_seconds_total", Kind: Counter,
		description: "Time that each CPU spent in each state.", unit: "s", hundredths: true,
		Series: product(attributes("cpu", "0", "1", "2", "3"),
			attributes("state", "user", "system", "idle", "iowait", "irq", "softirq", "nice", "steal")),
		advance: rise(cpuSteps),
	}, {
		Name: "http.requests", PromName: "http_requests_total", Kind: Counter,
		description: "HTTP requests served.", unit: "{request}",
		Series:  product(methods, routes, attributes("status", "200", "404", "500")),
		advance: rise(requestSteps),
	}}
	pools := product(attributes("pool", "heap", "stack", "cache", "buffer", "queue", "worker"))
	for i := range 18 {
		metrics = append(metrics, Metric{
			Name: fmt.Sprintf("runtime.gauge.%02d", i), PromName: fmt.Sprintf("runtime_gauge_%02d", i), Kind: Gauge,
			description: "Objects that the runtime holds in each pool.", unit: "{object}",
			Series: pools, advance: drift(gaugeDrifts[i%len(gaugeDrifts)]),
		})
	}
	if spec.Histograms {
		metrics = append(metrics, Metric{
			Name: "http.duration", PromName: "http_duration_seconds", Kind: Histogram,
			description: "Duration of HTTP requests.", unit: "s",
			Series: product(methods, routes), advance: observe(explicitBucket),
		})
	}
	if spec.Exponential {
		metrics = append(metrics, Metric{
			Name: "rpc.duration", PromName: "rpc_duration_seconds", Kind: Exponential,
			description: "Duration of calls to other services.", unit: "s",
			Series: product(attributes("peer", "cache", "database", "queue", "search")), advance: observe(exponentialBucket),
		})
	}
	for i := range metrics {
		metrics[i].offset = cells
		cells += len(metrics[i].Series) * metrics[i].width()
	}
	return metrics, cells
}

func (m *Metric) width() int {
	switch m.Kind {
	case Histogram:
		return firstBucketCell + Buckets
	case Exponential:
		return firstBucketCell + exponentialBuckets
	}
	return 1
}

// cells returns one series' part of a pod's row.
func (m *Metric) cells(row []int64, series int) []int64 {
	return row[m.offset+series*m.width():][:m.width()]
}

// value returns a number point's value, or a histogram point's count.
func (m *Metric) value(cells []int64) float64 {
	if m.hundredths {
		return float64(cells[0]) / 100
	}
	return float64(cells[0])
}

func rise(steps int64) func([]int64, *rand.Rand) {
	return func(cells []int64, rng *rand.Rand) { cells[0] += rng.Int64N(steps) }
}

func drift(most int64) func([]int64, *rand.Rand) {
	return func(cells []int64, rng *rand.Rand) { cells[0] += rng.Int64N(2*most+1) - most }
}

// observe records a dozen or so requests, log-normal around 50 ms.
func observe(bucket func(seconds float64) int) func([]int64, *rand.Rand) {
	return func(cells []int64, rng *rand.Rand) {
		for range 1 + rng.IntN(24) {
			seconds := 0.05 * math.Exp(1.2*rng.NormFloat64())
			nanos := int64(seconds * 1e9)
			if cells[countCell] == 0 || nanos < cells[minCell] {
				cells[minCell] = nanos
			}
			cells[maxCell] = max(cells[maxCell], nanos)
			cells[countCell]++
			cells[sumCell] += nanos
			cells[firstBucketCell+bucket(seconds)]++
		}
	}
}

func explicitBucket(seconds float64) int {
	bucket, _ := slices.BinarySearch(bounds[:], seconds)
	return bucket
}

// exponentialBucket counts the rare duration beyond the buckets in the nearest one.
func exponentialBucket(seconds float64) int {
	index := int(math.Ceil(math.Log2(seconds)*(1<<exponentialScale))) - 1
	return min(max(index-exponentialOffset, 0), exponentialBuckets-1)
}
