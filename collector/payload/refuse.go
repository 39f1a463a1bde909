package payload

import (
	"errors"
	"io"
	"net/http"
)

// net/http itself reads to the end of a body up to this size.
const selfDrainingSize = 256 << 10

// Refuse calls respond for a request whose body may be unread. Many clients read
// no answer until they have sent everything, and would see only a reset connection.
func Refuse(w http.ResponseWriter, r *http.Request, status int, respond func()) {
	// A sender over its rate comes again and again, and a new connection would cost more than passing over its body.
	if status == http.StatusTooManyRequests && r.Header["Expect"] == nil {
		if _, err := io.CopyN(io.Discard, r.Body, MaxSize+1); errors.Is(err, io.EOF) {
			respond()
			return
		}
	}
	drain := r.ContentLength < 0 || r.ContentLength > selfDrainingSize
	if drain {
		w.Header().Set("Connection", "close")
	}
	respond()
	if drain && http.NewResponseController(w).Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, 5*MaxSize)
	}
}
