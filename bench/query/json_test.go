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
