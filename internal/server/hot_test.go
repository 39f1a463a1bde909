package server_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

func TestAnswersStayRightPastTheHotBudget(t *testing.T) {
	t.Parallel()
	const budget, count, steps = 128 << 10, 40, 600
	h := start(t, hotSince(epoch-day), func(cfg *server.Config) { cfg.HotMemory = budget })
	h.write(t, "budget/small", gaugeAt("x", 60, 7))
	var points []point
	var total int64
	all := make([]*series, count)
	for i := range all {
		all[i] = &series{kind: gauge, name: "x", attributes: []attribute{{"i", fmt.Sprint(i)}}}
	}
	for step := range int64(steps) {
		for i := range int64(count) {
			// Values that jump take the most room.
			value := (step + i) % 2 << 33
			points, total = append(points, point{series: all[i], time: epoch + minute + 5*step*second, value: value}), total+value
		}
		if step%50 == 49 {
			h.write(t, "budget/large", points[len(points)-50*count:]...)
			assert.LessOrEqual(t, h.metric(t, "gaugehouse_hot_bytes"), float64(budget))
		}
	}

	q := firstHour("sum", named("x"))
	assert.Zero(t, h.compare(t, "budget/large", oracle{points: points}, []query{q}), "its first minutes are no longer hot")
	q.start = 5*steps - 60
	assert.EqualValues(t, 1, h.compare(t, "budget/large", oracle{points: points}, []query{q}), "its last minutes still are")
	assert.Equal(t, []string{fmt.Sprint("{} ", total)}, h.instant(t, "budget/large", "3600", "sum(sum_over_time(x[1h]))"))
	_, source := h.queryWithSource(t, "budget/small", firstHour("sum", named("x")))
	assert.Equal(t, "hot", source)
}
