package batch

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// A distribution waits in a batch as these numbers, then its buckets, then its quantiles.
const (
	detailSum = iota
	detailMin
	detailMax
	detailScale
	detailNegativeOffset
	detailNegativeWidth
	detailPositiveOffset
	detailBuckets
	detailQuantiles
	detailCount
)

func appendDetails(dst []int64, d *schema.Distribution) []int64 {
	fixed := [detailCount]int64{
		detailSum: floatBits(d.Sum), detailMin: floatBits(d.Min), detailMax: floatBits(d.Max),
		detailScale:          int64(d.Scale),
		detailNegativeOffset: int64(d.Negative.Offset), detailNegativeWidth: int64(d.Negative.Width),
		detailPositiveOffset: int64(d.Positive.Offset),
		detailBuckets:        int64(len(d.Buckets)), detailQuantiles: int64(len(d.Quantiles)),
	}
	dst = append(append(dst, fixed[:]...), d.Buckets...)
	for _, value := range d.Quantiles {
		dst = append(dst, floatBits(value))
	}
	return dst
}

func appendFloats(dst []byte, floats []float64) []byte {
	for _, f := range floats {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
	}
	return dst
}

func floatBits(f float64) int64 { return int64(math.Float64bits(f)) }

func bitsFloat(bits int64) float64 { return math.Float64frombits(uint64(bits)) }

type distributionColumns struct {
	points            pointColumns
	bounds, quantiles arrayColumn[float64]
	buckets           arrayColumn[int64]
	widths, digests   arrayColumn[int32]
	scratch           []byte
	// optional holds sums, mins and maxes, and exponential what places the buckets.
	optional    [detailMax - detailSum + 1]arrayColumn[float64]
	exponential [detailPositiveOffset - detailScale + 1]arrayColumn[int32]
}

func (c *distributionColumns) appendPoint(kind schema.MetricType, flags schema.Flags, bounds []float64, details []int64) {
	for i := range c.optional {
		if flags&(schema.HasSum<<i) != 0 {
			c.optional[i].add(bitsFloat(details[detailSum+i]))
		}
	}
	if kind == schema.ExponentialHistogram {
		for i := range c.exponential {
			c.exponential[i].add(int32(details[detailScale+i]))
		}
	}
	width, rest := details[detailBuckets], details[detailCount:]
	c.widths.add(int32(width))
	c.buckets.add(rest[:width]...)
	for _, bits := range rest[width:][:details[detailQuantiles]] {
		c.quantiles.add(bitsFloat(bits))
	}
	if flags&schema.Delta != 0 {
		c.scratch = append(c.scratch[:0], byte(flags))
		for _, n := range details[:detailCount+width] {
			c.scratch = binary.LittleEndian.AppendUint64(c.scratch, uint64(n))
		}
		c.digests.add(int32(xxh3.Hash(appendFloats(c.scratch, bounds))))
	}
}

func (c *distributionColumns) endRow(bounds []float64) {
	c.bounds.add(bounds...)
	c.bounds.endRow()
	c.quantiles.endRow()
	c.buckets.endRow()
	c.widths.endRow()
	c.digests.endRow()
	for i := range c.optional {
		c.optional[i].endRow()
	}
	for i := range c.exponential {
		c.exponential[i].endRow()
	}
}

func (c *distributionColumns) block() storage.Block {
	columns := append(c.points.block().Columns,
		c.bounds.named("bounds"), c.quantiles.named("quantiles"), c.buckets.named("buckets"), c.widths.named("widths"),
		c.digests.named("digests"))
	for i, name := range [...]string{"sums", "mins", "maxes"} {
		columns = append(columns, c.optional[i].named(name))
	}
	for i, name := range [...]string{"scales", "negative_offsets", "negative_widths", "positive_offsets"} {
		columns = append(columns, c.exponential[i].named(name))
	}
	return storage.Block{Table: schema.DistributionsTable, Columns: columns}
}
