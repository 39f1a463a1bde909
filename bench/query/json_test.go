package query

import (
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

func TestOnlyTheRightAnswerPasses(t *testing.T) {
	want := workload.Answer{{Group: "{route=/}", Time: 30}: 2, {Group: "{route=/}", Time: 60}: 4, {Group: "{route=/}", Time: 0}: 1}
	check := func(points string) error {
		body := `{"results":[{"attributes":{"route":"/"},"points":` + points + `}]}`
		return Try{Query: rangeSumRate, scope: workload.Scope{Start: 0, End: 60}, body: []byte(body)}.matches(want)
	}
	require.NoError(t, check(`[[30,2],[60,4.000000000001]]`))
	for points, cause := range map[string]string{
		`[[30,2],[60,4.0001]]`:   "is 4.0001, want 4",
		`[[30,2]]`:               "missing",
		`[[30,2],[60,4],[90,0]]`: "want no point",
		`[[30,2],[60,4],[60,4]]`: "twice",
		`[[30,2],[60,"NaN"]]`:    "cannot unmarshal",
	} {
		require.ErrorContains(t, check(points), cause)
	}
}

func TestALimitKeepsOnlyTheHighestMeans(t *testing.T) {
	q := Query{JSON: &workload.Query{By: []string{"pod"}, Limit: 1}}
	want := workload.Answer{{Group: "{pod=a}", Time: 30}: 2, {Group: "{pod=b}", Time: 30}: 1}
	check := func(results string) error {
		return Try{Query: q, scope: workload.Scope{End: 60}, body: []byte(`{"results":[` + results + `]}`)}.matches(want)
	}
	const a, b = `{"attributes":{"pod":"a"},"points":[[30,2]]}`, `{"attributes":{"pod":"b"},"points":[[30,1]]}`
	require.NoError(t, check(a))
	require.ErrorContains(t, check(b), "higher mean")
	require.ErrorContains(t, check(a+","+b), "2 results, want 1")
	require.ErrorContains(t, check(""), "0 results, want 1")
}
