package ingester

import "errors"

// ErrMalformed marks a request that can never be accepted. Every other error
// of a write is worth a retry.
var ErrMalformed = errors.New("malformed request")

// Outcome tells what became of the points of a request that was stored.
type Outcome struct {
	Accepted int64
	Rejected int64
	// Reason says why points were rejected or exemplars left out. It is empty when nothing was.
	Reason string
}
