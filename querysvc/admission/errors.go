package admission

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
)

var (
	// ErrOverloaded marks a query that was shed, and is worth a retry.
	ErrOverloaded = errors.New("the server is overloaded")
	// ErrCancelled marks a query that an operator ended.
	ErrCancelled = errors.New("an operator cancelled the query")
)

// Status returns HTTP's for an error of a limit, of overload or of an operator, and 0 for any other.
// retryAfter is 0 if a retry is of no use.
func Status(err error) (status int, retryAfter time.Duration) {
	exceeded, isLimit := errors.AsType[*limits.Exceeded](err)
	switch {
	case isLimit && exceeded.RetryAfter > 0:
		return http.StatusTooManyRequests, exceeded.RetryAfter
	case isLimit, errors.Is(err, ErrCancelled):
		return http.StatusUnprocessableEntity, 0
	case errors.Is(err, ErrOverloaded):
		return http.StatusServiceUnavailable, codelInterval
	}
	return 0, 0
}

// SetRetryAfter sets that header in whole seconds, unless the time is 0.
func SetRetryAfter(header http.Header, retryAfter time.Duration) {
	if retryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(retryAfter.Seconds()))))
	}
}
