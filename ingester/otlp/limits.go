package otlp

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// Limits on what is accepted. A point past one is rejected by itself, but for
// MaxEntryBytes, which refuses the request.
const (
	// MaxAttributes counts those of one resource, point or exemplar.
	MaxAttributes = 256
	// MaxNameBytes applies to attribute keys, metric names, units and scope names.
	MaxNameBytes = 1 << 10
	// MaxValueBytes applies to attribute values and descriptions.
	MaxValueBytes = 64 << 10
	// MaxNesting counts arrays and maps within one attribute value.
	MaxNesting = 16
	// MaxBuckets counts the buckets or quantiles of one point.
	MaxBuckets = 1 << 14
	// MaxExemplars counts those of one point.
	MaxExemplars = 1 << 14
	// MaxEntryBytes bounds what one request may grow to. Real ones shrink tenfold.
	MaxEntryBytes = 64 << 20
)

var errTooLarge = fmt.Errorf("its attributes and points come to more than %d MiB: send smaller batches", MaxEntryBytes>>20)

// These are made once, because two bytes of a request can earn one.
var (
	errNoValue       = reject("a point has neither a value nor the NoRecordedValue flag")
	errNoTime        = reject("a point has no time")
	errEmptyExemplar = reject("it has no value")
)

// rejection is why a point is not stored. The rest of its request is. Any
// other error of the walk means that the bytes are broken.
type rejection struct {
	format    string
	arguments []any
}

// Error formats late, because only the first few rejections of a request are read.
func (r *rejection) Error() string { return fmt.Sprintf(r.format, r.arguments...) }

func reject(format string, arguments ...any) error { return &rejection{format, arguments} }

func isRejection(err error) bool {
	_, is := errors.AsType[*rejection](err)
	return is
}

// within says where a rejection arose, and passes on any other error.
func within(format string, err error) error {
	if isRejection(err) {
		return reject(format, err)
	}
	return err
}

func checkText(what string, text []byte, limit int) error {
	if len(text) > limit {
		return reject("%s has %d bytes, over the limit of %d", what, len(text), limit)
	}
	if !utf8.Valid(text) {
		return reject("%s is not valid UTF-8", what)
	}
	return nil
}
