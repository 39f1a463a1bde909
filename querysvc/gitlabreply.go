package querysvc

import (
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/answer"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/gitlab"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/jsonout"
)

func writeGitLabValue(w http.ResponseWriter, value any) {
	out := beginReply(w)
	defer out.End()
	out.Value(value)
}

// writeGitLabChart streams the reply to a search, in which times and values are strings.
func writeGitLabChart(w http.ResponseWriter, chart answer.Results) {
	out := beginReply(w)
	defer out.End()
	times := make([]string, chart.Grid.Windows)
	for window := range times {
		times[window] = `["` + strconv.FormatInt(int64(chart.Time(window).Nano()), 10) + `",`
	}
	isRaw := chart.Grid.Step == gitlab.Raw.Milliseconds()
	out.Raw(`{"results":[`)
	out.PacedBy(chart.Pace).List(len(chart.All), func(i int) int { return weightOf(&chart, &chart.All[i]) }, func(_ int, dst []byte, i int) []byte {
		result := &chart.All[i]
		if dst = jsonout.AppendString(append(dst, `{"name":`...), result.Name); result.Bins != nil {
			dst = append(dst, `,"description":""`...)
		}
		dst = jsonout.AppendString(append(dst, `,"type":`...), result.Type.String())
		if dst = jsonout.AppendString(append(dst, `,"unit":`...), result.Unit); result.Bins != nil {
			return appendGitLabHeatmap(dst, times, shownWindows(result, !isRaw), result.Bins)
		}
		return appendGitLabLine(dst, times, result)
	})
	out.Raw("]}")
}

// shownWindows returns those that have data, and perhaps the gaps between them.
func shownWindows(result *execute.Result, withGaps bool) (windows []int) {
	for window, cell := range result.Windows {
		if cell.Weight == 0 {
			continue
		}
		for withGaps && len(windows) > 0 && windows[len(windows)-1]+1 < window {
			windows = append(windows, windows[len(windows)-1]+1)
		}
		windows = append(windows, window)
	}
	return windows
}

func appendGitLabLine(dst []byte, times []string, result *execute.Result) []byte {
	attributes := map[string]string{}
	for _, a := range result.Attributes {
		if a.Value != "" {
			attributes[a.Key] = a.Value
		}
	}
	dst = append(append(dst, `,"attributes":`...), jsonout.Marshal(attributes)...)
	dst = appendList(append(dst, `,"values":`...), shownWindows(result, false), func(dst []byte, window int) []byte {
		dst = appendQuoted(append(dst, times[window]...), result.Windows[window].Value, result.Exact)
		var traces []execute.TraceID
		if result.Traces != nil {
			traces = result.Traces[window]
		}
		dst = appendList(append(dst, ','), traces, func(dst []byte, id execute.TraceID) []byte {
			return append(hex.AppendEncode(append(dst, '"'), id[:]), '"')
		})
		return append(dst, ']')
	})
	return append(dst, '}')
}

// appendGitLabHeatmap gives every row the same times, as GitLab places cells by their position.
func appendGitLabHeatmap(dst []byte, times []string, windows []int, bins *eval.Bins) []byte {
	dst = appendList(append(dst, `,"data":[{"bucketsHash":0,"buckets":`...), bins.Edges, func(dst []byte, edges [2]float64) []byte {
		return appendQuoted(dst, eval.Number{Float: edges[1]}, false)
	})
	bin := -1
	dst = appendList(append(dst, `,"distribution":`...), bins.Edges, func(dst []byte, _ [2]float64) []byte {
		bin++
		return appendList(dst, windows, func(dst []byte, window int) []byte {
			return append(appendQuoted(append(dst, times[window]...), eval.Number{Float: bins.Of(window)[bin]}, false), ']')
		})
	})
	return append(dst, "}]}"...)
}

func appendQuoted(dst []byte, n eval.Number, exact bool) []byte {
	start := len(dst)
	if dst = appendNumber(dst, n, exact); dst[start] == '"' {
		return dst
	}
	return append(slices.Insert(dst, start, '"'), '"')
}
