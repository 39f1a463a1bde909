package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	prometheushistogram "github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser/posrange"
)

// The model never adds or subtracts buckets. It knows the observations behind each point, and counts those.

// observedBy returns a point with any that it rose from, and the observations that it adds.
func (o oracle) observedBy(earlier []point, p point) ([]point, []float64) {
	for _, before := range slices.Backward(earlier) {
		if !p.delta && !before.delta && before.start == p.start {
			if len(p.observed) < len(before.observed) {
				break
			} else if hidesReset(before, p) {
				panic("the model cannot follow a reset after which the count has not fallen")
			}
			return []point{p, before}, p.observed[len(before.observed):]
		}
	}
	return []point{p}, p.observed[:int(o.increment(earlier, p, "count").float)]
}

// hidesReset reports whether a cumulative point lacks observations of an earlier one, though it has no fewer.
func hidesReset(before, p point) bool {
	return p.series == before.series && !p.delta && p.start == before.start &&
		len(p.observed) >= len(before.observed) && !slices.Equal(p.observed[:len(before.observed)], before.observed)
}

func tally(function string, readings []reading) (_ number, found bool) {
	var values []float64
	var histograms []point
	for _, r := range readings {
		if histograms, values = append(histograms, r.histograms...), append(values, r.observed...); r.histograms == nil && !r.value.isNaN() {
			values = append(values, r.value.float)
		}
	}
	if slices.Sort(values); len(values) == 0 {
		return number{}, false
	} else if function == "count_distinct" {
		return numberOf(len(slices.Compact(values))), true
	}
	percent, _ := strconv.ParseFloat(function[1:], 64)
	if histograms != nil {
		return number{float: binsOf(histograms).percentile(percent/100, values)}, true
	}
	return number{float: exactPercentile(percent/100, values)}, true
}

func exactPercentile(level float64, sorted []float64) float64 {
	below, weight := math.Modf(level * float64(len(sorted)-1))
	if weight == 0 {
		return sorted[int(below)]
	}
	return sorted[int(below)]*(1-weight) + sorted[int(below)+1]*weight
}

// bins are explicit if they have bounds, of which the last is +Inf.
type bins struct {
	bounds []float64
	scale  int
}

// binsOf returns those that some histograms share.
func binsOf(histograms []point) bins {
	if histograms[0].kind == exponential {
		shared := bins{scale: 8}
		for _, p := range histograms {
			shared.scale = min(shared.scale, p.fields["scale"].(int))
		}
		return shared
	}
	bounds := slices.Clone(histograms[0].fields["explicitBounds"].([]float64))
	for _, p := range histograms {
		bounds = slices.DeleteFunc(bounds, func(b float64) bool { return !slices.Contains(p.fields["explicitBounds"].([]float64), b) })
	}
	return bins{bounds: append(bounds, math.Inf(1))}
}

func (b bins) index(observed float64) int {
	if b.bounds != nil {
		return slices.IndexFunc(b.bounds, func(bound float64) bool { return observed <= bound })
	}
	return int(math.Ceil(math.Ldexp(math.Log2(math.Abs(observed)), b.scale))) - 1
}

func (b bins) edges(observed float64) (lower, upper float64) {
	switch i := b.index(observed); {
	case b.bounds != nil:
		return append([]float64{math.Inf(-1)}, b.bounds...)[i], b.bounds[i]
	case observed == 0:
		return 0, 0
	case observed < 0:
		upper, lower = b.edges(-observed)
		return -lower, -upper
	default:
		return math.Exp2(math.Ldexp(float64(i), -b.scale)), math.Exp2(math.Ldexp(float64(i+1), -b.scale))
	}
}

// side returns OTLP's offset and counts for the observations of one sign.
func (b bins) side(observed []float64, sign float64) (offset int, counts []float64) {
	var indexes []int
	for _, v := range observed {
		if b.bounds != nil || v*sign > 0 {
			indexes = append(indexes, b.index(v))
		}
	}
	if counts = make([]float64, len(b.bounds)); b.bounds == nil && indexes != nil {
		offset = slices.Min(indexes)
		counts = make([]float64, slices.Max(indexes)-offset+1)
	}
	for _, i := range indexes {
		counts[i-offset]++
	}
	return offset, counts
}

func (b bins) otlp(observed []float64) object {
	offset, counts := b.side(observed, 1)
	if b.bounds != nil {
		return object{"explicitBounds": b.bounds[:len(b.bounds)-1], "bucketCounts": counts}
	}
	negativeOffset, negative := b.side(observed, -1)
	return object{
		"scale": b.scale, "zeroCount": len(slices.DeleteFunc(slices.Clone(observed), func(v float64) bool { return v != 0 })),
		"positive": object{"offset": offset, "bucketCounts": counts}, "negative": object{"offset": negativeOffset, "bucketCounts": negative},
	}
}

