package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
)

const (
	patience = 30 * time.Second
	poll     = 20 * time.Millisecond
	// parentFlag, with a folder and a library, makes the test binary a parent to kill.
	parentFlag = "--be-a-parent"
)

func TestMain(m *testing.M) {
	RunChildIfAsked()
	if len(os.Args) == 4 && os.Args[1] == parentFlag {
		beAParent(Config{Dir: os.Args[2], Library: os.Args[3]})
		return
	}
	m.Run()
}

// beAParent prints its server's DSN and lives until its input closes.
func beAParent(cfg Config) {
	s, err := Start(context.Background(), cfg)
	if err != nil {
		panic(err)
	}
	fmt.Println(s.DSN())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func testConfig(t *testing.T) Config {
	t.Helper()
	library, err := Library(t.Context(), LibraryConfig{Path: os.Getenv("GAUGEHOUSE_CLICKHOUSE_LIBRARY"), Progress: os.Stderr})
	require.NoError(t, err)
	return Config{Dir: t.TempDir(), Library: library, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
}

func mustStart(t *testing.T, cfg Config) *Server {
	t.Helper()
	s, err := Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func connect(t *testing.T, dsn string) clickhouse.Conn {
	t.Helper()
	options, err := clickhouse.ParseDSN(dsn)
	require.NoError(t, err)
	conn, err := clickhouse.Open(options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func run(t *testing.T, conn clickhouse.Conn, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		require.NoError(t, conn.Exec(t.Context(), statement), statement)
	}
}

func scalar(t *testing.T, conn clickhouse.Conn, query string) string {
	t.Helper()
	var value string
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT assumeNotNull(toString(("+query+")))").Scan(&value), query)
	return value
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(poll) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

func storeRows(t *testing.T, dsn string) {
	t.Helper()
	run(t, connect(t, dsn),
		"CREATE DATABASE kept",
		"CREATE TABLE kept.t (n UInt64) ENGINE = MergeTree ORDER BY n",
		"INSERT INTO kept.t SELECT * FROM numbers(100)",
		"CREATE TABLE default.t (n UInt64) ENGINE = MergeTree ORDER BY n",
		"INSERT INTO default.t SELECT * FROM numbers(10)")
}

func requireRows(t *testing.T, dsn string) {
	t.Helper()
	conn := connect(t, dsn)
	require.Equal(t, "100", scalar(t, conn, "SELECT count() FROM kept.t"))
	require.Equal(t, "10", scalar(t, conn, "SELECT count() FROM default.t"))
}

func readPID(t *testing.T, dir string) int {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, pidFile))
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)
	return pid
}

func TestRunningServer(t *testing.T) {
	cfg := testConfig(t)
	t.Chdir(cfg.Dir)
	cfg.Dir = `a b/<c> & "d's" é`
	s := mustStart(t, cfg)
	conn := connect(t, s.DSN())

	t.Run("keeps its data in the folder", func(t *testing.T) {
		storeRows(t, s.DSN())
		require.DirExists(t, filepath.Join(cfg.Dir, dataDir, "metadata"))
		require.Equal(t, s.PID(), readPID(t, cfg.Dir))
	})
	t.Run("files are private", func(t *testing.T) {
		for _, name := range []string{"", configFile, usersFile, logFile, pidFile, dataDir, homeDir} {
			info, err := os.Stat(filepath.Join(cfg.Dir, name))
			require.NoError(t, err)
			require.Zero(t, info.Mode().Perm()&fs.FileMode(0o077), name)
		}
	})
	t.Run("refuses other credentials", func(t *testing.T) {
		for credentials, refusal := range map[string]string{
			user + ":wrong": "Authentication failed",
			user:            "Authentication failed",
			"default":       "overflown session count",
		} {
			stranger := connect(t, "clickhouse://"+credentials+"@"+s.endpoint.addr())
			require.ErrorContains(t, stranger.Exec(t.Context(), "SELECT 1"), refusal, credentials)
		}
	})
	t.Run("survives a client of another protocol", func(t *testing.T) {
		c, err := net.Dial("tcp", s.endpoint.addr())
		require.NoError(t, err)
		_, err = io.WriteString(c, "GET / HTTP/1.0\r\n\r\n")
		require.NoError(t, err)
		_, _ = io.Copy(io.Discard, c)
		require.NoError(t, c.Close())
		require.NoError(t, conn.Ping(t.Context()))
	})
	t.Run("is in UTC and logs no queries", func(t *testing.T) {
		require.Equal(t, "UTC", scalar(t, conn, "SELECT serverTimezone()"))
		run(t, conn, "SYSTEM FLUSH LOGS")
		require.Equal(t, "0", scalar(t, conn, "SELECT count() FROM system.tables WHERE database = 'system' AND engine LIKE '%MergeTree'"))
	})
	t.Run("merges and expires by itself", func(t *testing.T) {
		run(t, conn,
			"CREATE TABLE merged (n UInt64) ENGINE = MergeTree ORDER BY n",
			"CREATE TABLE expired (at DateTime) ENGINE = MergeTree ORDER BY at TTL at + INTERVAL 1 DAY",
			"INSERT INTO expired SELECT now() - number * 86400 FROM numbers(5)")
		for range 12 {
			run(t, conn, "INSERT INTO merged SELECT * FROM numbers(100)")
		}
		waitFor(t, "a merge", func() bool {
			return scalar(t, conn, "SELECT count() FROM system.parts WHERE table = 'merged' AND active AND level > 0") != "0"
		})
		waitFor(t, "expiry", func() bool { return scalar(t, conn, "SELECT count() FROM expired") == "1" })
	})
	t.Run("mutates and optimizes", func(t *testing.T) {
		run(t, conn,
			"ALTER TABLE merged DELETE WHERE n >= 50 SETTINGS mutations_sync = 1",
			"OPTIMIZE TABLE merged FINAL",
			"SYSTEM STOP MERGES merged")
		require.Equal(t, "600", scalar(t, conn, "SELECT count() FROM merged"))
	})
	t.Run("gives memory back when idle", func(t *testing.T) {
		require.Contains(t, scalar(t, conn, "SELECT * FROM system.jemalloc_stats"), "opt.background_thread: true")
	})
	t.Run("leaves SIGINT and SIGTERM to its parent", func(t *testing.T) {
		require.NoError(t, syscall.Kill(s.PID(), syscall.SIGINT))
		require.NoError(t, syscall.Kill(s.PID(), syscall.SIGTERM))
		run(t, conn, "SELECT sleep(0.3)")
	})
	t.Run("shares its folder with no other", func(t *testing.T) {
		_, err := Start(t.Context(), cfg)
		require.ErrorContains(t, err, "in use by another gaugehouse")
		require.Equal(t, s.PID(), readPID(t, cfg.Dir))
	})
	t.Run("closes twice and starts again", func(t *testing.T) {
		pid := s.PID()
		require.NoError(t, s.Close())
		require.NoError(t, s.Close())
		require.Zero(t, s.Restarts())
		require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
		require.NoFileExists(t, filepath.Join(cfg.Dir, pidFile))
		// ClickHouse removes this only when it stops cleanly.
		require.NoFileExists(t, filepath.Join(cfg.Dir, dataDir, "status"))

		next := mustStart(t, cfg)
		require.NotEqual(t, s.endpoint.password, next.endpoint.password)
		requireRows(t, next.DSN())
	})
}

func TestKilledChildIsRestarted(t *testing.T) {
	cfg := testConfig(t)
	s := mustStart(t, cfg)
	dsn := s.DSN()
	storeRows(t, dsn)
	for kills := int64(1); kills <= 2; kills++ {
		pid := s.PID()
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		waitFor(t, "a restart", func() bool { return s.Restarts() == kills })
		require.NotEqual(t, pid, s.PID())
		require.Equal(t, s.PID(), readPID(t, cfg.Dir))
		require.Equal(t, dsn, s.DSN())
		requireRows(t, dsn)
	}
}

func TestKilledParentIsReplaced(t *testing.T) {
	cfg := testConfig(t)
	parent := exec.CommandContext(t.Context(), os.Args[0], parentFlag, cfg.Dir, cfg.Library)
	parent.Stderr = os.Stderr
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	out, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	dsn, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	dsn = strings.TrimSpace(dsn)
	storeRows(t, dsn)
	orphan := readPID(t, cfg.Dir)

	require.NoError(t, parent.Process.Kill())
	s := mustStart(t, cfg)
	require.Error(t, parent.Wait())
	require.NotEqual(t, orphan, s.PID())
	require.ErrorIs(t, connect(t, dsn).Ping(t.Context()), syscall.ECONNREFUSED)
	requireRows(t, s.DSN())
}

func TestBusyPortIsSkipped(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, l.Close()) }()
	busy := l.Addr().(*net.TCPAddr).Port
	cfg := testConfig(t)

	t.Run("taken before the start", func(t *testing.T) {
		tries := 0
		s, err := start(t.Context(), cfg, func() int {
			if tries++; tries == 1 {
				return busy
			}
			return randomPort()
		})
		require.NoError(t, err)
		require.NotEqual(t, busy, s.endpoint.port)
		require.NoError(t, s.Close())
	})
	t.Run("taken during the start", func(t *testing.T) {
		e := endpoint{port: busy, password: "unused"}
		p := spawnOn(t, cfg, e)
		require.ErrorIs(t, p.awaitReady(t.Context(), e), errPortBusy)
	})
}

