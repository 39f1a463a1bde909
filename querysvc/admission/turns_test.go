package admission

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestOneTenantCannotTakeEveryTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission(1)
		enter := func(tenant schema.Tenant) (func(), error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return a.enter(ctx, tenant)
		}
		leaveShop, err := enter("shop")
		require.NoError(t, err)
		_, err = enter("shop")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		leaveBank, err := enter("bank")
		require.NoError(t, err)
		_, err = enter("farm")
		require.ErrorContains(t, err, "behind other queries")

		time.AfterFunc(time.Millisecond, leaveShop)
		leaveFarm, err := enter("farm")
		require.NoError(t, err)
		leaveFarm()
		leaveBank()
		require.Empty(t, a.tenants)
	})
}
