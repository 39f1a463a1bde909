package load

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

func TestRetriesKeepEachBatchInOrder(t *testing.T) {
	var mu sync.Mutex
	refusals := []int{http.StatusTooManyRequests, http.StatusServiceUnavailable}
	arrived := map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if len(refusals) > 0 {
			w.WriteHeader(refusals[0])
			refusals = refusals[1:]
			return
		}
		arrived[r.Header.Get(call.ProjectHeader)] += string(body)
	}))
	defer server.Close()

	var requests [][]workload.Request
	for _, export := range []byte("01234") {
		requests = append(requests, []workload.Request{{Project: "a", Body: []byte{export}}, {Project: "b", Body: []byte{export}}})
	}
	l := New(HTTP{URL: server.URL}, requests, FullSpeed)
	require.NoError(t, l.Send(t.Context()))
	require.Equal(t, map[string]string{"a": "01234", "b": "01234"}, arrived)
	require.EqualValues(t, 2, l.Retries())
	acked, exports := l.Acked()
	require.Equal(t, []int{10, 5}, []int{acked, exports})
}
