package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
)

const (
	// Loading many parts from a cold disk takes minutes.
	startTimeout = 5 * time.Minute
	readyPoll    = 20 * time.Millisecond
	stopTimeout  = 5 * time.Second
	// Short, because the next parent waits for it. A kill loses no synced insert.
	orphanTimeout = 3 * time.Second
)

// A process is one run of the child.
type process struct {
	cmd      *exec.Cmd
	terminal *os.File
	output   tail
	log      logCursor
	exited   chan struct{} // closed once it is reaped and its output is read
}

// startProcess returns a child that answers at e, or else leaves none.
func startProcess(ctx context.Context, f *folder, library string, e endpoint) (*process, error) {
	if err := e.checkFree(); err != nil {
		return nil, err
	}
	if err := f.writeConfig(e); err != nil {
		return nil, err
	}
	p, err := spawn(f, library)
	if err != nil {
		return nil, err
	}
	err = f.writePID(p.pid())
	if err == nil {
		err = p.awaitReady(ctx, e)
	}
	if err != nil {
		p.kill()
		return nil, fmt.Errorf("%w%s", err, p.lastWords())
	}
	return p, nil
}

func spawn(f *folder, library string) (*process, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	terminal, tty, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("open a pseudo-terminal: %w", err)
	}
	defer func() { _ = tty.Close() }()
	childsEnd, lifeline, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, terminal.Close())
	}
	defer func() { _ = childsEnd.Close() }()

	p := &process{
		cmd: &exec.Cmd{
			Path:        self,
			Args:        []string{os.Args[0], childFlag, library, f.path(configFile)},
			Dir:         f.path(homeDir),
			Env:         environment(f),
			Stdin:       tty,
			Stdout:      tty,
			Stderr:      tty,
			ExtraFiles:  []*os.File{childsEnd, f.childLock},
			SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		},
		terminal: terminal,
		log:      endOfLog(f.path(logFile)),
		exited:   make(chan struct{}),
	}
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, terminal.Close(), lifeline.Close())
	}
	go func() {
		defer close(p.exited)
		_, _ = io.Copy(&p.output, terminal) // until the child ends
		_ = p.cmd.Wait()                    // the result is in ProcessState
		_ = terminal.Close()
		_ = lifeline.Close()
	}()
	return p, nil
}

// environment inherits nothing: the child must find no credentials or settings
// of the user's.
func environment(f *folder) []string {
	return []string{
		"HOME=" + f.path(homeDir),
		"AWS_EC2_METADATA_DISABLED=true",
		"TZ=UTC",
		"TERM=dumb",
		// Without the thread, an idle server keeps its peak memory for good.
		"JE_MALLOC_CONF=background_thread:true,max_background_threads:1",
	}
}

// executable returns this program, on Linux even if its file has been replaced.
func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// awaitReady watches three things, because a failed start exits with 0 and a
// busy port leaves the child alive.
func (p *process) awaitReady(ctx context.Context, e endpoint) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := e.ping(ctx)
		if err == nil {
			return nil
		}
		if strings.Contains(p.output.String(), "Address already in use") {
			return fmt.Errorf("%s: %w", e.addr(), errPortBusy)
		}
		select {
		case <-p.exited:
			return fmt.Errorf("it ended before it was ready (%s)", p.cmd.ProcessState)
		case <-ctx.Done():
			return fmt.Errorf("%w while waiting for it to answer (%w)", ctx.Err(), err)
		case <-time.After(readyPoll):
		}
	}
}

// killWhenFrozen ends a child that answers no ping for as long as patience.
// It returns when the child has exited or ctx is done.
func (p *process) killWhenFrozen(ctx context.Context, e endpoint, patience time.Duration) (killed bool) {
	for answered := time.Now(); ; {
		select {
		case <-ctx.Done():
			return false
		case <-p.exited:
			return false
		case <-time.After(patience / 4):
		}
		if e.ping(ctx) == nil {
			answered = time.Now()
		} else if ctx.Err() == nil && time.Since(answered) > patience {
			p.kill()
			return true
		}
	}
}

// stop asks ClickHouse to end, and kills it if that takes longer than timeout.
func (p *process) stop(timeout time.Duration) error {
	deadline := time.After(timeout)
	for {
		// Hanging up would skip part of its shutdown. The word is repeated because
		// a prompt that is still being set up may discard it.
		_, _ = p.terminal.WriteString("exit\n") // fails only if it has exited
		select {
		case <-p.exited:
			return nil
		case <-deadline:
			p.kill()
			return fmt.Errorf("ClickHouse did not stop within %s and was killed", timeout)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has exited
	<-p.exited
}

// lastWords returns the end of this run's output and log, to follow a message.
func (p *process) lastWords() string {
	var words string
	if s := p.output.String(); s != "" {
		words += "\nClickHouse's output:\n" + s
	}
	if s := p.log.tail(); s != "" {
		words += "\n" + p.log.path + ":\n" + s
	}
	return words
}
