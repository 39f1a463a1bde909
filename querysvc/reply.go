package querysvc

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/jsonout"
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
	// A client that stops reading must not hold the results, and its turn, for ever.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(queryTimeout))
	out := jsonout.Begin(w, http.StatusOK)
	defer out.End()
	out.Raw(`{"results":[`)
	separator := ""
	for i, results := range r.results {
		if len(results) == 0 {
			continue
		}
		q := &r.request.Queries[i]
		times := make([]string, q.Grid.Windows)
		for window := range times {
			times[window] = "[" + strconv.FormatInt(int64(q.Grid.Time(window))/1000, 10) + ","
		}
		out.Raw(separator)
		out.List(len(results), func(i int) int { return len(times) + len(results[i].Attributes) }, func(_ int, dst []byte, i int) []byte {
			return appendResult(dst, q.Name, times, &results[i])
		})
		separator = ","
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
	out.Raw("],")
	out.Text = append(out.Text, jsonout.Marshal(struct {
		Start    float64  `json:"start"`
		End      float64  `json:"end"`
		Step     float64  `json:"step"`
		Warnings []string `json:"warnings"`
		Stats    stats    `json:"stats"`
	}{
		float64(r.request.Start) / 1000, float64(r.request.End) / 1000, r.request.Step.Seconds(), append([]string{}, r.warnings...),
		stats{source, r.stats.Series, r.stats.Points, float64(took.Microseconds()) / 1000},
	})[1:]...)
	out.Raw("\n")
}

// appendResult takes, for each window, how its point begins.
func appendResult(dst []byte, query string, times []string, result *execute.Result) []byte {
	dst = jsonout.AppendString(append(dst, `{"query":`...), query)
	dst = jsonout.AppendString(append(dst, `,"name":`...), result.Name)
	dst = jsonout.AppendString(append(dst, `,"unit":`...), result.Unit)
	dst = jsonout.AppendString(append(dst, `,"legend":`...), legend(result))
	dst = append(dst, `,"attributes":{`...)
	for i, a := range result.Attributes {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = jsonout.AppendString(append(jsonout.AppendString(dst, a.Key), ':'), a.Value)
	}
	dst = append(dst, `},"points":[`...)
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
	switch f := n.Float; {
	case exact && math.Abs(f) >= schema.MaxExactInteger:
		return n.AppendInteger(dst)
	case f == 0:
		return append(dst, '0')
	case f-f != 0:
		return strconv.AppendQuote(dst, strconv.FormatFloat(f, 'g', -1, 64))
	}
	return jsonout.AppendFloat(dst, n.Float, schema.MaxExactInteger)
}

func writeError(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_, _ = w.Write(append(jsonout.Marshal(map[string]string{"error": err.Error()}), '\n'))
}
