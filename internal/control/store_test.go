package control_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/control"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func connect(t *testing.T) *storage.Client {
	db, err := storage.Open(chtest.DSN(t))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	require.NoError(t, db.Migrate(t.Context()))
	return db
}

// open also returns what a watcher of the store has seen.
func open(t *testing.T, dir string, db *storage.Client) (*control.Store, map[string]string) {
	s, err := control.Open(dir, db, slog.Default())
	require.NoError(t, err)
	seen := map[string]string{}
	s.Watch("k", func(key, value string) {
		if seen[key] = value; value == "" {
			delete(seen, key)
		}
	})
	return s, seen
}

func TestProcessesAgree(t *testing.T) {
	db, dir := connect(t), t.TempDir()
	first, _ := open(t, dir, db)
	second, seen := open(t, t.TempDir(), db)
	const awkward = "'\\%\x00é\n"
	first.Set("k", awkward, awkward)
	first.Set("k", "revoked", "v")
	first.Set("other", "x", "v")
	require.False(t, first.Add("k", "revoked", "again"))
	require.NoError(t, first.Sync(t.Context()))
	require.False(t, second.Informed())
	require.NoError(t, second.Sync(t.Context()))
	require.True(t, second.Informed())
	require.Equal(t, map[string]string{awkward: awkward, "revoked": "v"}, seen)

	// The process dies with the deletion unsent, and the next must not take the old value back.
	first.Set("k", "revoked", "")
	require.NoError(t, first.Save())
	first, seenAfter := open(t, dir, db)
	require.NoError(t, first.Sync(t.Context()))
	require.NoError(t, second.Sync(t.Context()))
	require.Equal(t, map[string]string{awkward: awkward}, seenAfter)
	require.Equal(t, seenAfter, seen)
}

func TestLocalCopy(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "state.jsonl")
	s, _ := open(t, dir, nil)
	for i := range 20 {
		s.Set("k", "a", fmt.Sprint(i))
		require.NoError(t, s.Save())
	}
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.LessOrEqual(t, strings.Count(string(text), "\n"), 3)

	require.NoError(t, os.WriteFile(path, []byte(`{"kind":"k","key":"a","value":"19","version":1}`+"\n"+`{"kind":"k","key":"cut sh`), 0o600))
	s, _ = open(t, dir, nil)
	s.Set("k", "b", "v")
	require.NoError(t, s.Save())
	_, seen := open(t, dir, nil)
	require.Equal(t, map[string]string{"a": "19", "b": "v"}, seen)

	require.NoError(t, os.RemoveAll(dir))
	s.Set("k", "a", "")
	require.Error(t, s.Save())
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, s.Save())
	_, seen = open(t, dir, nil)
	require.Equal(t, map[string]string{"b": "v"}, seen)

	require.NoError(t, os.WriteFile(path, append([]byte("damaged\n"), text...), 0o600))
	_, err = control.Open(dir, nil, slog.Default())
	require.ErrorContains(t, err, "state.jsonl, line 1")
}

func TestEventsOutliveACrashAndAreListedByScope(t *testing.T) {
	db, dir := connect(t), t.TempDir()
	s, _ := open(t, dir, db)
	for _, scopes := range []string{"a/x", "a/*", "a/x b/x", "*", "ab/x"} {
		s.Record(control.Event{Caller: "c", Action: "a", Scopes: strings.Fields(scopes), Detail: scopes})
	}
	require.NoError(t, s.Save())
	for within, want := range map[string][]string{
		"*": {"ab/x", "*", "a/x b/x", "a/*", "a/x"}, "a/*": {"a/*", "a/x"}, "a/x b/*": {"a/x b/x", "a/x"}, "b/x": nil,
	} {
		s, _ = open(t, dir, db) // Each sends them again.
		var got []string
		for before := (time.Time{}); ; {
			page, err := s.Events(t.Context(), strings.Fields(within), before, 2)
			require.NoError(t, err)
			if len(page) == 0 {
				break
			}
			for _, e := range page {
				got, before = append(got, e.Detail), e.Time
			}
		}
		require.Equal(t, want, got, within)
	}
}
