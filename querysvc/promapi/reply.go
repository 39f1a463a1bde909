package promapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/jsonout"
)

// badData is the caller's mistake.
type badData struct{ error }

const statusClientGone = 499

func classify(err error) (status int, errorType string) {
	switch {
	case errors.As(err, new(badData)):
		return http.StatusBadRequest, "bad_data"
	case errors.As(err, new(promql.ErrQueryTimeout)), errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable, "timeout"
	case errors.As(err, new(promql.ErrQueryCanceled)), errors.Is(err, context.Canceled):
		return statusClientGone, "canceled"
	case errors.Is(err, storage.ErrUnavailable), errors.Is(err, execute.ErrIncomplete), errors.Is(err, hot.ErrMoved):
		return http.StatusServiceUnavailable, "unavailable"
	}
	return http.StatusUnprocessableEntity, "execution"
}

func writeError(w http.ResponseWriter, err error) {
	if status, retryAfter := admission.Status(err); status != 0 {
		writeFailure(w, status, errorTypes[status], retryAfter, err)
		return
	}
	status, errorType := classify(err)
	writeFailure(w, status, errorType, 0, err)
}

// Refuse writes the gate's refusal as Prometheus's API would an error.
func Refuse(w http.ResponseWriter, _ *http.Request, refusal *gatekeeper.Refusal) {
	writeFailure(w, refusal.Status, cmp.Or(errorTypes[refusal.Status], "bad_data"), refusal.RetryAfter, refusal)
}

var errorTypes = map[int]string{
	http.StatusUnauthorized: "unauthorized", http.StatusForbidden: "forbidden", http.StatusNotFound: "not_found",
	http.StatusUnprocessableEntity: "execution", http.StatusTooManyRequests: "too_many_requests", http.StatusServiceUnavailable: "unavailable",
}

func writeFailure(w http.ResponseWriter, status int, errorType string, retryAfter time.Duration, err error) {
	admission.SetRetryAfter(w.Header(), retryAfter)
	out := jsonout.Begin(w, status)
	defer out.End()
	out.Value(map[string]string{"status": "error", "errorType": errorType, "error": err.Error()})
}

// rendered is a value as JSON.
type rendered string

func writeData(ctx context.Context, w http.ResponseWriter, data any, warnings, infos []string) {
	out := jsonout.Begin(w, http.StatusOK).PacedBy(ctx)
	defer out.End()
	out.Raw(`{"status":"success","data":`)
	switch data := data.(type) {
	case parser.Value:
		out.Raw(`{"resultType":"` + string(data.Type()) + `","result":`)
		writeResult(out, data)
		out.Raw("}")
	case []string:
		writeList(out, data, func(string) int { return 0 }, func(_ *formatter, dst []byte, text string) []byte { return jsonout.AppendString(dst, text) })
	case []rendered:
		writeList(out, data, func(rendered) int { return 0 }, func(_ *formatter, dst []byte, text rendered) []byte { return append(dst, text...) })
	case []exemplar.QueryResult:
		writeList(out, data, func(r exemplar.QueryResult) int { return labelsWeight * len(r.Exemplars) }, (*formatter).exemplars)
	default:
		out.Value(data)
	}
	if len(warnings) > 0 {
		out.Raw(`,"warnings":`)
		out.Value(warnings)
	}
	if len(infos) > 0 {
		out.Raw(`,"infos":`)
		out.Value(infos)
	}
	out.Raw("}")
}

// labelsWeight is about how many numbers take as long to write as a series' labels.
const labelsWeight = 6

func writeResult(out *jsonout.Reply, value parser.Value) {
	switch value := value.(type) {
	case promql.Vector:
		writeList(out, value, func(promql.Sample) int { return labelsWeight }, (*formatter).sample)
	case promql.Matrix:
		writeList(out, value, func(s promql.Series) int { return labelsWeight + len(s.Floats) + 32*len(s.Histograms) }, (*formatter).series)
	default:
		out.Value(value)
	}
}

func writeList[T any](out *jsonout.Reply, elements []T, weight func(T) int, appendOne func(*formatter, []byte, T) []byte) {
	formatters := newFormatters()
	out.Raw("[")
	out.List(len(elements), func(i int) int { return 1 + weight(elements[i]) }, func(worker int, dst []byte, i int) []byte {
		return appendOne(formatters.Of(worker), dst, elements[i])
	})
	out.Raw("]")
}
