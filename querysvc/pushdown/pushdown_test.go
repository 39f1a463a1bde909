package pushdown

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const minute = 60_000

func queryOf(series int, minutes schema.UnixMilli) Query {
	return Query{Scan: plan.Scan{To: minutes*minute - 1}, Series: make([]schema.SeriesID, series), Windows: eval.Grid{Windows: 1}}
}

func TestWhatIsCheap(t *testing.T) {
	t.Parallel()
	hour, layer := []lake.File{{To: 60*minute - 1, Rows: 100}}, []lake.File{{To: 4 * minute, Rows: 100}}
	assert.True(t, isCheap(queryOf(200, 65), hour), "a pod's hour")
	assert.False(t, isCheap(queryOf(200, 65), slices.Repeat(hour, 17)), "in many files")
	assert.False(t, isCheap(queryOf(100_000, 65), hour), "a fleet's hour")
	assert.True(t, isCheap(queryOf(100_000, 5), hour), "a little of a file")
	assert.False(t, isCheap(queryOf(100_000, 5), layer), "all of a file")
	assert.False(t, isCheap(queryOf(100_000, 5), nil), "only staging")
	mixed := queryOf(2, 5)
	mixed.Series[1].Metric++
	assert.False(t, isCheap(mixed, hour), "two metrics")
}

func TestBatchesKeepToOneMetricAndToTheMemory(t *testing.T) {
	t.Parallel()
	q, translator := queryOf(5, 60), &Translator{BatchSeriesHours: 100}
	for i := range q.Series {
		q.Series[i].Resource.Low = uint64(9 - i)
	}
	q.Series[2].Metric++
	assert.Equal(t, [][]int{{4, 3, 1, 0}, {2}}, translator.batches(&q, 1<<30))
	assert.Equal(t, [][]int{{4, 3}, {1, 0}, {2}}, translator.batches(&q, 100<<10))
}
