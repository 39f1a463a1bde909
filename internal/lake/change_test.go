package lake

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var evening = time.UnixMilli(int64((noon + 6).Start()))

func compact(t *testing.T, l *Lake, now time.Time) error {
	for {
		c, err := l.Compact(t.Context(), shop, now)
		if err != nil || c == nil {
			return err
		}
		err = c.Commit(t.Context())
		if c.Close(); err != nil {
			return err
		}
	}
}

func tidy(t *testing.T, l *Lake) {
	t.Helper()
	require.NoError(t, l.Tidy(t.Context(), shop, evening))
	require.NoError(t, l.Tidy(t.Context(), shop, evening.Add(Linger)))
}

func storedKeys(t *testing.T, dir string) (keys []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			keys = append(keys, key)
		}
		return err
	}))
	return keys
}

// requireTidy checks that the store has just the table's files, and a hint that names its version.
func requireTidy(t *testing.T, l *Lake) {
	t.Helper()
	keys, release, err := l.Pin(t.Context())
	require.NoError(t, err)
	release()
	table := l.table(shop)
	require.ElementsMatch(t, append(keys, table.key(hintName)), storedKeys(t, l.Root))
	hint, err := l.readAll(t.Context(), table.key(hintName))
	require.NoError(t, err)
	require.Equal(t, fmt.Sprint(table.state.Load().version), string(hint))
}

func layerCount(t *testing.T, l *Lake) int {
	files, err := l.Files(t.Context(), shop, 0, schema.QueryLimit)
	require.NoError(t, err)
	return len(layersOf(files))
}

func TestCompactionKeepsThePointsAndFreesTheOldFiles(t *testing.T) {
	t.Parallel()
	g, all := newGenerator(10, 3), history{}
	l, store := open(t.TempDir(), tinySizes)
	for range 3 {
		fresh := g.history(30, 2)
		require.NoError(t, fresh.appendTo(t.Context(), l, shop))
		all = all.with(fresh)
	}
	require.NoError(t, compact(t, l, time.UnixMilli(int64((noon+1).Start())).Add(settleTime)))
	assert.Equal(t, 1+3, layerCount(t, l), "the second hour is not over")
	before, err := l.Files(t.Context(), shop, 0, schema.QueryLimit)
	require.NoError(t, err)
	require.NoError(t, compact(t, l, evening))
	assert.Equal(t, 2, layerCount(t, l))

	_, release, err := l.Pin(t.Context())
	require.NoError(t, err)
	tidy(t, l)
	release()
	require.NoError(t, l.Tidy(t.Context(), shop, evening))
	require.NoError(t, l.Tidy(t.Context(), shop, evening.Add(Linger-time.Second)))
	for _, f := range before {
		assert.FileExists(t, filepath.Join(l.Root, f.Key))
	}
	tidy(t, l)
	requireTidy(t, l)
	requireHolds(t, l, all)
	requireLibraryReads(t, l, all)

	tidy(t, l)
	store.failAt.Store(-1)
	tidy(t, l)
}

func TestALargeLayerIsNotRewrittenForAFewLatePoints(t *testing.T) {
	t.Parallel()
	merged := func(rows ...int64) int64 {
		var files []File
		for i, count := range rows {
			files = append(files, File{Key: fmt.Sprint(i, "-0"), Rows: count, From: noon.Start()})
		}
		return rowsOf(chooseMerge(files, evening)...)
	}
	assert.Zero(t, merged(50e6, 10))
	assert.EqualValues(t, 30, merged(20, 50e6, 10))
	assert.EqualValues(t, 70e6, merged(50e6, 20e6))
}

func TestDeleteTakesOnlyItsPoints(t *testing.T) {
	t.Parallel()
	dir, g := t.TempDir(), newGenerator(11, 3)
	l, _ := open(dir, tinySizes)
	all := g.history(60, 3)
	require.NoError(t, all.appendTo(t.Context(), l, shop))
	require.NoError(t, all.appendTo(t.Context(), l, schema.DefaultProject))
	others := len(all.distinct())
	for round := range 4 {
		from := noon.Start() + schema.UnixMilli(g.IntN(120)*60_000)
		to, victim := from+schema.UnixMilli(g.IntN(130)*60_000), pick(g, g.ids...)
		takes := func(id schema.SeriesID) bool { return id.Metric == victim.Metric || id.Resource.Low%5 == uint64(round) }
		require.NoError(t, l.Delete(t.Context(), shop, takes, from, to))
		all = all.where(func(id schema.SeriesID, at schema.UnixMilli) bool { return !takes(id) || at < from || at > to })
		requireHolds(t, l, all)

		version := l.table(shop).version
		require.NoError(t, l.Delete(t.Context(), shop, takes, from, to))
		assert.Equal(t, version, l.table(shop).version, "nothing was left to delete")
	}
	requireLibraryReads(t, l, all)
	require.NoError(t, l.Delete(t.Context(), shop, nil, noon.Start()+1, schema.QueryLimit))
	l, _ = open(dir, tinySizes)
	requireHolds(t, l, all.where(func(_ schema.SeriesID, at schema.UnixMilli) bool { return at == noon.Start() }))
	require.NoError(t, l.Expire(t.Context(), shop, noon.Day()+1))
	tidy(t, l)
	left, err := l.list(t.Context(), "shop/web/data/")
	require.NoError(t, err)
	assert.Empty(t, left)
	got, err := load(t.Context(), l, schema.DefaultProject, g.ids, 0, schema.QueryLimit)
	require.NoError(t, err)
	assert.Len(t, got, others)
}

