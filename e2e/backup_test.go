package e2e

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
)

// succeed runs a command to its end, and returns what it printed.
func succeed(t *testing.T, arguments ...string) string {
	t.Helper()
	p := launch(t, binary, arguments...)
	require.Zero(t, p.exitCode(t), p.output("stderr"))
	return strings.TrimSpace(p.output("stdout"))
}

func restoring(t *testing.T, dataDir string, more ...string) []string {
	return append([]string{"restore", "--data-dir", dataDir, "--clickhouse-library", chtest.Library(t)}, more...)
}

// killBoth leaves ClickHouse no time to finish what it was doing.
func (s *server) killBoth(t *testing.T) {
	t.Helper()
	pid := s.clickHousePID()
	require.NotZero(t, pid)
	s.signal(t, syscall.SIGKILL)
	_ = syscall.Kill(pid, syscall.SIGKILL)
	require.Equal(t, -1, s.exitCode(t))
}

// awaitFile spins, as the file may not last.
func awaitFile(t *testing.T, pattern string, writer *process) (found bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); writer.running(); time.Sleep(time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", pattern)
		if paths, _ := filepath.Glob(pattern); len(paths) > 0 {
			return true
		}
	}
	return false
}

func TestKillsDuringBackupsAndARestore(t *testing.T) {
	t.Parallel()
	backups := t.TempDir()
	h, random := newHistory("acme/shop", "web", 1), rand.New(rand.NewPCG(1, 0))
	s := serve(t, t.TempDir(), "--backup-dir", backups)
	for range 3 {
		h.send(t, s, 5)
		asking := launch(t, binary, "backup", "--url", s.http)
		awaitFile(t, filepath.Join(backups, "pieces", "partial-*"), asking)
		pause(random, 150*time.Millisecond)
		s.killBoth(t)
		asking.exitCode(t)
		s = serve(t, s.dataDir, "--backup-dir", backups)
		h.awaitAll(t, s)
	}
	h.send(t, s, 5)
	name := succeed(t, "backup", "--url", s.http)
	listed := succeed(t, "backup", "list", "--url", s.http)
	for _, line := range strings.Split(listed, "\n")[1:] {
		assert.Contains(t, succeed(t, "backup", "verify", "--backup-dir", backups, strings.Fields(line)[0]), "is whole")
	}
	assert.Regexp(t, regexp.QuoteMeta(name)+" +whole", listed)
	s.stop(t)
	assert.Equal(t, listed, succeed(t, "backup", "list", "--backup-dir", backups))
	partial, _ := filepath.Glob(filepath.Join(backups, "pieces", "partial-*"))
	assert.Empty(t, partial)
	dropped, _ := os.ReadDir(filepath.Join(s.dataDir, "clickhouse", "store", "metadata_dropped"))
	assert.Empty(t, dropped, "no snapshot is left")

	dir := t.TempDir()
	command := restoring(t, dir, "--config", writeYAML(t, "backup_dir: "+backups), name)
	cut := launch(t, binary, command...)
	require.True(t, awaitFile(t, filepath.Join(dir, "clickhouse", "store", "metadata", "gaugehouse", "points.sql"), cut))
	cut.signal(t, syscall.SIGKILL)
	require.Equal(t, -1, cut.exitCode(t))
	assert.Contains(t, refusal(t, dir), "restore into it has not finished")
	assert.Contains(t, succeed(t, command...), "Restored "+name)
	h.awaitAll(t, serve(t, dir))
}
