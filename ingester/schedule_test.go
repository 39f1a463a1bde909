package ingester

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/buffer"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
)

func TestTheBusierTheBufferTheLongerItWaitsUntilItIsFull(t *testing.T) {
	for pointsPerSecond, want := range map[int64]time.Duration{
		10:        3 * time.Second,
		500:       5 * time.Second,
		5_000:     maxDelay,
		1_000_000: 2 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			b, began := newBacklog(roomy), time.Now()
			_, pending := b.due(began)
			require.False(t, pending)
			for sequence := buffer.Sequence(1); ; sequence++ {
				b.recover(buffer.Ticket{Sequence: sequence, Size: 1, Header: entry.Header{Project: shop, Points: pointsPerSecond}})
				if wait, _ := b.due(time.Now()); wait <= 0 {
					break
				}
				time.Sleep(time.Second)
			}
			require.Equal(t, want, time.Since(began), "at %d points a second", pointsPerSecond)
		})
	}
}
