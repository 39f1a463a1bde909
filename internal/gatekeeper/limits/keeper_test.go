package limits

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var (
	web  = schema.Project{Tenant: "shop", Name: "web"}
	cart = schema.Project{Tenant: "shop", Name: "cart"}
	bank = schema.Project{Tenant: "bank", Name: "web"}
)

func exceeded(t *testing.T, err error) *Exceeded {
	t.Helper()
	over, is := errors.AsType[*Exceeded](err)
	require.True(t, is, "%v", err)
	return over
}

func TestARequestPastTheBurstRunsIntoDebt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := NewKeeper(Settings{Defaults: Values{PointsPerSecond: 10}}, nil)
		k.ChargeWrite(web, 600, 1)
		require.NoError(t, k.AdmitWrite(web), "a minute's worth")
		k.ChargeWrite(web, 36_000, 1)
		err := k.AdmitWrite(cart)
		require.EqualError(t, err, "points_per_second of tenant shop is 10 points a second, and it is 36000 points over that and its burst: retry in 1h0m0s")
		require.NoError(t, k.AdmitWrite(bank))
		time.Sleep(exceeded(t, err).RetryAfter - time.Second)
		require.Equal(t, time.Second, exceeded(t, k.AdmitWrite(web)).RetryAfter, "a debt outlasts idleness")
		time.Sleep(time.Second)
		require.NoError(t, k.AdmitWrite(web))

		time.Sleep(idleAfter)
		require.NoError(t, k.AdmitWrite(bank))
		require.Len(t, k.tenants, 1)
		require.Len(t, k.projects, 1)
	})
}

func TestAGreedySenderGetsItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := NewKeeper(Settings{Projects: map[schema.Project]Values{web: {BytesPerSecond: 1000}}}, nil)
		sent := 0
		for range 6000 {
			if k.AdmitWrite(web) == nil {
				k.ChargeWrite(web, 1, 1000)
				sent += 1000
			}
			require.NoError(t, k.AdmitWrite(cart))
			time.Sleep(100 * time.Millisecond)
		}
		require.InDelta(t, (600+60)*1000, sent, 1000)
		standing := k.Standings(cart, nil)[byteRate]
		require.Zero(t, *standing.Project.Used)
		require.InDelta(t, 1000, *standing.Tenant.Used, 20)
	})
}

func TestConfigureAppliesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := NewKeeper(Settings{}, nil)
		k.ChargeWrite(web, 1e9, 1)
		k.Configure(Settings{Defaults: Values{PointsPerSecond: 1}})
		require.NoError(t, k.AdmitWrite(web), "what was within the old limit is no debt")
		k.ChargeWrite(web, 100, 1)
		require.Error(t, k.AdmitWrite(web))
		k.Configure(Settings{Defaults: Values{PointsPerSecond: 1}, Tenants: map[schema.Tenant]Values{"shop": {PointsPerSecond: 0}}})
		require.NoError(t, k.AdmitWrite(web))
	})
}

func TestQueries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := NewKeeper(Settings{
			Defaults: Values{QueriesPerSecond: 1, QueryRange: 3600, QuerySeries: 5},
			Projects: map[schema.Project]Values{cart: {QueryRange: 60, QuerySeries: 9}},
		}, nil)
		both := []schema.Project{cart, web}
		require.Equal(t, Query{Range: Bound{60, "project shop/cart"}, Series: Bound{5, "tenant shop"}}, k.ForQuery(both))
		for range 10 {
			require.NoError(t, k.AdmitQuery(both), "it counts once for the tenant")
		}
		for range 20 {
			over := exceeded(t, k.AdmitQuery([]schema.Project{bank, web}))
			require.Equal(t, time.Second, over.RetryAfter)
			k.Refused(web, over, "up")
		}
		require.NoError(t, k.AdmitQuery([]schema.Project{bank}), "a refused query costs nothing")
		require.Empty(t, k.Refusals(bank))
		require.EqualValues(t, 20, k.Refusals(web)[0].Requests)
		require.Equal(t, []string{"up"}, k.Refusals(web)[0].Samples)
	})
}

func TestErrorsUseTheLimitsUnit(t *testing.T) {
	require.EqualError(t, &Exceeded{Limit: QueryRange, Owner: "tenant a", Allowed: 86400, Asked: 90000}, "query_range of tenant a is 1d, and this is 1h over")
	require.EqualError(t, &Exceeded{Limit: QueryMemory, Owner: "tenant a", Allowed: 1 << 20, Asked: 1<<20 + 1},
		"query_memory of tenant a is 1048576 bytes (1.0 MiB), and this is 1 byte over")
}

func TestRefusalsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, began := NewKeeper(Settings{}, nil), time.Now().UTC()
		for i := range 50 {
			k.Refused(web, &Exceeded{Limit: QuerySeries, Owner: fmt.Sprint(i)})
			k.Note(web, Refusal{Limit: InvalidPoints, Requests: 1, Points: 2, Samples: []string{fmt.Sprint(i, strings.Repeat("é", 1000))}})
			time.Sleep(time.Second)
		}
		list := k.Refusals(web)
		require.Len(t, list, maxRefusals)
		require.Equal(t, []any{InvalidPoints, int64(50), int64(100), began, began.Add(49 * time.Second), MaxSamples},
			[]any{list[0].Limit, list[0].Requests, list[0].Points, list[0].First, list[0].Last, len(list[0].Samples)})
		require.Less(t, len(list[0].Samples[0]), maxSampleBytes+4)
		for i := range maxRefusedProjects {
			k.Note(schema.Project{Name: fmt.Sprint(i)}, Refusal{Limit: BufferFull})
		}
		require.Len(t, k.refusals.projects, maxRefusedProjects)
		require.Equal(t, list, k.Refusals(web), "another tenant's projects push out only their own")
		k.Note(web, Refusal{Limit: BufferFull})
		time.Sleep(keepRefusals + time.Second)
		require.Empty(t, k.Refusals(web))
	})
}
