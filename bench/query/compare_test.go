package query

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// vector answers q with one series for each "pod=value", each with the same other labels.
func vector(q Query, labels, samples string) Try {
	var results []string
	for sample := range strings.FieldsSeq(samples) {
		pod, value, _ := strings.Cut(sample, "=")
		results = append(results, fmt.Sprintf(`{"metric":{"pod":%q%s},"value":[60,%q]}`, pod, labels, value))
	}
	return Try{Query: q, body: []byte(`{"data":{"result":[` + strings.Join(results, ",") + `]}}`)}
}

func TestOnlyPrometheussAnswerPasses(t *testing.T) {
	plain, top := Query{}, Query{top: true, sorted: true}
	for _, c := range []struct {
		q                Query
		got, want, cause string
	}{
		{plain, "b=NaN a=0.0010000000000001 c=+Inf d=0", "a=0.001 b=NaN c=+Inf d=0", ""},
		{plain, "a=0.0010000001", "a=0.001", "want 0.001"},
		{plain, "a=1", "a=NaN", "want NaN"},
		{plain, "a=1", "a=+Inf", "want +Inf"},
		{plain, "a=1", "a=1 b=2", "missing"},
		{plain, "a=1 b=2", "a=1", "want no point"},
		{plain, "a=1 a=1", "a=1", "twice"},
		{plain, "a=2 c=1", "a=2 b=1", "missing"},
		{top, "a=2 c=1", "a=2 b=1", ""},
		{top, "c=2 b=1", "a=2 b=1", "missing"},
		{top, "a=2 c=0.5", "a=2 b=1", "missing"},
		{top, "a=2 b=1 c=1", "a=2 b=1", "want no point"},
		{top, "b=1 a=2", "a=2 b=1", "in place 1"},
	} {
		err := vector(c.q, `,"ours":"x"`, c.got).Equals(vector(c.q, `,"theirs":"y"`, c.want))
		if c.cause == "" {
			require.NoError(t, err, c.got)
		} else {
			require.ErrorContains(t, err, c.cause, c.got)
		}
	}
}

func TestLookUpsAreComparedAsSets(t *testing.T) {
	values := func(list string) Try {
		return Try{Query: Query{lookup: labelsLookup}, body: []byte(`{"data":` + list + `}`)}
	}
	require.NoError(t, values(`["a","b","otel_scope_name"]`).Equals(values(`["b","a"]`)))
	require.ErrorContains(t, values(`["a","c"]`).Equals(values(`["a","b"]`)), "missing")
}

func TestOnlyALateSystemMayAnswerShortAndOnlyDuringIngest(t *testing.T) {
	fleet := &workload.Fleet{Spec: workload.Spec{Pods: 2}}
	q := Query{count: perPod(1)}
	require.NoError(t, PromQL{}.Check(fleet, vector(q, "", "a=1 b=1")))
	short := vector(q, "", "a=1")
	require.ErrorContains(t, PromQL{ShowsLate: true}.Check(fleet, short), "1 results, want 2")
	short.Ingesting = true
	require.ErrorContains(t, PromQL{}.Check(fleet, short), "1 results, want 2")
	require.NoError(t, PromQL{ShowsLate: true}.Check(fleet, short))
}
