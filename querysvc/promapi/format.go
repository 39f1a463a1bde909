package promapi

import (
	jsoniter "github.com/json-iterator/go"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/util/jsonutil"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/jsonout"
)

// exponentFrom is where Prometheus begins to write one.
const exponentFrom = 1e21

// formatter appends series as Prometheus writes them. Neighbours mostly have
// the same times and many of the same labels, so it keeps the text of those.
type formatter struct {
	stream *jsoniter.Stream
	times  []kept[int64]
	pairs  []kept[labels.Label]
	// spare is where the texts of times go.
	spare, scratch []byte
}

type kept[T comparable] struct {
	value T
	text  []byte
}

// at returns the place of a list that has some index, and whether it has the text of a value.
func at[T comparable](list *[]kept[T], i int, value T) (*kept[T], bool) {
	if i == len(*list) {
		*list = append(*list, kept[T]{value: value})
		return &(*list)[i], false
	}
	k := &(*list)[i]
	if k.value == value {
		return k, true
	}
	k.value, k.text = value, k.text[:0]
	return k, false
}

func newFormatters() eval.PerWorker[formatter] {
	return eval.NewPerWorker(func() *formatter { return &formatter{stream: jsoniter.NewStream(jsoniter.ConfigDefault, nil, 0)} })
}

func (f *formatter) timestamp(dst []byte, t int64) []byte {
	f.stream.SetBuffer(dst)
	jsonutil.MarshalTimestamp(t, f.stream)
	return f.stream.Buffer()
}

func appendValue(dst []byte, v float64) []byte {
	return append(jsonout.AppendFloat(append(dst, '"'), v, exponentFrom), '"')
}

// point takes its index among its series' points.
func (f *formatter) point(dst []byte, i int, t int64, v float64, h *histogram.FloatHistogram) []byte {
	start, known := at(&f.times, i, t)
	if !known {
		if start.text == nil {
			const room = 24
			if cap(f.spare) < room {
				f.spare = make([]byte, 128*room)
			}
			start.text, f.spare = f.spare[:0:room], f.spare[room:]
		}
		start.text = append(f.timestamp(append(start.text, '['), t), ',')
	}
	if dst = append(dst, start.text...); h == nil {
		return append(appendValue(dst, v), ']')
	}
	f.stream.SetBuffer(dst)
	jsonutil.MarshalHistogram(h, f.stream)
	return append(f.stream.Buffer(), ']')
}

func (f *formatter) labels(dst []byte, set labels.Labels) []byte {
	dst = append(dst, '{')
	i := 0
	set.Range(func(l labels.Label) {
		pair, known := at(&f.pairs, i, l)
		if !known {
			pair.text = append(jsonout.AppendString(append(jsonout.AppendString(pair.text, l.Name), ':'), l.Value), ',')
		}
		dst, i = append(dst, pair.text...), i+1
	})
	return closed(dst, '}')
}

// closed ends a list whose elements are each followed by a comma.
func closed(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func (f *formatter) sample(dst []byte, s promql.Sample) []byte {
	field := `,"value":`
	if s.H != nil {
		field = `,"histogram":`
	}
	dst = append(f.labels(append(dst, `{"metric":`...), s.Metric), field...)
	return append(f.point(dst, 0, s.T, s.F, s.H), '}')
}

func (f *formatter) series(dst []byte, s promql.Series) []byte {
	dst = f.labels(append(dst, `{"metric":`...), s.Metric)
	if len(s.Floats) > 0 {
		dst = append(dst, `,"values":[`...)
		for i, p := range s.Floats {
			dst = append(f.point(dst, i, p.T, p.F, nil), ',')
		}
		dst = closed(dst, ']')
	}
	if len(s.Histograms) > 0 {
		dst = append(dst, `,"histograms":[`...)
		for i, p := range s.Histograms {
			dst = append(f.point(dst, i, p.T, 0, p.H), ',')
		}
		dst = closed(dst, ']')
	}
	return append(dst, '}')
}

func (f *formatter) exemplars(dst []byte, result exemplar.QueryResult) []byte {
	dst = append(f.labels(append(dst, `{"seriesLabels":`...), result.SeriesLabels), `,"exemplars":[`...)
	for _, e := range result.Exemplars {
		dst = append(f.labels(append(dst, `{"labels":`...), e.Labels), `,"value":`...)
		dst = append(f.timestamp(append(appendValue(dst, e.Value), `,"timestamp":`...), e.Ts), "},"...)
	}
	return append(closed(dst, ']'), '}')
}