// percentile leaves the interpolation to Prometheus.
func (b bins) percentile(level float64, observed []float64) float64 {
	offset, counts := b.side(observed, 1)
	if b.bounds != nil {
		var buckets promql.Buckets
		for i, below := 0, 0.0; i < len(counts); i++ {
			below += counts[i]
			buckets = append(buckets, promql.Bucket{UpperBound: b.bounds[i], Count: below})
		}
		value, _, _, _, _, _ := promql.BucketQuantile(level, buckets)
		return value
	}
	negativeOffset, negative := b.side(observed, -1)
	h := &prometheushistogram.FloatHistogram{
		Schema: int32(b.scale), Count: float64(len(observed)), ZeroCount: float64(b.otlp(observed)["zeroCount"].(int)),
		PositiveSpans: []prometheushistogram.Span{{Offset: int32(offset + 1), Length: uint32(len(counts))}}, PositiveBuckets: counts,
		NegativeSpans: []prometheushistogram.Span{{Offset: int32(negativeOffset + 1), Length: uint32(len(negative))}}, NegativeBuckets: negative,
	}
	value, _ := promql.HistogramQuantile(level, h.Compact(0), "", posrange.PositionRange{})
	return value
}

// binLabels adds a heatmap's row to a result's labels.
func binLabels(labels map[string]string, lower, upper float64) map[string]string {
	labels = maps.Clone(labels)
	labels["bin"] = fmt.Sprintf("%.9g to %.9g", lower, upper)
	return labels
}

// heatmapLines has one for each bin, without zeros, and one for the totals.
func heatmapLines(g *gathered) (lines []line) {
	var histograms []point
	for _, readings := range g.windows {
		for _, r := range readings {
			histograms = append(histograms, r.histograms...)
		}
	}
	if histograms == nil {
		return nil
	}
	shared, rows := binsOf(histograms), map[string]line{}
	for at, readings := range g.windows {
		g.values[at] = numberOf(0)
		for _, r := range readings {
			for _, v := range r.observed {
				lower, upper := shared.edges(v)
				row := line{g.name, binLabels(g.labels, lower, upper), map[int64]number{}}
				if rows[row.title()].values == nil {
					rows[row.title()] = row
				}
				values := rows[row.title()].values
				values[at], g.values[at] = numberOf(values[at].float+1), g.values[at].plus(numberOf(1))
			}
		}
	}
	return append(slices.Collect(maps.Values(rows)), g.line)
}

// asLines takes heatmaps apart in the same way.
func asLines(results []result) (lines []result) {
	for _, r := range results {
		if r.Buckets == nil {
			lines = append(lines, r)
			continue
		}
		rows := make([]result, len(r.Buckets))
		for i, edges := range r.Buckets {
			lower, _ := strconv.ParseFloat(fmt.Sprint(edges[0]), 64)
			upper, _ := strconv.ParseFloat(fmt.Sprint(edges[1]), 64)
			rows[i] = result{Name: r.Name, Attributes: binLabels(r.Attributes, lower, upper)}
		}
		for i, s := range r.Points {
			var counts []int
			_ = json.Unmarshal([]byte(s.value), &counts) // The totals would be wrong.
			total := 0
			for bin, count := range counts {
				if total += count; count != 0 {
					rows[bin].Points = append(rows[bin].Points, sample{s.at, strconv.Itoa(count)})
				}
			}
			r.Points[i].value = strconv.Itoa(total)
		}
		lines = append(append(lines, r), rows...)
	}
	return lines
}

var (
	explicitLayouts    = []bins{{bounds: []float64{-2, 1, 5, 20, math.Inf(1)}}, {bounds: []float64{1, 10, 20, 50, math.Inf(1)}}, {bounds: []float64{0.5, 1, 5, 20, 50, math.Inf(1)}}}
	exponentialLayouts = []bins{{scale: 3}, {scale: 1}, {scale: 0}, {scale: -1}}
)

// histogramHistory returns histograms that are made from known observations.
func (d dice) histogramHistory() (points []point) {
	for i, pod := range []string{"q1", "q2", "q3"} {
		resource := []attribute{{"pod", pod}, {"zone", pick(d, "east", "west")}, {"size", []any{"9", "10", "1e3"}[i]}}
		born := epoch + []int64{-3 * hour, 23 * hour, 25 * hour}[i] + d.Int64N(hour)
		for _, k := range []string{"", "a", "b"} {
			own := []attribute{{"k", k}, {"size", pick(d, "", "", "-2.5", "big")}}
			points = append(points, d.histograms(&series{kind: histogram, name: "ph", resource: resource, attributes: own}, explicitLayouts, born)...)
			points = append(points, d.histograms(&series{kind: exponential, name: "pe", resource: resource, attributes: own}, exponentialLayouts, born)...)
		}
	}
	return points
}

func (d dice) histograms(s *series, layouts []bins, born int64) (points []point) {
	now := avoidQuiet(born + pick(d, 0, 20*minute, 3*hour))
	start, layout, delta := avoidQuiet(pick(d, 0, born-minute, born-minute, born-2*day)), pick(d, layouts...), d.oneIn(3)
	var observed []float64
	for ; now < epoch+3*day && len(points) < d.most(30); now = d.advance(now) {
		more := d.IntN(6)
		switch choice := d.IntN(15); {
		case choice == 0:
			start, observed = avoidQuiet(now-second), nil
		case choice == 1 && len(observed) > more, delta:
			observed = nil
		}
		if d.oneIn(8) {
			layout = pick(d, layouts...)
		}
		for range more {
			observed = append(observed, pick(d, 1.0, 1, 1, 1, -1, 0)*math.Exp(2*d.NormFloat64()+1))
		}
		p := point{series: s, delta: delta, start: min(start, now), time: now, value: int64(len(observed)), observed: observed, fields: layout.otlp(observed)}
		if points = append(points, p); d.oneIn(15) {
			points = append(points, p)
		}
	}
	return points
}
