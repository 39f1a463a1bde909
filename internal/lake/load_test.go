package lake

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake/columnar"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestEveryKindOfPointComesBackOnce(t *testing.T) {
	t.Parallel()
	for seed, limits := range []sizes{tinySizes, tinySizes, defaultSizes} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			dir, g, all := t.TempDir(), newGenerator(uint64(seed), 4), history{}
			l, _ := open(dir, limits)
			for range 3 {
				fresh := g.history(60, 2)
				resent := all.with(fresh).where(func(schema.SeriesID, schema.UnixMilli) bool { return g.IntN(3) == 0 })
				require.NoError(t, fresh.with(resent).appendTo(t.Context(), l, shop.At(schema.Raw)))
				all = all.with(fresh)
			}
			requireHolds(t, l, all)
			l, _ = open(dir, limits)
			for range 10 {
				ids := slices.DeleteFunc(slices.Clone(g.ids), func(schema.SeriesID) bool { return g.IntN(4) > 0 })
				from := noon.Start() + schema.UnixMilli(g.IntN(120)*60_000-g.IntN(2))
				to := from + schema.UnixMilli(g.IntN(90)*60_000-g.IntN(2))
				absent := g.ids[0]
				absent.Attributes.Low++
				got, err := load(t.Context(), l, shop, append(ids, absent), from, to)
				require.NoError(t, err)
				require.Equal(t, all.where(func(id schema.SeriesID, at schema.UnixMilli) bool {
					return slices.Contains(ids, id) && from <= at && at <= to
				}).distinct(), got)
			}
		})
	}
}

// A column may be null for whole pages, before its first value and after.
func TestSeriesCrossPages(t *testing.T) {
	t.Parallel()
	g, all := newGenerator(4, 1), history{}
	for _, id := range g.ids {
		count := 100
		if kind := typeOf(id); kind == schema.Counter || kind == schema.Summary {
			count += columnar.PageRows
		}
		for i := range count {
			all[id] = append(all[id], g.point(typeOf(id), noon.Start()+schema.UnixMilli(i)))
		}
	}
	limits := defaultSizes
	limits.metricRows = limits.groupRows
	l, _ := open(t.TempDir(), limits)
	require.NoError(t, all.appendTo(t.Context(), l, shop))
	requireHolds(t, l, all)
	requireLibraryReads(t, l, all)
}

func TestLoadDoesNoIOWithoutAFileOfItsTime(t *testing.T) {
	t.Parallel()
	dir, g := t.TempDir(), newGenerator(5, 1)
	l, _ := open(dir, defaultSizes)
	require.NoError(t, g.history(5, 1).appendTo(t.Context(), l, shop))

	l, store := open(dir, defaultSizes)
	store.failAt.Store(-1)
	_, err := load(t.Context(), l, shop, g.ids, 0, 1)
	require.ErrorIs(t, err, storage.ErrUnavailable, "an unread table may have anything")
	store.failAt.Store(0)
	projects, err := l.Projects(t.Context())
	require.NoError(t, err)
	require.Equal(t, []schema.Project{shop}, projects)
	_, err = l.Files(t.Context(), shop, 0, 0)
	require.NoError(t, err)

	store.failAt.Store(-1)
	for project, from := range map[schema.Project]schema.UnixMilli{shop: (noon + 1).Start(), schema.DefaultProject: 0} {
		got, err := load(t.Context(), l, project, g.ids, from, schema.QueryLimit)
		require.NoError(t, err)
		assert.Empty(t, got)
	}
	_, err = load(t.Context(), l, shop, g.ids, 0, schema.QueryLimit)
	require.ErrorIs(t, err, storage.ErrUnavailable)
	assert.NotContains(t, err.Error(), "ClickHouse")
}

func TestLoadStopsWhenItsMemoryIsRefused(t *testing.T) {
	t.Parallel()
	g := newGenerator(6, 2)
	l, _ := open(t.TempDir(), tinySizes)
	all := g.history(20, 1)
	require.NoError(t, all.appendTo(t.Context(), l, shop))
	id, tooMuch := all.ids()[0], errors.New("too much")
	err := l.Load(t.Context(), shop, []series.Stored{{SeriesID: id, Type: typeOf(id)}}, 0, schema.QueryLimit, series.NewBatch(), func(bytes int64) error {
		assert.Positive(t, bytes)
		return tooMuch
	})
	require.ErrorIs(t, err, tooMuch)
}

func TestADamagedFileGivesAnErrorAndNoOtherPoints(t *testing.T) {
	t.Parallel()
	dir, g := t.TempDir(), newGenerator(7, 1)
	l, _ := open(dir, defaultSizes)
	all := g.history(10, 1)
	require.NoError(t, all.appendTo(t.Context(), l, shop))
	files, err := l.Files(t.Context(), shop, 0, schema.QueryLimit)
	require.NoError(t, err)
	path := filepath.Join(dir, files[0].Key)
	sound, err := os.ReadFile(path)
	require.NoError(t, err)
	want, failures := all.distinct(), 0
	for range 300 {
		damaged := slices.Clone(sound)
		damaged[g.IntN(len(damaged))] ^= 1 << g.IntN(8)
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		l.indexes = newIndexCache()
		if got, err := load(t.Context(), l, shop, g.ids, 0, schema.QueryLimit); err != nil {
			require.ErrorContains(t, err, files[0].Key)
			failures++
		} else {
			require.Equal(t, want, got)
		}
	}
	assert.Greater(t, failures, 100)
}
