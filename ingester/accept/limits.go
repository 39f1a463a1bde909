// Package accept holds what the decoders of all protocols share: the limits on a
// request, and how its sender is told of the points that were not stored.
package accept

import (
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

// KeptBytes is the size of a request or entry past which its buffers are not
// reused, so that one outlier does not hold their memory for good.
const KeptBytes = 4 << 20

// ErrTooLarge refuses a request that is past MaxEntryBytes.
var ErrTooLarge = fmt.Errorf("its attributes and points come to more than %d MiB: send smaller batches", MaxEntryBytes>>20)

// CheckText rejects text that is too long or is not UTF-8.
func CheckText(what string, text []byte, limit int) error {
	if len(text) > limit {
		return Reject("%s has %d bytes, over the limit of %d", what, len(text), limit)
	}
	if !utf8.Valid(text) {
		return Reject("%s is not valid UTF-8", what)
	}
	return nil
}
