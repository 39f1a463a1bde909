package remotewrite

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// outcome is a request as text, with a line for each point and for each exemplar.
type outcome struct {
	lines    []string
	rejected int64
}

// oracle works out an outcome from Prometheus's own messages.
type oracle struct {
	outcome
	kept map[string]string // the replica of each cluster
}

// labelMap returns nil for labels that must be rejected.
func labelMap(texts []string) map[string]string {
	set := map[string]string{}
	for pair := range slices.Chunk(texts, 2) {
		if _, twice := set[pair[0]]; twice || len(pair) < 2 || pair[0] == "" {
			return nil
		}
		set[pair[0]] = pair[1]
	}
	return set
}

func isText(set map[string]string) bool {
	for name, text := range set {
		if !utf8.ValidString(name) || !utf8.ValidString(text) {
			return false
		}
	}
	return true
}

func withoutEmpty(set map[string]string) map[string]string {
	maps.DeleteFunc(set, func(_, text string) bool { return text == "" })
	return set
}

var counterName = regexp.MustCompile(`_(total|count|sum|bucket)$`)

func (o *oracle) series(texts []string, s writev2.TimeSeries, exemplarTexts [][]string) {
	set := withoutEmpty(labelMap(texts))
	if cluster, replica := set["cluster"], set[replicaLabel]; set["__name__"] != "" && cluster != "" && replica != "" {
		if o.kept[cluster] = cmp.Or(o.kept[cluster], replica); o.kept[cluster] != replica {
			return
		}
		delete(set, replicaLabel)
	}
	valid := set["__name__"] != "" && isText(set)
	holds := func(t int64) bool { return valid && t >= -1000 && t <= 2e12 }
	add := func(ok bool, kind schema.MetricType, start, t int64, what string) {
		if !ok || !holds(t) {
			o.rejected++
			return
		}
		o.lines = append(o.lines, fmt.Sprintf("%q %d %d %d %s", set, kind, nanos(start), nanos(t), what))
	}
	kind := schema.Gauge
	if counterName.MatchString(set["__name__"]) {
		kind = schema.Counter
	}
	for _, p := range s.Samples {
		what := fmt.Sprint(bits(p.Value))
		if value.IsStaleNaN(p.Value) {
			what = "stale"
		}
		add(true, kind, p.StartTimestamp, p.Timestamp, what)
	}
	for _, h := range s.Histograms {
		what, ok := histogramText(h)
		add(ok, schema.ExponentialHistogram, h.StartTimestamp, h.Timestamp, what)
	}
	for i, e := range s.Exemplars {
		own, t := labelMap(exemplarTexts[i]), cmp.Or(e.Timestamp, now.UnixMilli())
		if own != nil && isText(own) && holds(t) {
			o.lines = append(o.lines, fmt.Sprintf("%q exemplar %d %d %q", set, nanos(t), bits(e.Value), withoutEmpty(own)))
		}
	}
}

func histogramText(sent writev2.Histogram) (text string, ok bool) {
	if value.IsStaleNaN(sent.Sum) {
		return "stale", true
	}
	h := sent.ToFloatHistogram()
	if whole := sent.ToIntHistogram(); whole != nil {
		if tooFine(whole.Schema) && whole.ReduceResolution(8) != nil || whole.Validate() != nil || max(whole.Count, whole.ZeroCount) > math.MaxInt64 {
			return "", false
		}
		h = whole.ToFloat(nil)
		// ToFloat adds the deltas up as floats.
		for side, deltas := range [][]int64{whole.NegativeBuckets, whole.PositiveBuckets} {
			var count int64
			for i, delta := range deltas {
				count += delta
				[][]float64{h.NegativeBuckets, h.PositiveBuckets}[side][i] = float64(count)
			}
		}
	} else if tooFine(h.Schema) && h.ReduceResolution(8) != nil || h.Validate() != nil {
		return "", false
	}
	bounds, width := []float64{h.ZeroThreshold}, int64(0)
	sides := [2]map[int64]uint64{{}, {}}
	for side, spans := range [][]histogram.Span{h.NegativeSpans, h.PositiveSpans} {
		counts, index := [][]float64{h.NegativeBuckets, h.PositiveBuckets}[side], int64(0)
		for _, span := range spans {
			for index += int64(span.Offset); span.Length > 0; span.Length, index, counts = span.Length-1, index+1, counts[1:] {
				if bits(counts[0]) != 0 {
					sides[side][index] = math.Float64bits(counts[0])
				}
			}
		}
		if indexes := slices.Sorted(maps.Keys(sides[side])); len(indexes) > 0 {
			first, last := indexes[0], indexes[len(indexes)-1]
			if width += last - first + 1; width > accept.MaxBuckets || first <= math.MinInt32 || last >= math.MaxInt32 {
				return "", false
			}
		}
	}
	if h.UsesCustomBuckets() {
		bounds = h.CustomValues
	}
	return fmt.Sprint(h.CounterResetHint == histogram.GaugeType, h.Schema, h.Count, h.Sum, h.ZeroCount, bounds, sides), true
}