// spawnOn runs a child with no supervisor.
func spawnOn(t *testing.T, cfg Config, e endpoint) *process {
	t.Helper()
	f, err := openFolder(t.Context(), cfg.Dir)
	require.NoError(t, err)
	require.NoError(t, f.writeConfig(e))
	p, err := spawn(f, cfg.Library)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.kill()
		require.NoError(t, f.close())
	})
	return p
}

func TestHungChildIsKilledAtTheDeadline(t *testing.T) {
	p := spawnOn(t, testConfig(t), endpoint{port: randomPort(), password: "unused"})
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGSTOP))
	require.ErrorContains(t, p.stop(100*time.Millisecond), "was killed")
	require.ErrorIs(t, syscall.Kill(p.pid(), 0), syscall.ESRCH)
}

func TestFailedStartNamesItsCause(t *testing.T) {
	t.Run("not a library", func(t *testing.T) {
		cfg := testConfig(t)
		cfg.Library = filepath.Join(t.TempDir(), libraryName)
		require.NoError(t, os.WriteFile(cfg.Library, []byte("text"), 0o600))
		_, err := Start(t.Context(), cfg)
		require.ErrorContains(t, err, "load the ClickHouse library")
		require.NoFileExists(t, filepath.Join(cfg.Dir, pidFile))
	})
	t.Run("damaged metadata", func(t *testing.T) {
		cfg := testConfig(t)
		metadata := filepath.Join(cfg.Dir, dataDir, "metadata")
		require.NoError(t, os.MkdirAll(metadata, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(metadata, "damaged.sql"), []byte("ATTACH nonsense"), 0o600))
		_, err := Start(t.Context(), cfg)
		require.ErrorContains(t, err, "Syntax error")
	})
	t.Run("cancelled", func(t *testing.T) {
		cfg := testConfig(t)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := Start(ctx, cfg)
		require.ErrorIs(t, err, context.Canceled)
	})
}

// ClickHouse changes the mode of its history file, so that must be one of its own.
func TestHistoryStaysInItsFolder(t *testing.T) {
	cfg := testConfig(t)
	require.NoError(t, mustStart(t, cfg).Close())
	require.FileExists(t, filepath.Join(cfg.Dir, homeDir, "history"))
}

func TestFrozenChildIsReplaced(t *testing.T) {
	cfg := testConfig(t)
	cfg.patience = time.Second
	s := mustStart(t, cfg)
	storeRows(t, s.DSN())
	require.NoError(t, syscall.Kill(s.PID(), syscall.SIGSTOP))
	waitFor(t, "a restart", func() bool { return s.Restarts() > 0 })
	requireRows(t, s.DSN())
}
