package otlp

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	collector "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"gitlab.com/gaugehouse/gaugehouse/ingester/wire"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// generator writes requests that pdata can decode, with good and bad points of
// every type. Its vocabulary is small, so that sets and metrics recur.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

// mostly returns the usual value, and now and then an odd one.
func mostly[T any](g generator, usual T, odd ...T) T {
	if g.IntN(15) > 0 {
		return usual
	}
	return pick(g, odd...)
}

func (g generator) upTo(n int, part func() []byte) []byte {
	return times(g.IntN(n+1), func(int) []byte { return part() })
}

func (g generator) maybe(part []byte) []byte { return pick(g, part, nil) }

func (g generator) word() string {
	return mostly(g, pick(g, "a", "b", "200", "service.name", "é<\"\n", ""), schema.ScopeKey, "true", "1.5", "\xff")
}

func (g generator) float() float64 {
	return pick(g, 0, math.Copysign(0, -1), 1.5, 200, 1e21, 1e-7, g.NormFloat64(), math.NaN(), math.Inf(-1))
}

func (g generator) time() uint64 {
	first, last := uint64(target.Earliest), uint64(target.Latest)
	return mostly(g, now-g.Uint64N(3)*second, 0, first-1, first, last, last+1, math.MaxUint64)
}

func (g generator) count() uint64 {
	return mostly(g, g.Uint64N(300), math.MaxInt64, 1<<40, 0, 1, 1<<63)
}

func (g generator) value(depth int) []byte {
	switch kind := g.IntN(12); {
	case kind == 0:
		return varint(valueInt, pick[uint64](g, 200, math.MaxUint64))
	case kind == 1:
		return varint(valueBool, g.Uint64N(2))
	case kind == 2:
		return double(valueDouble, g.float())
	case kind == 3:
		return g.maybe(text(valueBytes, g.word()))
	case kind == 4 && depth < 3:
		return nested(valueArray, g.upTo(3, func() []byte { return nested(listElement, g.value(depth+1)) }))
	case kind == 5 && depth < 3:
		return nested(valueMap, g.upTo(3, func() []byte { return pair(listElement, g.word(), g.value(depth+1)) }))
	}
	return slices.Concat(text(valueString, g.word()), mostly(g, nil, varint(valueIndex, 1)))
}

func (g generator) attributes(t wire.Tag) []byte {
	return g.upTo(3, func() []byte { return pair(t, g.word(), g.value(0)) })
}

func (g generator) exemplars(t wire.Tag) []byte {
	return g.maybe(g.upTo(2, func() []byte {
		return nested(t, g.attributes(exemplarAttribute), g.maybe(fixed(exemplarTime, g.time())),
			g.maybe(double(exemplarDouble, g.float())), g.maybe(fixed(exemplarInt, g.Uint64())),
			g.maybe(text(exemplarTraceID, "0123456789abcdef")), g.maybe(text(exemplarSpanID, "01234567")))
	}))
}

func (g generator) number() []byte {
	return slices.Concat(g.attributes(numberAttribute), g.exemplars(numberExemplar), mostly(g, nil, varint(numberFlags, g.Uint64N(4))),
		mostly(g, pick(g, double(numberDouble, g.float()), fixed(numberInt, g.Uint64())), nil))
}

func (g generator) distribution(kind schema.MetricType) []byte {
	tags := distributionTags[kind]
	out := slices.Concat(g.attributes(tags.attribute), fixed(distributionCount, g.count()),
		g.maybe(double(distributionSum, g.float())), mostly(g, nil, varint(tags.flags, g.Uint64N(4))))
	if kind == schema.Summary {
		return append(out, g.upTo(3, func() []byte {
			return nested(summaryQuantile, double(quantileLevel, mostly(g, g.Float64(), 0, 1, 1.1, math.NaN())), double(quantileValue, g.float()))
		})...)
	}
	return slices.Concat(out, g.exemplars(tags.exemplar), g.maybe(double(tags.min, g.float())), g.maybe(double(tags.max, g.float())))
}

func (g generator) histogram() []byte {
	n := g.IntN(4)
	bounds := times(n, func(i int) []byte {
		return protowire.AppendFixed64(nil, math.Float64bits(mostly(g, float64(i), g.float())))
	})
	counts := times(mostly(g, n+1, 0, n), func(int) []byte { return protowire.AppendFixed64(nil, g.count()) })
	return slices.Concat(g.distribution(schema.Histogram), nested(histogramBounds|wire.AsBytes, bounds), nested(histogramCounts|wire.AsBytes, counts))
}

