package hot_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// shortM0 makes the series of m0 in one pod short, while it is on.
type shortM0 struct{ atomic.Bool }

func (r *shortM0) Shortens(schema.Project) bool { return r.Load() }
func (*shortM0) Changed() <-chan struct{}       { return nil }
func (*shortM0) IsShort(_ schema.Project, name, _ string, resource, _ labels.Labels) bool {
	return name == "m0" && resource.Get("pod") == "p1"
}

func TestTheShortWindowMovesWithTheClockAndGrowsBack(t *testing.T) {
	t.Parallel()
	routes, cfg := new(shortM0), hot.Config{Window: 2 * time.Hour, Budget: 1 << 30}
	routes.Store(true)
	plain := newStore(cfg)
	cfg.Routes = routes
	s := newStore(cfg)
	var points []point
	requireWhole := func(metric string) {
		t.Helper()
		since := s.Since(shop, metric)
		got, err := read(t.Context(), s.View(shop, since, hot.Never, metric))
		require.NoError(t, err)
		for of, want := range between(slices.DeleteFunc(slices.Clone(points), func(p point) bool { return p.metric != metric }), since, hot.Never) {
			require.Equal(t, want, got[of], of)
		}
	}
	now := began
	runUntil := func(end schema.UnixMilli) {
		for now < end {
			now += 20 * second
			scraped := scrape(now, 2, 20)
			points = append(points, scraped...)
			for _, each := range []*store{s, plain} {
				each.setClock(now)
				if each.add(t, shop, scraped...); (now-began)%(5*minute) == 0 {
					each.ExpireNow()
				}
			}
		}
		requireWhole("m0")
		requireWhole("m1")
	}
	runUntil(began + 2*hour + 4*minute)
	require.Equal(t, []schema.UnixMilli{now - 30*minute, now - 30*minute, now - 2*hour}, []schema.UnixMilli{s.Since(shop), s.Since(shop, "m1", "m0"), s.Since(shop, "m1")})
	require.ErrorIs(t, s.View(shop, now-40*minute, now, "m0").Check(), hot.ErrMoved)
	require.ErrorIs(t, s.View(shop, now-40*minute, now).Check(), hot.ErrMoved)
	require.Less(t, s.Usage().Bytes, plain.Usage().Bytes*4/5, "half of the series keep under a third of their points")

	routes.Store(false)
	runUntil(began + 3*hour)
	require.Equal(t, began+2*hour-25*minute, s.Since(shop, "m0"))
	runUntil(began + 4*hour)
	require.Equal(t, now-2*hour, s.Since(shop))
}
