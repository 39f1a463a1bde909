package buffer

import (
	"bytes"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func open(t *testing.T, dir string) (*Buffer, []Ticket) {
	t.Helper()
	var found []Ticket
	b, err := Open(dir, slog.Default(), func(ticket Ticket) { found = append(found, ticket) })
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b, found
}

func add(t *testing.T, b *Buffer, content []byte) Sequence {
	t.Helper()
	sequence, err := b.Append(entry.Header{Project: schema.DefaultProject, Points: 1}, content)
	assert.NoError(t, err)
	return sequence
}

func contents(t *testing.T, b *Buffer) (all []string) {
	t.Helper()
	require.NoError(t, b.Scan(b.Released(), func(_ Ticket, content []byte) bool {
		all = append(all, string(content))
		return true
	}))
	return all
}

func TestOnlyUnreleasedEntriesComeBackAfterARestart(t *testing.T) {
	dir := t.TempDir()
	b, _ := open(t, dir)
	first := add(t, b, []byte("one"))
	header := entry.Header{Project: schema.Project{Tenant: "shop", Name: "web"}, Generation: 2, Points: 3, Earliest: -4, Latest: 5}
	second, err := b.Append(header, []byte("two"))
	require.NoError(t, err)
	require.NoError(t, b.Release(first))
	require.NoError(t, b.Close())
	_, err = b.Append(header, []byte("late"))
	require.ErrorIs(t, err, errClosed)

	b, found := open(t, dir)
	require.Equal(t, []Ticket{{Sequence: second, Size: 3, Header: header}}, found)
	require.Greater(t, add(t, b, []byte("three")), second)
	require.Equal(t, []string{"two", "three"}, contents(t, b))
}

func TestConcurrentWritersEachGetTheirOwnSequence(t *testing.T) {
	b, _ := open(t, t.TempDir())
	var written sync.Map
	var writers sync.WaitGroup
	for writer := range 2 * maxGroup {
		writers.Go(func() {
			content := bytes.Repeat([]byte{byte(writer)}, 1+writer)
			written.Store(add(t, b, content), content)
		})
	}
	writers.Wait()
	next := Sequence(1)
	require.NoError(t, b.Scan(0, func(ticket Ticket, content []byte) bool {
		want, _ := written.Load(ticket.Sequence)
		require.Equal(t, next, ticket.Sequence)
		require.Equal(t, want, content)
		next++
		return true
	}))
	require.EqualValues(t, 2*maxGroup+1, next)
}

func diskUsed(t *testing.T, dir string) (used int64) {
	t.Helper()
	require.NoError(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			used += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return err
	}))
	return used
}

// They lie in Badger's tree, which by default stops taking writes at 15 tables that are not merged.
func TestABacklogOfSmallEntriesDoesNotStall(t *testing.T) {
	t.Parallel()
	const writers, each = 500, 500
	dir := t.TempDir()
	b, _ := open(t, dir)
	var writing sync.WaitGroup
	for range writers {
		writing.Go(func() {
			for range each {
				add(t, b, make([]byte, 200))
			}
		})
	}
	writing.Wait()
	require.NoError(t, b.Close())
	tables, err := filepath.Glob(filepath.Join(dir, "*", "*.sst"))
	require.NoError(t, err)
	require.Greater(t, len(tables), 15)
	b, _ = open(t, dir)
	require.Equal(t, writers*each, len(contents(t, b)))
}

func TestDiskSpaceComesBackAndNothingElseGoesWithIt(t *testing.T) {
	dir := t.TempDir()
	b, _ := open(t, dir)
	large := make([]byte, rotateBytes/2)
	first := add(t, b, large)
	add(t, b, large)
	third := add(t, b, []byte("third"))
	require.NoError(t, b.Release(first))
	fourth := add(t, b, []byte("fourth"))
	require.Len(t, b.segments, 2)
	require.NoError(t, b.Close())

	b, found := open(t, dir)
	require.Len(t, found, 3)
	require.Equal(t, []string{"third", "fourth"}, contents(t, b)[1:])
	require.Greater(t, diskUsed(t, dir), int64(rotateBytes))
	require.NoError(t, b.Release(third))
	require.Less(t, diskUsed(t, dir), int64(1<<20))
	require.Equal(t, []string{"fourth"}, contents(t, b))
	require.NoError(t, b.Release(fourth))
	require.NoError(t, b.Close())

	b, found = open(t, dir)
	require.Empty(t, found)
	require.Greater(t, add(t, b, []byte("fifth")), fourth)
}

func TestWhatACrashLeavesBehindIsCleared(t *testing.T) {
	dir := t.TempDir()
	b, _ := open(t, dir)
	add(t, b, []byte("kept"))
	segmentDir := b.segments[0].dir
	require.NoError(t, b.Close())
	halfDropped := filepath.Join(dir, "0000000000"+droppedSuffix)
	require.NoError(t, os.Mkdir(halfDropped, 0o700))
	for _, name := range []string{"00009.mem", "000009.vlog"} {
		require.NoError(t, os.WriteFile(filepath.Join(segmentDir, name), nil, 0o600))
	}

	b, _ = open(t, dir)
	require.Equal(t, []string{"kept"}, contents(t, b))
	require.NoDirExists(t, halfDropped)
}

func TestEntriesOfANewerVersionAreRefusedAndKept(t *testing.T) {
	dir := t.TempDir()
	b, _ := open(t, dir)
	key := Ticket{Sequence: 1}.Key()
	key[ticketPrefix]++
	require.NoError(t, b.newest().update(func(txn *badger.Txn) error { return txn.Set(key, []byte("future")) }))
	require.NoError(t, b.Close())
	for range 2 {
		_, err := Open(dir, slog.Default(), func(Ticket) {})
		require.ErrorIs(t, err, entry.ErrNewer)
	}
}

func TestASecondProcessCannotOpenTheBuffer(t *testing.T) {
	dir := t.TempDir()
	open(t, dir)
	_, err := Open(dir, slog.Default(), func(Ticket) {})
	require.ErrorContains(t, err, "in use by another gaugehouse")
}

func TestTooLittleDiskIsAnError(t *testing.T) {
	require.ErrorContains(t, checkSpace(t.TempDir(), math.MaxInt64), "the buffer's disk is full")
}
