package promeval_test

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/promeval"
)

// answer is a result in a form that can be compared.
type answer struct {
	failure string
	remarks []string
	// series has the labels of each, in the order in which they came.
	series  []string
	numbers map[place]float64
}

// place is where a number is. Its part names that of a native histogram.
type place struct {
	series string
	time   int64
	part   string
}

func answerOf(result promeval.Result, err error) answer {
	if err != nil {
		// Which of several series an error names depends on their order.
		cause, _, _ := strings.Cut(err.Error(), "{")
		return answer{failure: cause}
	}
	a := answer{numbers: map[place]float64{}}
	for _, remark := range result.Annotations {
		a.remarks = append(a.remarks, remark.Error())
	}
	slices.Sort(a.remarks)
	switch value := result.Value.(type) {
	case promql.Scalar:
		a.add("scalar", value.T, value.V, nil)
	case promql.String:
		a.add(value.V, value.T, 0, nil)
	case promql.Vector:
		for _, s := range value {
			a.add(a.begin(s.Metric), s.T, s.F, s.H)
		}
	case promql.Matrix:
		for _, s := range value {
			series := a.begin(s.Metric)
			for _, p := range s.Floats {
				a.add(series, p.T, p.F, nil)
			}
			for _, p := range s.Histograms {
				a.add(series, p.T, 0, p.H)
			}
		}
	}
	return a
}

func (a *answer) begin(set labels.Labels) string {
	a.series = append(a.series, set.String())
	return a.series[len(a.series)-1]
}

func (a *answer) add(series string, time int64, v float64, h *histogram.FloatHistogram) {
	if h == nil {
		a.numbers[place{series, time, ""}] = v
		return
	}
	a.numbers[place{series, time, "count"}], a.numbers[place{series, time, "sum"}] = h.Count, h.Sum
	for buckets := h.AllBucketIterator(); buckets.Next(); {
		if b := buckets.At(); b.Count != 0 {
			a.numbers[place{series, time, fmt.Sprint(b.Lower, b.Upper)}] = b.Count
		}
	}
}

// difference describes a way in which another answer differs by more than rounding and the order of its series.
func (a answer) difference(got answer) string {
	switch {
	case a.failure != got.failure:
		return fmt.Sprintf("the error is %q, not %q", got.failure, a.failure)
	case !slices.Equal(a.remarks, got.remarks):
		return fmt.Sprintf("the annotations are %q, not %q", got.remarks, a.remarks)
	}
	for at, want := range a.numbers {
		if v, found := got.numbers[at]; !found || !isNear(want, v) {
			return fmt.Sprintf("%v is %v (present: %v), not %v", at, v, found, want)
		}
	}
	for at := range got.numbers {
		if _, wanted := a.numbers[at]; !wanted {
			return fmt.Sprintf("%v is %v, not absent", at, got.numbers[at])
		}
	}
	if len(a.series) != len(got.series) {
		return fmt.Sprintf("it has %d series, not %d", len(got.series), len(a.series))
	}
	return ""
}

func isNear(want, got float64) bool {
	if math.IsNaN(want) || math.IsInf(want, 0) {
		return want == got || math.IsNaN(want) && math.IsNaN(got)
	}
	return math.Abs(want-got) <= 1e-9*max(1, math.Abs(want))
}
