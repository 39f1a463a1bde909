package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSignalDrainsTheBuffer(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*testing.T, *server){
		"SIGTERM": func(t *testing.T, s *server) { s.signal(t, syscall.SIGTERM) },
		"SIGINT":  func(t *testing.T, s *server) { s.signal(t, syscall.SIGINT) },
		// As when a process group is signalled, and make passes the signal on as well.
		"SIGTERM twice": func(t *testing.T, s *server) {
			s.signal(t, syscall.SIGTERM)
			waitFor(t, "the exit", func() bool { return s.cmd.Process.Signal(syscall.SIGTERM) != nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, t.TempDir())
			clickHouse := s.clickHousePID()
			require.Positive(t, clickHouse)
			h := newHistory("acme/shop", "web", 1)
			h.send(t, s, 100) // So many points would wait for over a minute.
			stop(t, s)
			require.Zero(t, s.exitCode(t))
			require.ErrorIs(t, syscall.Kill(clickHouse, 0), syscall.ESRCH, "ClickHouse outlived the server")

			buffer := filepath.Join(s.dataDir, "buffer")
			require.DirExists(t, buffer)
			require.NoError(t, os.RemoveAll(buffer))
			require.NoError(t, h.checkAll(serve(t, s.dataDir)))
		})
	}
}
