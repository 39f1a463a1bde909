package report

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/bench/scenario"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

func TestARowIsJudgedAgainstTheBestPeer(t *testing.T) {
	const figure scenario.Figure = "figure"
	r := scenario.NewResults()
	r.Points[scenario.Fleet] = 1
	for i, value := range []float64{2, 20, 8} {
		r.Samples[read(system.Kinds[i], scenario.Fleet, figure).subject] = scenario.Samples{figure: {value}}
	}
	with := func(g goal) row { return figureRow(scenario.Fleet, figure, g) }
	judged := func(w row) []string { return w.cells(r)[4:] }

	require.Equal(t, []string{"4.00x", "at least 5x", missed}, judged(with(atLeast(5)).asSpeedUp()))
	require.Equal(t, []string{"4.00x", "at least 2x", met}, judged(with(atLeast(2)).asSpeedUp()))
	require.Equal(t, []string{"0.10x", "at least 2x", missed}, judged(with(atLeast(2)).asRate()))
	require.Equal(t, []string{"0.25x", "at most 1/2", met}, judged(with(atMost("1/2", 0.5))))
	require.Equal(t, missed, with(under(2)).verdict(r))

	w := with(atLeast(5)).asSpeedUp()
	r.Failures = []scenario.Failure{{Subject: w.peers[1].subject, Figure: figure, Err: errors.New("wrong")}}
	require.Equal(t, []string{"2.00", "20.0", failed, "10.00x", "at least 5x", failed}, w.cells(r)[1:])
	r.Failures[0].Subject = w.ours.subject
	require.Equal(t, []string{failed, "20.0", "8.00", absent, "at least 5x", failed}, w.cells(r)[1:])
}
