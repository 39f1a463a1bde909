package query

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

func TestEveryFunctionIsJSON(t *testing.T) {
	for _, q := range Functions {
		require.True(t, json.Valid([]byte(q.function.json)), q.Name)
		require.NotContains(t, q.function.json+q.PromQL, "$", q.Name)
		require.True(t, q.PromQL != "" || q.function.shows != "", "%s is not checked", q.Name)
	}
}

func TestOnlyItsTwinsAnswerPasses(t *testing.T) {
	const one = `{"metric":{"a_b":"x"},"values":[[60,"1"],[120,"2"]]}`
	const buckets = `{"metric":{"le":"0.5"},"values":[[60,"4"]]},{"metric":{"le":"+Inf"},"values":[[60,"5"]]}`
	for _, c := range []struct {
		f                   function
		ours, theirs, cause string
	}{
		{function{}, `{"attributes":{"a.b":"x"},"points":[[60,1],[120,2]]}`, one, ""},
		{function{}, `{"attributes":{"a.b":"y"},"points":[[60,1],[120,2]]}`, one, "missing"},
		{function{}, `{"points":[[60,1],[120,2.01]]}`, one, "want 2"},
		{function{tolerance: 0.02}, `{"points":[[60,1],[120,2.01]]}`, one, ""},
		{function{}, `{"points":[[120,2]]}`, one, "missing"},
		{function{steps: lastStep}, `{"points":[[120,2]]}`, one, ""},
		{function{}, ``, one, "0 results, want 1"},
		{function{}, `{"buckets":[["-Inf",0.5],[0.5,"+Inf"]],"points":[[60,[4,1]]]}`, buckets, ""},
		{function{}, `{"buckets":[["-Inf",0.5],[0.5,"+Inf"]],"points":[[60,[4,2]]]}`, buckets, "want 5"},
	} {
		q := Query{Span: time.Minute, function: &c.f}
		twin := Try{Query: q, scope: workload.Scope{Start: 60, End: 120}, body: []byte(`{"data":{"result":[` + c.theirs + `]}}`)}
		err := Try{Query: q, body: []byte(`{"results":[` + c.ours + `]}`)}.AgreesWith(twin)
		if c.cause == "" {
			require.NoError(t, err, c.ours)
		} else {
			require.ErrorContains(t, err, c.cause, c.ours)
		}
	}
}