func (g generator) exponential() []byte {
	span := func(t wire.Tag) []byte {
		return g.maybe(nested(t, varint(bucketsOffset, mostly(g, g.Uint64N(20), math.MaxUint32, math.MaxUint32-1)),
			nested(bucketsCounts|wire.AsBytes, g.upTo(4, func() []byte { return protowire.AppendVarint(nil, g.count()) }))))
	}
	return slices.Concat(g.distribution(schema.ExponentialHistogram), span(exponentialNegative), span(exponentialPositive),
		varint(exponentialScale, protowire.EncodeZigZag(mostly(g, g.Int64N(9)-4, -11, -10, 20, 21))),
		g.maybe(fixed(exponentialZeroCount, g.count())), double(exponentialThreshold, mostly(g, 0.5, g.float())))
}

func (g generator) metric() []byte {
	kinds := []wire.Tag{metricGauge, metricSum, metricHistogram, metricExponentialHistogram, metricSummary}
	i := g.IntN(len(kinds))
	body := [...]func() []byte{g.number, g.number, g.histogram, g.exponential, func() []byte { return g.distribution(schema.Summary) }}[i]
	points := g.upTo(4, func() []byte {
		return nested(dataPoint, fixed(pointTime, g.time()), g.maybe(fixed(pointStart, g.time())), body())
	})
	return nested(scopeMetricsMetrics, text(metricName, mostly(g, "m", g.word())), g.maybe(text(metricUnit, g.word())),
		g.maybe(text(metricDescription, g.word())), mostly(g, nil, g.attributes(metricMetadata)),
		nested(kinds[i], points, varint(dataTemporality, mostly(g, 1+g.Uint64N(2), 0, 3)), varint(dataMonotonic, g.Uint64N(2))))
}

func (g generator) request() []byte {
	resource := func() []byte { return nested(resourceMetricsResource, g.attributes(resourceAttribute)) }
	scope := func() []byte {
		return nested(mostly(g, resourceMetricsScopes, resourceMetricsOldScopes),
			g.maybe(nested(scopeMetricsScope, text(scopeName, g.word()))), g.upTo(4, g.metric))
	}
	return g.upTo(3, func() []byte { return nested(requestResourceMetrics, g.upTo(2, resource), g.upTo(3, scope)) })
}

// respell shuffles the fields of every message and adds unknown ones.
func (g generator) respell(request []byte) ([]byte, error) {
	return unpack(request, requestType, func(all [][]byte) [][]byte {
		all = append(all, mostly(g, nil, text(15*wire.Field|wire.AsBytes, "new"), varint(900*wire.Field, 7), fixed(99*wire.Field|wire.AsFixed64, 7),
			protowire.AppendFixed32(protowire.AppendTag(nil, 15, protowire.Fixed32Type), 7)))
		g.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		return all
	})
}

var (
	requestType = (&collector.ExportMetricsServiceRequest{}).ProtoReflect().Descriptor()
	errFraming  = errors.New("a group, or a field that protobuf cannot frame")
)

// unpack rewrites a message with its repeated numbers unpacked, and lets
// arrange change the fields of every message in it.
func unpack(message []byte, of protoreflect.MessageDescriptor, arrange func([][]byte) [][]byte) ([]byte, error) {
	var out [][]byte
	for len(message) > 0 {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 || wireType == protowire.StartGroupType {
			return nil, errFraming
		}
		whole := message[:length]
		message = message[length:]
		t, known := wire.Tag(protowire.EncodeTag(number, wireType)), of.Fields().ByNumber(number)
		if t == resourceMetricsOldScopes && of.Name() == "ResourceMetrics" {
			known = of.Fields().ByName("scope_metrics")
		}
		if known == nil || wireType != protowire.BytesType || known.Kind() == protoreflect.StringKind || known.Kind() == protoreflect.BytesKind {
			out = append(out, whole)
			continue
		}
		_, _, tagLength := protowire.ConsumeTag(whole)
		content, _ := protowire.ConsumeBytes(whole[tagLength:])
		if known.Message() != nil {
			inner, err := unpack(content, known.Message(), arrange)
			if err != nil {
				return nil, err
			}
			out = append(out, nested(t, inner))
			continue
		}
		if wireType = protowire.Fixed64Type; known.Kind() == protoreflect.Uint64Kind {
			wireType = protowire.VarintType
		}
		var run []byte
		for ; len(content) > 0; content = content[length:] {
			if length = protowire.ConsumeFieldValue(number, wireType, content); length < 0 {
				return nil, errFraming
			}
			run = append(protowire.AppendTag(run, number, wireType), content[:length]...)
		}
		out = append(out, run)
	}
	return slices.Concat(arrange(out)...), nil
}
