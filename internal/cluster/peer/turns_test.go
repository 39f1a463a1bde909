package peer

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var shop, bank = schema.Project{Tenant: "shop", Name: "web"}, schema.Project{Tenant: "bank", Name: "web"}

func TestALaneKeepsItsOrderAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(Network).Peer("slow")
		first, err := p.InTurn(t.Context(), shop, 2*laneBytes)
		require.NoError(t, err)
		order := make(chan int, maxCalls)
		for i := range maxCalls - 2 {
			go func() {
				if done, err := p.InTurn(t.Context(), shop, laneBytes); assert.NoError(t, err) {
					order <- i
					done()
				}
			}()
			synctest.Wait()
		}
		require.Empty(t, order)

		ctx, giveUp := context.WithCancel(t.Context())
		go func() {
			_, err := p.InTurn(ctx, shop, 1)
			assert.ErrorIs(t, err, context.Canceled)
		}()
		synctest.Wait()
		_, err = p.InTurn(t.Context(), shop, 1)
		require.ErrorIs(t, err, errBusy)
		other, err := p.InTurn(t.Context(), bank, laneBytes)
		require.NoError(t, err)
		other()
		giveUp()

		first()
		synctest.Wait()
		for i := range maxCalls - 2 {
			require.Equal(t, i, <-order)
		}
		require.Empty(t, p.lanes)
	})
}

func TestATenantsSmallCallsTakeOnlyItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(Network).Peer("slow")
		var begun atomic.Int32
		for i := range maxCalls {
			go func() {
				if _, err := p.InTurn(t.Context(), schema.Project{Tenant: shop.Tenant, Name: strconv.Itoa(i)}, 1); err == nil {
					begun.Add(1)
				}
			}()
		}
		synctest.Wait()
		require.EqualValues(t, tenantCalls, begun.Load())
		_, err := p.InTurn(t.Context(), bank, 1)
		require.NoError(t, err)
	})
}