func expectV1(request *prompb.WriteRequest) outcome {
	o := oracle{kept: map[string]string{}}
	texts := func(labels []prompb.Label) (all []string) {
		for _, l := range labels {
			all = append(all, l.Name, l.Value)
		}
		return all
	}
	for _, from := range request.Timeseries {
		var to writev2.TimeSeries
		var exemplarTexts [][]string
		for _, s := range from.Samples {
			to.Samples = append(to.Samples, writev2.Sample{Value: s.Value, Timestamp: s.Timestamp})
		}
		for _, h := range from.Histograms {
			if h.IsFloatHistogram() {
				to.Histograms = append(to.Histograms, writev2.FromFloatHistogram(0, h.Timestamp, h.ToFloatHistogram()))
			} else {
				to.Histograms = append(to.Histograms, writev2.FromIntHistogram(0, h.Timestamp, h.ToIntHistogram()))
			}
		}
		for _, e := range from.Exemplars {
			to.Exemplars, exemplarTexts = append(to.Exemplars, writev2.Exemplar{Value: e.Value, Timestamp: e.Timestamp}), append(exemplarTexts, texts(e.Labels))
		}
		o.series(texts(from.Labels), to, exemplarTexts)
	}
	return o.outcome
}

func expectV2(request *writev2.Request) outcome {
	o := oracle{kept: map[string]string{}}
	texts := func(references []uint32) (all []string) {
		for _, r := range references {
			if int(r) >= len(request.Symbols) {
				return []string{"unpaired"}
			}
			all = append(all, request.Symbols[r])
		}
		return all
	}
	for _, s := range request.Timeseries {
		var exemplarTexts [][]string
		for _, e := range s.Exemplars {
			exemplarTexts = append(exemplarTexts, texts(e.LabelsRefs))
		}
		o.series(texts(s.LabelsRefs), s, exemplarTexts)
	}
	return o.outcome
}

// readBack returns the lines of an entry.
func readBack(t *testing.T, encoded []byte) (lines []string) {
	var reader entry.Reader
	require.NoError(t, reader.Open(encoded))
	toMap := func(sets ...schema.Set) map[string]string {
		all := map[string]string{}
		for _, set := range sets {
			var attributes []schema.Attribute
			for key, text := range set.All() {
				all[string(key)], attributes = string(text), append(attributes, schema.Attribute{Key: key, Value: text})
			}
			require.Equal(t, string(schema.AppendSet(nil, attributes)), string(set), "a set is canonical")
		}
		return all
	}
	labelsOf := func(resource, metric, attributes uint32) map[string]string {
		for name := range toMap(reader.Sets[resource].Set, reader.Sets[attributes].Set) {
			_, inResource := toMap(reader.Sets[resource].Set)[name]
			require.Equal(t, namesTarget([]byte(name)), inResource, name)
		}
		require.Equal(t, reader.Sets[resource].Set.ID(), reader.Sets[resource].ID)
		require.Equal(t, reader.Sets[attributes].Set.ID(), reader.Sets[attributes].ID)
		all := toMap(reader.Sets[resource].Set, reader.Sets[attributes].Set)
		all["__name__"] = reader.Metrics[metric].Metric().PrometheusName()
		return all
	}
	for r := &reader.Record; reader.Next(); {
		kind, what := reader.Metrics[r.Metric].Type(), fmt.Sprint(r.Value)
		if r.Flags&schema.Stale != 0 {
			what = "stale"
		} else if kind.IsDistribution() {
			what = distributionText(r)
		}
		lines = append(lines, fmt.Sprintf("%q %d %d %d %s", labelsOf(r.Resource, r.Metric, r.Attributes), kind, r.Start, r.Time, what))
	}
	for _, s := range reader.Strays {
		if !reader.Metrics[s.Metric].Type().IsDistribution() {
			lines = append(lines, fmt.Sprintf("%q exemplar %d %d %q", labelsOf(s.Resource, s.Metric, s.Attributes), s.Time, s.Value, toMap(s.Exemplar.Attributes)))
		}
	}
	return lines
}

