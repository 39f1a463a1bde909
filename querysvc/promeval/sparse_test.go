package promeval_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/stretchr/testify/require"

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

	options := productOptions()
	options.MaxSamples = winners * steps / 10
	for _, text := range []string{"topk(1, m)", "m"} {
		result, err := promeval.NewEngine(options).Run(t.Context(), n.hot(project),
			promeval.Query{Text: text, Start: start, End: at(steps), Step: time.Second, Lookback: time.Second})
		require.NoError(t, err, text)
		require.Equal(t, 2*winners, result.Value.(promql.Matrix).TotalSamples(), text)
	}
}
