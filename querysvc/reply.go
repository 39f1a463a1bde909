package querysvc

import (
	"encoding/hex"
	"math"
	"net/http"
	"strconv"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/answer"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/jsonout"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// writeAnswer streams the reply to a JSON query. Points, which are nearly all of it,
// are written by hand: encoding/json has no NaN and no integers beyond 64 bits.
func writeAnswer(w http.ResponseWriter, a *answer.Answer, took time.Duration) {
	out := beginReply(w)
	defer out.End()
	out.Raw(`{"results":[`)
	separator := ""
	for _, q := range a.Queries {
		if len(q.All) == 0 {
			continue
		}
		times := make([]string, q.Grid.Windows)
		for window := range times {
			times[window] = "[" + strconv.FormatInt(int64(q.Time(window))/1000, 10) + ","
		}
		out.Raw(separator)
		out.PacedBy(q.Pace).List(len(q.All), func(i int) int { return weightOf(&q, &q.All[i]) }, func(_ int, dst []byte, i int) []byte {
			return appendResult(dst, &q, times, &q.All[i])
		})
		separator = ","
	}
	type stats struct {
		Source string  `json:"source"`
		Series int64   `json:"series"`
		Points int64   `json:"points"`
		Millis float64 `json:"ms"`
	}
	out.Raw("],")
	out.Text = append(out.Text, jsonout.Marshal(struct {
		Start    float64                `json:"start"`
		End      float64                `json:"end"`
		Step     float64                `json:"step"`
		Warnings []string               `json:"warnings"`
		Stats    stats                  `json:"stats"`
		Explain  []*execute.Explanation `json:"explain,omitempty"`
	}{
		float64(a.Request.Start) / 1000, float64(a.Request.End) / 1000, a.Request.Step.Seconds(), append([]string{}, a.Warnings...),
		stats{a.Stats.Source(), a.Stats.Series, a.Stats.Points, float64(took.Microseconds()) / 1000}, a.Plans,
	})[1:]...)
	out.Raw("\n")
}

// weightOf is about how many points would take as much of the reply as a result does.
func weightOf(q *answer.Results, result *execute.Result) int {
	const pointBytes = 16
	longest, text := len(result.Name), len(q.Name)+len(result.Name)+len(result.Unit)+q.Query.Legend.Bytes()
	for _, a := range result.Attributes {
		longest, text = max(longest, len(a.Value)), text+len(a.Key)+len(a.Value)
	}
	weight := len(result.Windows) + (text+len(q.Query.Legend)/2*longest)/pointBytes
	if result.Bins != nil {
		weight += len(result.Bins.Counts)
	}
	return weight
}

// appendResult takes, for each window, how its point begins.
func appendResult(dst []byte, q *answer.Results, times []string, result *execute.Result) []byte {
	dst = jsonout.AppendString(append(dst, `{"query":`...), q.Name)
	dst = jsonout.AppendString(append(dst, `,"name":`...), result.Name)
	dst = jsonout.AppendString(append(dst, `,"unit":`...), result.Unit)
	dst = jsonout.AppendString(append(dst, `,"legend":`...), q.Legend(result))
	dst = append(dst, `,"attributes":{`...)
	for i, a := range result.Attributes {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = jsonout.AppendString(append(jsonout.AppendString(dst, a.Key), ':'), a.Value)
	}
	if dst = append(dst, '}'); result.Bins != nil {
		dst = appendList(append(dst, `,"buckets":`...), result.Bins.Edges, func(dst []byte, edges [2]float64) []byte {
			return appendList(dst, edges[:], appendFloat)
		})
	}
	dst = append(dst, `,"points":[`...)
	for i, cell := range result.Windows {
		if cell.Weight == 0 {
			continue
		}
		if dst = append(dst, times[i]...); result.Bins != nil {
			dst = appendList(dst, result.Bins.Of(i), appendFloat)
		} else {
			dst = appendNumber(dst, cell.Value, result.Exact)
		}
		if result.Traces != nil {
			dst = appendList(append(dst, ','), result.Traces[i], func(dst []byte, id execute.TraceID) []byte {
				return append(hex.AppendEncode(append(dst, '"'), id[:]), '"')
			})
		}
		dst = append(dst, "],"...)
	}
	return append(dst[:len(dst)-1], "]}"...) // A result has a point, so this drops a comma.
}

func appendList[T any](dst []byte, elements []T, appendOne func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, element := range elements {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendOne(dst, element)
	}
	return append(dst, ']')
}

func appendNumber(dst []byte, n eval.Number, exact bool) []byte {
	if exact && math.Abs(n.Float) >= schema.MaxExactInteger {
		return n.AppendInteger(dst)
	}
	return appendFloat(dst, n.Float)
}

func appendFloat(dst []byte, f float64) []byte {
	switch {
	case f == 0:
		return append(dst, '0')
	case f-f != 0:
		return strconv.AppendQuote(dst, strconv.FormatFloat(f, 'g', -1, 64))
	}
	return jsonout.AppendFloat(dst, f, schema.MaxExactInteger)
}