func distributionText(r *entry.Record) string {
	count := func(stored int64) float64 {
		if r.Flags&schema.Float != 0 {
			return math.Float64frombits(uint64(stored))
		}
		return float64(stored)
	}
	d, sides := &r.Distribution, [2]map[int64]uint64{{}, {}}
	counts := d.Buckets[1:]
	for side, span := range []schema.Span{d.Negative, d.Positive} {
		for i, stored := range counts[:span.Width] {
			if stored != 0 {
				sides[side][int64(span.Offset)+int64(i)+1] = math.Float64bits(count(stored))
			}
		}
		counts = counts[span.Width:]
	}
	return fmt.Sprint(r.Flags&schema.GaugeHistogram != 0, d.Scale, count(r.Value), d.Sum, count(d.Buckets[0]), d.Bounds, sides)
}

// compare returns how many points and exemplars were stored.
func compare(t *testing.T, decoder *Decoder, version Version, request []byte) int {
	var want outcome
	if version == V1 {
		var parsed prompb.WriteRequest
		require.NoError(t, parsed.Unmarshal(request))
		want = expectV1(&parsed)
	} else {
		var parsed writev2.Request
		require.NoError(t, parsed.Unmarshal(request))
		want = expectV2(&parsed)
	}
	decoder.tracker = new(Tracker)
	encoded, result, err := decoder.Decode(nil, request, version, target, now)
	require.NoError(t, err)
	require.ElementsMatch(t, want.lines, readBack(t, encoded))
	require.Equal(t, want.rejected, result.Rejected)
	require.EqualValues(t, len(want.lines), result.Written.Points()+result.Written.Exemplars)
	require.True(t, result.Rejected == 0 || result.Reason != "", "a rejection has a reason")
	return len(want.lines)
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// mostly returns the usual value nine times in ten.
func mostly[T any](r *rand.Rand, usual T, odd ...T) T {
	if r.IntN(10) > 0 {
		return usual
	}
	return pick(r, odd...)
}

func randomLabels(r *rand.Rand) (all []prompb.Label) {
	for _, name := range []string{replicaLabel, "a.b", "cluster", "instance", "job", "le"} {
		if r.IntN(2) == 0 {
			all = append(all, prompb.Label{
				Name: mostly(r, name, name, name, "", "job", "é"), Value: mostly(r, pick(r, "x", "y"), "", "\xff", strings.Repeat("v", 120+r.IntN(10))),
			})
		}
	}
	return all
}

func randomHistogram(r *rand.Rand, t int64) prompb.Histogram {
	h := &histogram.Histogram{
		Schema: mostly(r, r.Int32N(13)-4, 10, -5, 53), Sum: mostly(r, r.Float64(), math.Float64frombits(value.StaleNaN)),
		CounterResetHint: histogram.CounterResetHint(r.IntN(4)), ZeroThreshold: pick(r, 0, 0.5), ZeroCount: r.Uint64N(3),
	}
	side := func(first int32) (spans []histogram.Span, deltas []int64) {
		var last int64
		for range r.IntN(3) {
			spans, first = append(spans, histogram.Span{Offset: first, Length: r.Uint32N(3)}), mostly(r, r.Int32N(3), -1, 20_000)
			for range spans[len(spans)-1].Length {
				count := r.Int64N(4)
				deltas, last, h.Count = append(deltas, count-last), count, h.Count+uint64(count)
			}
		}
		return spans, deltas
	}
	h.PositiveSpans, h.PositiveBuckets = side(mostly(r, r.Int32N(4)-1, math.MaxInt32, math.MinInt32))
	if r.IntN(3) == 0 {
		h.Schema, h.ZeroThreshold, h.ZeroCount, h.CustomValues = histogram.CustomBucketsSchema, 0, 0, []float64{-1, 0, 1, 2, 3, 4}[:r.IntN(7)]
	} else {
		h.NegativeSpans, h.NegativeBuckets = side(r.Int32N(9) - 4)
	}
	if h.Count += h.ZeroCount; r.IntN(2) == 0 {
		return prompb.FromFloatHistogram(t, h.ToFloat(nil).Div(4))
	}
	return prompb.FromIntHistogram(t, h)
}

func randomSeries(r *rand.Rand) (all []prompb.TimeSeries) {
	for range r.IntN(8) {
		name := prompb.Label{Name: mostly(r, "__name__", "name"), Value: mostly(r, pick(r, "up", "a_total", "b_sum", "c.d"), "", "\xff")}
		s := prompb.TimeSeries{Labels: append([]prompb.Label{name}, randomLabels(r)...)}
		if r.IntN(4) == 0 {
			r.Shuffle(len(s.Labels), func(i, j int) { s.Labels[i], s.Labels[j] = s.Labels[j], s.Labels[i] })
		}
		for range r.IntN(4) {
			t := mostly(r, r.Int64N(1000), 0, -1000, -1001, math.MaxInt64, math.MinInt64)
			v := mostly(r, r.NormFloat64(), 0, math.NaN(), math.Float64frombits(value.StaleNaN))
			switch r.IntN(3) {
			case 0:
				s.Samples = append(s.Samples, prompb.Sample{Timestamp: t, Value: v})
			case 1:
				s.Histograms = append(s.Histograms, randomHistogram(r, t))
			default:
				s.Exemplars = append(s.Exemplars, prompb.Exemplar{Labels: randomLabels(r), Timestamp: t, Value: v})
			}
		}
		all = append(all, s)
	}
	return all
}

func TestDecoderAgreesWithPrometheusMessages(t *testing.T) {
	decoder, stored := NewDecoder(nil), 0
	for seed := range uint64(2000) {
		for _, version := range []Version{V1, V2} {
			stored += compare(t, decoder, version, encode(t, version, randomSeries(rand.New(rand.NewPCG(seed, 0)))))
		}
	}
	require.Greater(t, stored, 5000)
}

// Any bytes are safe to decode, and what Prometheus reads in them is stored as it reads it.
func FuzzDecoder(f *testing.F) {
	for seed := range uint64(20) {
		all := randomSeries(rand.New(rand.NewPCG(seed, 0)))
		f.Add(encode(f, V1, all), false)
		f.Add(encode(f, V2, all), true)
	}
	decoder := NewDecoder(nil)
	f.Fuzz(func(t *testing.T, request []byte, isV2 bool) {
		if len(request) > accept.MaxNameBytes {
			t.Skip("the oracle does not know the limits on sizes")
		}
		version := V1
		var parsed interface {
			Unmarshal([]byte) error
			Marshal() ([]byte, error)
		} = new(prompb.WriteRequest)
		if isV2 {
			version, parsed = V2, new(writev2.Request)
		}
		decoder.tracker = new(Tracker)
		encoded, _, err := decoder.Decode(nil, request, version, target, now)
		if err != nil {
			return
		}
		readBack(t, encoded)
		// Prometheus cuts an overlong tag or reference to 32 bits, so only what it wrote itself is compared.
		if parsed.Unmarshal(request) == nil {
			rewritten, err := parsed.Marshal()
			require.NoError(t, err)
			compare(t, decoder, version, rewritten)
		}
	})
}
