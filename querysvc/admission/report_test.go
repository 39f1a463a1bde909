package admission

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCancellingRunningAndWaitingQueries(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		ctx, turn := r.enter(costing("a", time.Second))
		require.NoError(t, turn.Series(7))
		time.Sleep(ms)
		r.flood(costing("a", time.Minute), 3, 0)
		time.Sleep(ms)
		behind := r.flood(costing("a", time.Second), 1, 0)
		time.Sleep(time.Second)

		all := r.Present(viewerOf("a"))
		require.Len(t, all, 5)
		assert.Equal(t, []any{"running", 0.0, 1.002, int64(7)}, []any{all[0].State, all[0].Waited, all[0].Ran, all[0].Series})
		assert.Equal(t, []any{"waiting", 1.0, 0.0}, []any{all[4].State, all[4].Waited, all[4].Ran})
		assert.Empty(t, r.Present(viewerOf("b")))
		for _, query := range []Report{all[4], all[0]} {
			_, found := r.Cancel(viewerOf("b"), query.ID)
			assert.False(t, found)
			_, found = r.Cancel(viewerOf("a"), query.ID)
			assert.True(t, found)
		}
		require.ErrorIs(t, context.Cause(ctx), ErrCancelled)
		require.ErrorIs(t, turn.Explain(ctx.Err()), ErrCancelled)
		r.clients.Wait()
		turn.Leave()
		turn.Leave()
		require.ErrorIs(t, behind.errors[0], ErrCancelled)
	})
}

func TestCostliestAreRecentAndCovered(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		both := Query{Grant: grantOf("a", "b"), Text: "1m"}
		none := Query{Text: "2m"}
		none.Caller = "someone"
		queries := []Query{both, none, costing("a", 30*time.Second), costing("a", 30*time.Second)}
		for i := range 2 * maxRanked {
			queries = append(queries, costing("a", time.Duration(i)*ms))
		}
		for _, q := range queries {
			_, err := r.run(q)
			require.NoError(t, err)
		}
		own := r.Costliest(viewerOf("a"))
		require.Len(t, own, maxRanked)
		assert.Equal(t, []string{"30s", "39ms", "21ms"}, []string{own[0].Text, own[1].Text, own[maxRanked-1].Text})
		assert.Equal(t, "1m", r.Costliest(viewerOf("a", "b"))[0].Text)
		assert.Empty(t, r.Costliest(viewerOf("b")))
		time.Sleep(remembered + time.Second)
		assert.Empty(t, r.Costliest(viewerOf("a", "b")))
	})
}
