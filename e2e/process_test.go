package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience only turns a hang into a failure. No test depends on being quick.
const patience = 2 * time.Minute

// process is a program that runs no longer than its test.
type process struct {
	cmd    *exec.Cmd
	dir    string // holds its output
	exited chan struct{}
}

// launch hides the user's own settings of Gaugehouse, but for where the library is.
func launch(t *testing.T, program string, arguments ...string) *process {
	t.Helper()
	p := &process{cmd: exec.Command(program, arguments...), dir: t.TempDir(), exited: make(chan struct{})}
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GAUGEHOUSE_") && !strings.HasPrefix(variable, "GAUGEHOUSE_CLICKHOUSE_LIBRARY=")
	})
	create := func(name string) *os.File {
		file, err := os.Create(filepath.Join(p.dir, name))
		require.NoError(t, err)
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	p.cmd.Stdout, p.cmd.Stderr = create("stdout"), create("stderr")
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome.
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		select {
		case <-p.exited:
		case <-time.After(patience):
			t.Errorf("%s ignored SIGTERM", program)
			_ = p.cmd.Process.Kill()
			<-p.exited
		}
		if log := p.output("stderr"); t.Failed() && log != "" {
			t.Logf("%s (pid %d) logged:\n%s", program, p.cmd.Process.Pid, log)
		}
	})
	return p
}

// output returns what has been written to "stdout" or "stderr" so far.
func (p *process) output(stream string) string {
	text, _ := os.ReadFile(filepath.Join(p.dir, stream))
	return string(text)
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// await returns the groups of a pattern, once the running process has printed it.
func (p *process) await(t *testing.T, stream, pattern string) (groups []string) {
	t.Helper()
	compiled := regexp.MustCompile(pattern)
	waitFor(t, "the output "+pattern, func() bool {
		require.True(t, p.running(), "%s has exited", p.cmd.Path)
		groups = compiled.FindStringSubmatch(p.output(stream))
		return groups != nil
	})
	return groups[1:]
}

// exitCode waits for the exit. It is -1 after a fatal signal.
func (p *process) exitCode(t *testing.T) int {
	t.Helper()
	waitFor(t, "the exit of "+p.cmd.Path, func() bool { return !p.running() })
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) signal(t *testing.T, signal syscall.Signal) {
	t.Helper()
	require.NoError(t, p.cmd.Process.Signal(signal))
}

// stop requires a clean exit on SIGTERM.
func (p *process) stop(t *testing.T) {
	t.Helper()
	p.signal(t, syscall.SIGTERM)
	require.Zero(t, p.exitCode(t))
}

// waitFor polls on the test's own goroutine, so done may fail the test.
func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}