func TestACompactionDoesNotBringBackWhatWasDeletedMeanwhile(t *testing.T) {
	t.Parallel()
	g := newGenerator(12, 1)
	l, _ := open(t.TempDir(), defaultSizes)
	first, second := g.history(9, 1), g.history(9, 1)
	require.NoError(t, first.appendTo(t.Context(), l, shop))
	require.NoError(t, second.appendTo(t.Context(), l, shop))
	c, err := l.Compact(t.Context(), shop, evening)
	require.NoError(t, err)
	isGauge := func(id schema.SeriesID) bool { return typeOf(id) == schema.Gauge }
	require.NoError(t, l.Delete(t.Context(), shop, isGauge, 0, schema.QueryLimit))
	require.ErrorIs(t, c.Commit(t.Context()), ErrOvertaken)
	c.Close()
	tidy(t, l)
	requireTidy(t, l)
	requireHolds(t, l, first.with(second).where(func(id schema.SeriesID, _ schema.UnixMilli) bool { return !isGauge(id) }))
}

// Each call of the store fails in turn: with and without taking effect, and with and without a restart after it.
func TestAFailureAtAnyStepLeavesEachPointOnce(t *testing.T) {
	t.Parallel()
	g := newGenerator(13, 1)
	first, second := g.history(4, 1), g.history(4, 1)
	isGauge := func(id schema.SeriesID) bool { return typeOf(id) == schema.Gauge }
	want := first.with(second).where(func(id schema.SeriesID, _ schema.UnixMilli) bool { return !isGauge(id) })
	for _, lands := range []bool{false, true} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprint("lands ", lands, ", restarts ", restarts), func(t *testing.T) {
				t.Parallel()
				for at, failed := int64(1), true; failed; at++ {
					dir := t.TempDir()
					l, store := open(dir, defaultSizes)
					store.Store, store.lands, failed = unsynced{Folder(dir)}, lands, false
					store.failAt.Store(at)
					for _, step := range []func() error{
						func() error { return first.appendTo(t.Context(), l, shop) },
						func() error { return first.with(second).appendTo(t.Context(), l, shop) },
						func() error { return compact(t, l, evening) },
						func() error { return l.Delete(t.Context(), shop, isGauge, 0, schema.QueryLimit) },
					} {
						if err := step(); err != nil {
							require.ErrorIs(t, err, errFault)
							if failed = true; restarts {
								l = New(l.Config)
							}
							require.NoError(t, step(), "call %d", at)
						}
					}
					store.failAt.Store(0)
					tidy(t, l)
					requireTidy(t, l)
					requireHolds(t, New(l.Config), want)
				}
			})
		}
	}
}

func TestAMovedLakeIsReadAndThenNamesItsNewPlace(t *testing.T) {
	t.Parallel()
	old, moved := filepath.Join(t.TempDir(), "old"), filepath.Join(t.TempDir(), "moved")
	all := newGenerator(14, 1).history(9, 30)
	l, _ := open(old, defaultSizes)
	require.NoError(t, all.appendTo(t.Context(), l, shop))
	require.NoError(t, os.Rename(old, moved))
	l, _ = open(moved, defaultSizes)
	requireHolds(t, l, all)
	tidy(t, l)
	requireTidy(t, l)
	s := l.table(shop).state.Load()
	require.Len(t, s.manifests, 2)
	for _, manifest := range s.manifests {
		assert.FileExists(t, manifest.FilePath())
	}
}

func TestATableThatIsNotOursIsLeftAlone(t *testing.T) {
	t.Parallel()
	dir, g := t.TempDir(), newGenerator(15, 1)
	one, _ := open(dir, defaultSizes)
	other, _ := open(dir, defaultSizes)
	first, second, third := g.history(5, 1), g.history(5, 1), g.history(5, 1)
	require.NoError(t, first.appendTo(t.Context(), one, shop))
	require.NoError(t, second.appendTo(t.Context(), other, shop))
	require.ErrorContains(t, third.appendTo(t.Context(), one, shop), "each server needs a lake of its own")
	require.NoError(t, third.appendTo(t.Context(), one, shop))
	require.ErrorContains(t, other.Tidy(t.Context(), shop, evening), "each server needs a lake of its own")
	requireHolds(t, other, first.with(second).with(third))

	require.NoError(t, os.CopyFS(filepath.Join(dir, "default/default"), os.DirFS(filepath.Join(dir, "shop/web"))))
	_, err := one.Files(t.Context(), schema.DefaultProject, 0, 0)
	require.ErrorContains(t, err, `another project ("shop/web")`)

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "shop/web/metadata")))
	require.ErrorContains(t, New(one.Config).Tidy(t.Context(), shop, evening), "has data files but no metadata")
}
