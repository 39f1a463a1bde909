package querysvc

import (
	"bufio"
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// reply is the answer to a JSON query.
type reply struct {
	request  *search.Context
	results  [][]execute.Result // for each query
	warnings []string
	stats    execute.Stats
}

// write streams the reply. Points, which are nearly all of it, are written by
// hand: encoding/json has no NaN and no integers beyond 64 bits.
func (r *reply) write(w http.ResponseWriter, took time.Duration) {
	w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(w, 64<<10)
	// A failed write means that the client has gone, and bufio then skips the rest.
	put := func(b []byte) { _, _ = out.Write(b) }
	// A client that stops reading must not hold the results, and its turn, for ever.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(queryTimeout))
	put([]byte(`{"results":[`))
	var line []byte
	for i, results := range r.results {
		q := &r.request.Queries[i]
		times := make([]string, q.Grid.Windows)
		for window := range times {
			times[window] = "[" + strconv.FormatInt(int64(q.Grid.Time(window))/1000, 10) + ","
		}
		for _, result := range results {
			line = appendResult(line, q.Name, times, &result)
			put(line)
			line = append(line[:0], ',')
		}
	}
	type stats struct {
		Source string  `json:"source"`
		Series int64   `json:"series"`
		Points int64   `json:"points"`
		Millis float64 `json:"ms"`
	}
	source := "hot"
	if r.stats.Cold {
		source = "clickhouse"
	}
	put([]byte("],"))
	put(marshal(struct {
		Start    float64  `json:"start"`
		End      float64  `json:"end"`
		Step     float64  `json:"step"`
		Warnings []string `json:"warnings"`
		Stats    stats    `json:"stats"`
	}{
		float64(r.request.Start) / 1000, float64(r.request.End) / 1000, r.request.Step.Seconds(), append([]string{}, r.warnings...),
		stats{source, r.stats.Series, r.stats.Points, float64(took.Microseconds()) / 1000},
	})[1:])
	put([]byte("\n"))
	_ = out.Flush()
}

// appendResult takes, for each window, how its point begins.
func appendResult(dst []byte, query string, times []string, result *execute.Result) []byte {
	attributes := make(map[string]string, len(result.Attributes))
	for _, a := range result.Attributes {
		attributes[a.Key] = a.Value
	}
	head := marshal(struct {
		Query      string            `json:"query"`
		Name       string            `json:"name"`
		Unit       string            `json:"unit"`
		Legend     string            `json:"legend"`
		Attributes map[string]string `json:"attributes"`
	}{query, result.Name, result.Unit, legend(result), attributes})
	dst = append(append(dst, head[:len(head)-1]...), `,"points":[`...)
	for i, cell := range result.Windows {
		if cell.Weight != 0 {
			dst = append(appendNumber(append(dst, times[i]...), cell.Value, result.Exact), "],"...)
		}
	}
	return append(dst[:len(dst)-1], "]}"...) // A result has a point, so this drops a comma.
}

func legend(result *execute.Result) string {
	if len(result.Attributes) == 0 {
		return result.Name
	}
	var values []string
	for _, a := range result.Attributes {
		values = append(values, a.Value)
	}
	return strings.Join(values, ", ")
}

func appendNumber(dst []byte, n eval.Number, exact bool) []byte {
	f := n.Float
	switch size := math.Abs(f); {
	case size < schema.MaxExactInteger && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	case exact:
		return n.AppendInteger(dst)
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strconv.AppendQuote(dst, strconv.FormatFloat(f, 'g', -1, 64))
	case size < 1e-6 || size >= schema.MaxExactInteger:
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

// marshal is for values that cannot fail: strings, finite numbers and structs of them.
func marshal(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func writeError(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_, _ = w.Write(append(marshal(map[string]string{"error": err.Error()}), '\n'))
}
