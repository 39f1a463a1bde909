package payload

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Compression is a way in which a body is compressed. The zero value is none.
type Compression struct {
	name   string
	expand func(*decoders, *Body) error
}

// ParseCompression reads a Content-Encoding or grpc-encoding header.
func ParseCompression(name string) (Compression, error) {
	switch strings.ToLower(name) {
	case "", "identity":
		return Compression{}, nil
	case "gzip", "x-gzip":
		return Compression{name, (*decoders).expandGzip}, nil
	case "zstd":
		return Compression{name, (*decoders).expandZstd}, nil
	case "snappy", "x-snappy-framed":
		return Compression{name, (*decoders).expandSnappy}, nil
	case "deflate", "zlib":
		return Compression{name, (*decoders).expandZlib}, nil
	}
	return Compression{}, fmt.Errorf("encoding %.100q is not supported: use gzip, zstd, snappy, deflate or none", name)
}

// Decompress replaces the content with what it expands to.
func (b *Body) Decompress(c Compression) error {
	if c.expand == nil || len(b.Bytes()) == 0 {
		return nil
	}
	b.budget.decompressing <- struct{}{}
	defer func() { <-b.budget.decompressing }()

	d := idleDecoders.Get().(*decoders)
	d.source.Reset(b.Bytes())
	err := c.expand(d, b)
	d.source.Reset(nil)
	idleDecoders.Put(d)

	if err != nil && !errors.Is(err, ErrTooLarge) && !errors.Is(err, ErrBusy) {
		return fmt.Errorf("the body is not valid %s: %w", c.name, err)
	}
	return err
}

// decoders holds one of each kind, made on first use. All read from source.
type decoders struct {
	source bytes.Reader
	gzip   gzip.Reader
	zlib   io.Reader
	zstd   *zstd.Decoder
	snappy *snappy.Reader
}

var idleDecoders = sync.Pool{New: func() any { return new(decoders) }}

func (d *decoders) expandGzip(b *Body) error {
	if err := d.gzip.Reset(&d.source); err != nil {
		return err
	}
	// A stream ends with its size, unless it was cut short.
	compressed := b.Bytes()
	size := binary.LittleEndian.Uint32(compressed[len(compressed)-4:])
	return b.Fill(&d.gzip, min(int64(size), MaxSize))
}

func (d *decoders) expandZlib(b *Body) (err error) {
	if used, ok := d.zlib.(zlib.Resetter); ok {
		err = used.Reset(&d.source, nil)
	} else {
		d.zlib, err = zlib.NewReader(&d.source)
	}
	if err != nil {
		return err
	}
	return b.Fill(d.zlib, -1)
}

// A decoder allocates the window that a frame declares. This is the least power of two over MaxSize.
const maxZstdWindow = 32 << 20

// NewZstdReader returns a decoder with bounded memory and no goroutines.
func NewZstdReader(r io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxZstdWindow))
}

func (d *decoders) expandZstd(b *Body) (err error) {
	if d.zstd == nil {
		d.zstd, err = NewZstdReader(&d.source)
	} else {
		err = d.zstd.Reset(&d.source)
	}
	if err != nil {
		return err
	}
	size := int64(-1)
	var header zstd.Header
	if header.Decode(b.Bytes()) == nil && header.HasFCS {
		size = int64(min(header.FrameContentSize, MaxSize+1))
	}
	err = b.Fill(d.zstd, size)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return fmt.Errorf("%w: its zstd window is over %d MiB; use a lower compression level", ErrTooLarge, maxZstdWindow>>20)
	}
	return err
}

// No block can begin like this: it would copy before it has any output.
const snappyFrameMagic = "\xff\x06\x00\x00sNaPpY"

func (d *decoders) expandSnappy(b *Body) error {
	if !bytes.HasPrefix(b.Bytes(), []byte(snappyFrameMagic)) {
		return expandSnappyBlock(b)
	}
	if d.snappy == nil {
		d.snappy = snappy.NewReader(nil)
	}
	d.snappy.Reset(&d.source)
	return b.Fill(d.snappy, -1)
}

func expandSnappyBlock(b *Body) error {
	block := b.Bytes()
	size, err := snappy.DecodedLen(block)
	if err != nil {
		return err
	}
	if size > MaxSize {
		return errOverLimit
	}
	defer b.recycle(b.detach())
	if err := b.grow(size); err != nil {
		return err
	}
	*b.buffer = (*b.buffer)[:size]
	_, err = snappy.Decode(*b.buffer, block)
	return err
}
