package entry

import (
	"encoding/binary"
	"math"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// cursor reads the scalars that the append functions below write.
type cursor struct {
	data []byte
	at   int
}

func (c *cursor) done() bool { return c.at == len(c.data) }

func (c *cursor) byte() byte {
	c.at++
	return c.data[c.at-1]
}

// skip passes the next byte if it is the one given.
func (c *cursor) skip(b byte) bool {
	if c.data[c.at] != b {
		return false
	}
	c.at++
	return true
}

func (c *cursor) uvarint() uint64 {
	if b := c.data[c.at]; b < 0x80 {
		c.at++
		return uint64(b)
	}
	value, n := binary.Uvarint(c.data[c.at:])
	c.at += n
	return value
}

func (c *cursor) varint() int64 {
	zigzag := c.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (c *cursor) fixed() uint64 { return binary.LittleEndian.Uint64(c.take(8)) }

func (c *cursor) float() float64 { return math.Float64frombits(c.fixed()) }

func (c *cursor) take(n int) []byte {
	c.at += n
	return c.data[c.at-n : c.at]
}

func (c *cursor) bytes() []byte { return c.take(int(c.uvarint())) }

func (c *cursor) floats(dst []float64) []float64 {
	for range c.uvarint() {
		dst = append(dst, c.float())
	}
	return dst
}

func (c *cursor) value(flags schema.Flags) int64 {
	if flags&schema.Float != 0 {
		return int64(c.fixed())
	}
	return c.varint()
}

func appendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

func appendFloat(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

func appendFloats(dst []byte, floats []float64) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(floats)))
	for _, f := range floats {
		dst = appendFloat(dst, f)
	}
	return dst
}

func appendValue(dst []byte, flags schema.Flags, value int64) []byte {
	if flags&schema.Float != 0 {
		return binary.LittleEndian.AppendUint64(dst, uint64(value))
	}
	return binary.AppendVarint(dst, value)
}
