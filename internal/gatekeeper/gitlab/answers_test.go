package gitlab

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnswersAreSharedAndKeptBriefly(t *testing.T) {
	for _, c := range []struct {
		said, want error
		kept       time.Duration
	}{{nil, nil, trustFor}, {errBadToken, errBadToken, refuseFor}, {errors.New("connection refused"), errAway, awayFor}} {
		synctest.Test(t, func(t *testing.T) {
			a, asked := newAnswers[int](slog.New(slog.DiscardHandler)), 0
			get := func() {
				_, err := a.get(t.Context(), "token", "42", func(context.Context) (int, error) {
					time.Sleep(time.Second)
					asked++
					return 1, c.said
				})
				assert.Equal(t, c.want, err)
			}
			var askers sync.WaitGroup
			for range 100 {
				askers.Go(get)
			}
			askers.Wait()
			time.Sleep(c.kept - 1)
			get()
			require.Equal(t, 1, asked)
			time.Sleep(time.Nanosecond)
			get()
			require.Equal(t, 2, asked)
		})
	}
}

func TestBadTokensPushOutNoGoodOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAnswers[int](slog.New(slog.DiscardHandler))
		refuse := func(context.Context) (int, error) { return 0, errBadToken }
		_, _ = a.get(t.Context(), "good", "", func(context.Context) (int, error) { return 1, nil })
		for i := range cacheSize + 1 {
			_, _ = a.get(t.Context(), strconv.Itoa(i), "", refuse)
		}
		require.Equal(t, cacheSize, a.bad.Len())
		_, err := a.get(t.Context(), "good", "", refuse)
		require.NoError(t, err)
	})
}

func TestABurstOfNewTokensWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const takes = 100 * time.Millisecond
		a, began := newAnswers[int](slog.New(slog.DiscardHandler)), time.Now()
		var askers sync.WaitGroup
		for i := range 5 * maxAsking {
			askers.Go(func() {
				_, err := a.get(t.Context(), strconv.Itoa(i), "", func(context.Context) (int, error) {
					time.Sleep(takes)
					return 1, nil
				})
				assert.NoError(t, err)
			})
		}
		askers.Wait()
		require.Equal(t, 5*takes, time.Since(began))
	})
}
