package server_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/batch"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Real sets whose ids agree in the lower half take billions of hashes to find, so these go in below the walker.
func TestL7HalfEqualIDs(t *testing.T) {
	t.Parallel()
	h := start(t)
	var b entry.Builder
	b.Reset(schema.DefaultProject, 0)
	metric := b.AddMetric(schema.AppendDescriptor(nil, schema.Gauge, []byte("x"), nil, nil, nil))
	ids := []schema.SetID{{High: 1, Low: 1}, {High: 1, Low: 2}, {High: 2, Low: 1}}
	add := func(key string, i int, offset uint64) uint32 {
		id := schema.SetID{High: ids[i].High + offset, Low: ids[i].Low + offset}
		return b.AddSet(id, schema.AppendSet(nil, []schema.Attribute{{Key: []byte(key), Value: fmt.Append(nil, i)}}))
	}
	var want []string
	own := []uint32{add("own", 0, 0), add("own", 1, 0), add("own", 2, 0)}
	for r := range ids {
		resource := add("at", r, 10)
		for a, attributes := range own {
			value := int64(10*r + a)
			b.Add(&entry.Record{Resource: resource, Metric: metric, Attributes: attributes, Point: schema.Point{Time: schema.UnixNano(epoch), Value: value}})
			want = append(want, fmt.Sprintf("x{at=%d,own=%d} 0:%d", r, a, value))
		}
	}
	encoded, _ := b.Finish(nil)
	var rows batch.Batch
	rows.Reset(len(want))
	require.NoError(t, rows.Add(encoded))
	db := h.connect(t)
	for block := range rows.Blocks(batch.NewKnown(), 0) {
		require.NoError(t, db.Insert(t.Context(), block))
	}
	h.operate(t, "compact")
	assert.Equal(t, want, h.lines(t, "default/default", firstHour("sum", named("x"))))
}

// Series that show the same name and attributes must still come in one order.
func TestLookalikesKeepTheirOrder(t *testing.T) {
	t.Parallel()
	h := start(t)
	writes := []string{"write gauge x @a=1 @b=2 1@0", "write gauge x a=1 b=2 2@0", "write gauge x @a=1 b=2 3@0", "write updown x a=1 b=2 4@0"}
	for i := range writes {
		h.run(t, nil, "order/forward", writes[i])
		h.run(t, nil, "order/backward", writes[len(writes)-1-i])
		h.operate(t, "flush")
	}
	for _, command := range []string{"query last x", "query last x across:sum"} {
		assert.Equal(t, h.run(t, nil, "order/forward", command), h.run(t, nil, "order/backward", command))
	}
}
