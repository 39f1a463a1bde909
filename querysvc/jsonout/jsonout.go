// Package jsonout writes the long lists of a reply. Formatting them takes
// longer than computing them, so that is done by hand and on every core.
package jsonout

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"sync"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// partWeight is how many numbers are worth a worker's turn.
	partWeight = 768
	// partsAtOnce bounds the text that is held.
	partsAtOnce = 32
	sendBytes   = 512 << 10
	keptBytes   = 4 << 20
)

// Reply is a body on its way. A short one goes in one piece, with its length.
type Reply struct {
	// Text is what has not been sent. Callers append to it.
	Text []byte

	to http.ResponseWriter
	// pace is never cancelled, since a list may not be left short.
	pace   context.Context
	status int
	parts  [partsAtOnce][]byte
	// gone says that a write failed, as the client has left.
	begun, gone bool
}

var replies = sync.Pool{New: func() any { return new(Reply) }}

// Begin returns an empty reply, which the caller must End.
func Begin(w http.ResponseWriter, status int) *Reply {
	r := replies.Get().(*Reply)
	r.Text, r.to, r.status, r.begun, r.gone = r.Text[:0], w, status, false, false
	r.pace = context.Background()
	w.Header().Set("Content-Type", "application/json")
	return r
}

// PacedBy makes lists keep to the pace of a query's context.
func (r *Reply) PacedBy(ctx context.Context) *Reply {
	r.pace = context.WithoutCancel(ctx)
	return r
}

// Raw appends text that is JSON already.
func (r *Reply) Raw(text string) { r.Text = append(r.Text, text...) }

// Value appends one that cannot fail: strings, finite numbers and structures of them.
func (r *Reply) Value(value any) { r.Text = append(r.Text, Marshal(value)...) }

// Marshal takes the same.
func Marshal(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func (r *Reply) send() {
	if !r.begun {
		r.begun = true
		r.to.WriteHeader(r.status)
	}
	if _, err := r.to.Write(r.Text); err != nil {
		r.gone = true
	}
	r.Text = r.Text[:0]
}

// End sends the rest.
func (r *Reply) End() {
	if !r.begun {
		r.to.Header().Set("Content-Length", strconv.Itoa(len(r.Text)))
	}
	r.send()
	if r.to, r.pace = nil, nil; cap(r.Text) <= keptBytes {
		replies.Put(r)
	}
}

// List appends some elements with commas between them. An element's weight is
// about how many numbers would take as long. appendOne runs on several workers.
func (r *Reply) List(count int, weight func(i int) int, appendOne func(worker int, dst []byte, i int) []byte) {
	appendSome := func(worker int, dst []byte, first, end int) []byte {
		for i := first; i < end; i++ {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendOne(worker, dst, i)
		}
		return dst
	}
	for next := 0; next < count && !r.gone; {
		cuts := append(make([]int, 0, partsAtOnce+1), next)
		for total := 0; next < count && len(cuts) <= partsAtOnce; {
			if total, next = total+weight(next), next+1; total >= partWeight || next == count {
				cuts, total = append(cuts, next), 0
			}
		}
		if len(cuts) <= 3 {
			r.Text = appendSome(0, r.Text, cuts[0], next)
		} else {
			_ = eval.Parallel(r.pace, len(cuts)-1, eval.Workers, func(_ context.Context, worker, part int) error {
				r.parts[part] = appendSome(worker, r.parts[part][:0], cuts[part], cuts[part+1])
				return nil
			})
			for _, part := range r.parts[:len(cuts)-1] {
				r.Text = append(r.Text, part...)
			}
		}
		if len(r.Text) >= sendBytes {
			r.send()
		}
	}
}

// AppendString appends a text in quotes.
func AppendString(dst []byte, text string) []byte {
	for i := range len(text) {
		if !isPlain[text[i]] {
			return append(dst, Marshal(text)...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

// isPlain marks the bytes that encoding/json leaves as they are.
var isPlain = func() (plain [256]bool) {
	for b := ' '; b <= '~'; b++ {
		plain[b] = len(Marshal(string(b))) == len(`"x"`)
	}
	return plain
}()

// AppendFloat appends the shortest digits of a number, with an exponent if it is
// very small or at least as large as a limit. NaN and the infinities are as Go prints them.
func AppendFloat(dst []byte, f, exponentFrom float64) []byte {
	switch size := math.Abs(f); {
	case size < schema.MaxExactInteger && f == float64(int64(f)) && !(f == 0 && math.Signbit(f)):
		return strconv.AppendInt(dst, int64(f), 10)
	case size != 0 && (size < 1e-6 || size >= exponentFrom):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}
