package payload

import (
	"io"
	"net/http"
)

// net/http itself reads to the end of a body up to this size.
const selfDrainingSize = 256 << 10

// Refuse calls respond for a request whose body may be unread. Many clients read
// no answer until they have sent everything, and would see only a reset connection.
func Refuse(w http.ResponseWriter, r *http.Request, respond func()) {
	drain := r.ContentLength < 0 || r.ContentLength > selfDrainingSize
	if drain {
		w.Header().Set("Connection", "close")
	}
	respond()
	if drain && http.NewResponseController(w).Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, 5*MaxSize)
	}
}
