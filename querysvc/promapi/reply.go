package promapi

import (
	"context"
	"errors"
	"net/http"

	jsoniter "github.com/json-iterator/go"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/jsonutil"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
)

// badData is the caller's mistake, and unavailable is worth another try.
type (
	badData     struct{ error }
	unavailable struct{ error }
)

func (e unavailable) Unwrap() error { return e.error }

const (
	statusClientGone = 499
	flushBytes       = 64 << 10
)

func classify(err error) (status int, errorType string) {
	switch {
	case errors.As(err, new(badData)):
		return http.StatusBadRequest, "bad_data"
	case errors.As(err, new(promql.ErrQueryTimeout)), errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable, "timeout"
	case errors.As(err, new(promql.ErrQueryCanceled)), errors.Is(err, context.Canceled):
		return statusClientGone, "canceled"
	case errors.As(err, new(unavailable)), errors.Is(err, storage.ErrUnavailable), errors.Is(err, execute.ErrIncomplete), errors.Is(err, hot.ErrMoved):
		return http.StatusServiceUnavailable, "unavailable"
	}
	return http.StatusUnprocessableEntity, "execution"
}

// writer streams a reply. A failed write means that the client has gone.
type writer struct{ *jsoniter.Stream }

func newWriter(w http.ResponseWriter, status int) writer {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	return writer{jsoniter.NewStream(jsoniter.ConfigCompatibleWithStandardLibrary, w, 4<<10)}
}

func writeError(w http.ResponseWriter, err error) {
	status, errorType := classify(err)
	out := newWriter(w, status)
	out.WriteVal(map[string]string{"status": "error", "errorType": errorType, "error": err.Error()})
	_ = out.Flush()
}

func writeData(w http.ResponseWriter, data any, warnings, infos []string) {
	out := newWriter(w, http.StatusOK)
	out.WriteRaw(`{"status":"success","data":`)
	switch data := data.(type) {
	case parser.Value:
		out.WriteRaw(`{"resultType":"` + string(data.Type()) + `","result":`)
		out.result(data)
		out.WriteRaw("}")
	case []labels.Labels:
		array(out, data, out.labels)
	case []exemplar.QueryResult:
		array(out, data, out.exemplars)
	default:
		out.WriteVal(data)
	}
	for _, notes := range []struct {
		field string
		texts []string
	}{{`,"warnings":`, warnings}, {`,"infos":`, infos}} {
		if len(notes.texts) > 0 {
			out.WriteRaw(notes.field)
			out.WriteVal(notes.texts)
		}
	}
	out.WriteRaw("}")
	_ = out.Flush()
}

func array[T any](out writer, elements []T, write func(T)) {
	out.WriteRaw("[")
	for i, element := range elements {
		if i > 0 {
			out.WriteRaw(",")
		}
		if write(element); out.Buffered() > flushBytes && out.Flush() != nil {
			return
		}
	}
	out.WriteRaw("]")
}

func (out writer) result(value parser.Value) {
	switch value := value.(type) {
	case promql.Vector:
		array(out, value, out.sample)
	case promql.Matrix:
		array(out, value, out.series)
	default:
		out.WriteVal(value)
	}
}

func (out writer) sample(s promql.Sample) {
	out.WriteRaw(`{"metric":`)
	out.labels(s.Metric)
	if s.H == nil {
		out.WriteRaw(`,"value":`)
	} else {
		out.WriteRaw(`,"histogram":`)
	}
	out.point(s.T, s.F, s.H)
	out.WriteRaw("}")
}

func (out writer) series(s promql.Series) {
	out.WriteRaw(`{"metric":`)
	out.labels(s.Metric)
	if len(s.Floats) > 0 {
		out.WriteRaw(`,"values":`)
		array(out, s.Floats, func(p promql.FPoint) { out.point(p.T, p.F, nil) })
	}
	if len(s.Histograms) > 0 {
		out.WriteRaw(`,"histograms":`)
		array(out, s.Histograms, func(p promql.HPoint) { out.point(p.T, 0, p.H) })
	}
	out.WriteRaw("}")
}

func (out writer) point(t int64, f float64, h *histogram.FloatHistogram) {
	out.WriteRaw("[")
	jsonutil.MarshalTimestamp(t, out.Stream)
	out.WriteRaw(",")
	if h == nil {
		jsonutil.MarshalFloat(f, out.Stream)
	} else {
		jsonutil.MarshalHistogram(h, out.Stream)
	}
	out.WriteRaw("]")
}

func (out writer) labels(set labels.Labels) {
	out.WriteRaw("{")
	separator := ""
	set.Range(func(l labels.Label) {
		out.WriteRaw(separator)
		out.WriteString(l.Name)
		out.WriteRaw(":")
		out.WriteString(l.Value)
		separator = ","
	})
	out.WriteRaw("}")
}

func (out writer) exemplars(result exemplar.QueryResult) {
	out.WriteRaw(`{"seriesLabels":`)
	out.labels(result.SeriesLabels)
	out.WriteRaw(`,"exemplars":`)
	array(out, result.Exemplars, func(e exemplar.Exemplar) {
		out.WriteRaw(`{"labels":`)
		out.labels(e.Labels)
		out.WriteRaw(`,"value":`)
		jsonutil.MarshalFloat(e.Value, out.Stream)
		out.WriteRaw(`,"timestamp":`)
		jsonutil.MarshalTimestamp(e.Ts, out.Stream)
		out.WriteRaw("}")
	})
	out.WriteRaw("}")
}
