package entry

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Record is a point with all that belongs to it.
type Record struct {
	// Resource and Attributes are numbers of the entry's sets, and Metric of its metrics.
	Resource, Metric, Attributes uint32
	schema.Point
	// Distribution counts only if the metric's type has one.
	Distribution schema.Distribution
	Exemplars    []schema.Exemplar
}

// position is what a point inherits from the one before it.
type position struct {
	resource, metric uint32
	time, start      schema.UnixNano
}

// Builder writes one entry at a time, reusing its memory.
type Builder struct {
	header                     Header
	ids, sets, metrics, points []byte
	compressed                 []byte
	types                      []schema.MetricType
	setIDs                     []schema.SetID
	metricIDs                  []schema.MetricID
	keys                       []SeriesKey
	// asideTime is that of the last family or stray, if hasAsides.
	asideTime  schema.UnixNano
	hasAsides  bool
	last       position
	lastBounds []float64
}

// Reset begins an entry.
func (b *Builder) Reset(project schema.Project, generation uint32) {
	*b = Builder{
		header: Header{Project: project, Generation: generation, Earliest: math.MaxInt64, Latest: math.MinInt64},
		ids:    b.ids[:0], compressed: b.compressed, sets: b.sets[:0], metrics: b.metrics[:0], points: b.points[:0],
		types: b.types[:0], lastBounds: b.lastBounds[:0], setIDs: b.setIDs[:0], metricIDs: b.metricIDs[:0], keys: b.keys[:0],
	}
}

// AddSet returns the number by which records refer to the set.
func (b *Builder) AddSet(id schema.SetID, set schema.Set) uint32 {
	b.ids = binary.LittleEndian.AppendUint64(b.ids, id.High)
	b.ids = binary.LittleEndian.AppendUint64(b.ids, id.Low)
	b.sets, b.setIDs = appendBytes(b.sets, set), append(b.setIDs, id)
	return uint32(len(b.ids)/idLength - 1)
}

// AddMetric returns the number by which records refer to the metric.
func (b *Builder) AddMetric(descriptor schema.Descriptor) uint32 {
	return b.AddIdentifiedMetric(descriptor.ID(), descriptor)
}

// AddIdentifiedMetric is AddMetric for a caller that has the id.
func (b *Builder) AddIdentifiedMetric(id schema.MetricID, descriptor schema.Descriptor) uint32 {
	b.metricIDs = append(b.metricIDs, id)
	b.metrics = appendBytes(b.metrics, descriptor)
	b.types = append(b.types, descriptor.Type())
	return uint32(len(b.types) - 1)
}

// Add appends a record and keeps no reference to it.
func (b *Builder) Add(r *Record) {
	at := len(b.points)
	out := binary.AppendUvarint(append(b.points, 0, byte(r.Flags)), uint64(r.Attributes))
	var fields byte
	if r.Resource != b.last.resource {
		fields |= newResource
		out = binary.AppendUvarint(out, uint64(r.Resource))
	}
	if r.Metric != b.last.metric {
		fields |= newMetric
		out = binary.AppendUvarint(out, uint64(r.Metric))
	}
	if r.Time != b.last.time {
		fields |= newTime
		out = binary.AppendVarint(out, int64(r.Time-b.last.time))
	}
	if r.Start != b.last.start {
		fields |= newStart
		out = binary.AppendVarint(out, int64(r.Start-b.last.start))
	}
	out = appendValue(out, r.Flags, r.Value)
	if b.types[r.Metric].IsDistribution() {
		if !slices.EqualFunc(r.Distribution.Bounds, b.lastBounds, sameBits) {
			fields |= newBounds
			out = appendFloats(out, r.Distribution.Bounds)
			b.lastBounds = append(b.lastBounds[:0], r.Distribution.Bounds...)
		}
		out = appendDistribution(out, r.Flags, &r.Distribution)
	}
	if len(r.Exemplars) > 0 {
		fields |= hasExemplars
		out = appendExemplars(out, r.Time, r.Exemplars)
		for i := range r.Exemplars {
			b.header.Latest = max(b.header.Latest, r.Exemplars[i].Time)
		}
	}
	out[at] = fields
	b.points = out
	b.last = position{r.Resource, r.Metric, r.Time, r.Start}
	b.keys = append(b.keys, keyOf(b.setIDs[r.Resource], b.setIDs[r.Attributes], b.metricIDs[r.Metric]))
	b.header.Points++
	b.header.Earliest, b.header.Latest = min(b.header.Earliest, r.Time), max(b.header.Latest, r.Time)
}

// sameBits tells 0 from -0, so that a point's bounds never depend on its neighbour's.
func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }

func appendDistribution(dst []byte, flags schema.Flags, d *schema.Distribution) []byte {
	for i, f := range [...]float64{d.Sum, d.Min, d.Max} {
		if flags&(schema.HasSum<<i) != 0 {
			dst = appendFloat(dst, f)
		}
	}
	for _, n := range [...]int32{d.Scale, d.Negative.Offset, d.Negative.Width, d.Positive.Offset, d.Positive.Width} {
		dst = binary.AppendVarint(dst, int64(n))
	}
	dst = binary.AppendUvarint(dst, uint64(len(d.Buckets)))
	for _, count := range d.Buckets {
		dst = binary.AppendUvarint(dst, uint64(count))
	}
	return appendFloats(dst, d.Quantiles)
}

func appendExemplars(dst []byte, pointTime schema.UnixNano, exemplars []schema.Exemplar) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(exemplars)))
	for i := range exemplars {
		dst = appendExemplar(dst, pointTime, &exemplars[i])
	}
	return dst
}

func appendExemplar(dst []byte, pointTime schema.UnixNano, e *schema.Exemplar) []byte {
	dst = binary.AppendVarint(append(dst, byte(e.Flags)), int64(pointTime-e.Time))
	dst = append(append(appendValue(dst, e.Flags, e.Value), e.TraceID[:]...), e.SpanID[:]...)
	return appendBytes(dst, e.Attributes)
}

// Size returns about the bytes of the entry so far, before compression.
func (b *Builder) Size() int { return len(b.ids) + len(b.sets) + len(b.metrics) + len(b.points) }

// Finish appends the entry to dst.
func (b *Builder) Finish(dst []byte) ([]byte, Header) {
	if b.header.Points == 0 && b.hasAsides {
		b.header.Points, b.header.Earliest, b.header.Latest = 1, b.asideTime, max(b.header.Latest, b.asideTime)
	}
	out := b.header.Append(append(dst, make([]byte, ChecksumLength)...))
	texts := append(b.sets, b.metrics...)
	//nolint:staticcheck // S2 has a successor, but is the format of the entries on disk.
	b.sets, b.compressed = texts[:len(b.sets)], s2.Encode(b.compressed[:cap(b.compressed)], texts)
	out = append(appendBytes(appendBytes(out, b.ids), b.compressed), b.points...)
	Seal(out[len(dst):])
	return out, b.header
}
