package hot_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// traced returns a point with an exemplar, all of which follows from its time and a number.
func traced(of name, at, exemplarAt schema.UnixMilli, n int) point {
	p, e := gauge(of, at, 1), schema.Exemplar{Time: exemplarAt.Nano(), Value: int64(n), TraceID: [16]byte{byte(n)}, SpanID: [8]byte{1}}
	if n%3 > 0 {
		e.Flags, e.Attributes = schema.Float, schema.Set{}.With(schema.Attribute{Key: []byte("user"), Value: []byte{byte('a' + n%3)}})
	}
	p.exemplars = append(p.exemplars, e)
	return p
}

func (s *store) requireExemplars(t *testing.T, project schema.Project, points []point, from, to schema.UnixMilli) {
	t.Helper()
	want, got := contents{}, contents{}
	for _, p := range points {
		if e := p.exemplars[0]; from <= e.Time.Milli() && e.Time.Milli() <= to {
			want[p.name] = append(want[p.name], fmt.Sprint(e))
		}
	}
	view := s.View(project, from, to)
	metrics, err := view.Metrics(t.Context(), []string{"m"})
	require.NoError(t, err)
	found, err := view.Select(t.Context(), index.Selector{Metrics: metrics})
	require.NoError(t, err)
	require.NoError(t, view.Exemplars(found.Series, func(place int, e *schema.Exemplar) {
		one := found.Series[place]
		of := name{"m", one.Resource.Labels[index.AsSent].Get("pod"), one.Own.Labels[index.AsSent].Get("own")}
		got[of] = append(got[of], fmt.Sprint(*e))
	}))
	for _, all := range got {
		slices.Sort(all)
	}
	require.NotEmpty(t, want)
	require.Equal(t, want.settled(), got)
}

func TestExemplarsGoByTheirOwnTimeAndShowOnce(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 2)), newStore(hot.Config{Window: 2 * time.Hour, Budget: 1 << 30})
	within := func(span schema.UnixMilli) schema.UnixMilli {
		return began + 1 + schema.UnixMilli(random.Int64N(int64(span/second)))*second
	}
	var points []point
	for i := range 6000 {
		// One series has many pages, and there are more series than are read in one turn.
		of := name{"m", fmt.Sprint(i % 2 * random.IntN(20)), fmt.Sprint(i % 2 * random.IntN(10))}
		points = append(points, traced(of, began+2*hour+schema.UnixMilli(i), within(3*hour), random.IntN(4)))
	}
	for some := range slices.Chunk(slices.Concat(points, points[:3000]), 100) {
		s.add(t, shop, some...)
	}
	s.add(t, bank, traced(points[0].name, began+1, began+1, 9))
	for range 10 {
		from := within(2 * hour)
		s.requireExemplars(t, shop, points, from, from+within(hour)-began+minute)
	}

	s.setClock(began + 3*hour)
	s.ExpireNow()
	s.requireExemplars(t, shop, points, began+hour, hot.Never)
	assert.ErrorIs(t, s.View(shop, began+1, hot.Never).Exemplars(nil, nil), hot.ErrMoved)
	s.setClock(began + 6*hour)
	s.ExpireNow()
	assert.Zero(t, s.Usage().Bytes)
}

func TestExemplarsCountAgainstTheBudget(t *testing.T) {
	const budget = 128 << 10
	s := newStore(hot.Config{Window: 2 * time.Hour, Budget: budget})
	var points []point
	for at := began + 1; at < began+hour; at += second {
		s.setClock(at)
		points = append(points, traced(name{"m", "p", "o"}, at/minute*minute+1, at, int(at)))
		s.add(t, shop, points[len(points)-1])
		require.LessOrEqual(t, s.Usage().Bytes, int64(budget))
	}
	require.Greater(t, s.Since(shop), began+10*minute)
	s.requireExemplars(t, shop, points, s.Since(shop), hot.Never)

	none := newStore(hot.Config{Window: time.Hour, Budget: 1})
	none.add(t, shop, traced(name{"m", "p", "o"}, began+1, began+20*hour, 1))
	assert.Zero(t, none.Usage().Bytes)
}
