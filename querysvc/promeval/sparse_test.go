package promeval_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promeval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// A row has every step between its values, so few values can make many cells.
func TestSeriesWithLongGapsKeepToTheLimit(t *testing.T) {
	const winners, steps = 50, 1000
	n, project := startNode(t, newDatabase(t), retention), schema.Project{Tenant: "top", Name: "p"}
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	at := func(step int) time.Time { return start.Add(time.Duration(step) * time.Second) }
	appender := n.Appendable(project).AppenderV2(t.Context())
	for i := range winners {
		for _, step := range []int{i, steps - i} {
			_, err := appender.Append(0, labels.FromStrings("__name__", "m", "i", fmt.Sprint(i)), 0, at(step).UnixMilli(), 1, nil, nil, storage.AOptions{})
			require.NoError(t, err)
		}
	}
	require.NoError(t, appender.Commit())

	turns := admission.New(admission.Config{
		Limits: (*limits.Keeper)(nil), Estimate: func(admission.Query) time.Duration { return 0 }, Cores: eval.Workers, Memory: 4 * winners * steps,
	})
	for _, text := range []string{"topk(1, m)", "m"} {
		ctx, turn, err := turns.Enter(t.Context(), admission.Query{})
		require.NoError(t, err)
		defer turn.Leave()
		store := n.hot(project)
		store.Turn = turn
		result, err := promeval.NewEngine(productOptions()).Run(ctx, store,
			promeval.Query{Text: text, Start: start, End: at(steps), Step: time.Second, Lookback: time.Second})
		require.NoError(t, err, text)
		require.Equal(t, promeval.Nothing, result.Share, text)
		require.Equal(t, 2*winners, result.Value.(promql.Matrix).TotalSamples(), text)
	}
}
