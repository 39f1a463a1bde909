package embedded

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/ebitengine/purego"
)

// childFlag starts the child's arguments. A program that forgot RunChildIfAsked
// refuses it as an unknown flag, rather than starting children of its own.
const childFlag = "--embedded-clickhouse"

// lifelineFD is the child's end of a pipe that closes when its parent ends.
const lifelineFD = 3

// RunChildIfAsked turns this process into ClickHouse, and never returns, if a
// Server started it for that. Call it first in main and in TestMain.
func RunChildIfAsked() {
	if len(os.Args) != 4 || os.Args[1] != childFlag {
		return
	}
	if err := runChild(os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runChild(library, config string) error {
	runtime.LockOSThread()
	// A service manager signals the whole group, but the parent still needs
	// ClickHouse to drain its buffer.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE) // as a server does: a client may go at any time
	syscall.Umask(0o077)
	go exitWhenOrphaned()
	debug.FreeOSMemory() // what the program's package initialisers left

	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("load the ClickHouse library: %w", err)
	}
	symbol, err := purego.Dlsym(handle, "chdb_query_cmdline")
	if err != nil {
		return fmt.Errorf("%s is not the ClickHouse library: %w", library, err)
	}
	var clickhouseLocal func(argc int32, argv **byte) uintptr
	purego.RegisterFunc(&clickhouseLocal, symbol)

	argv, err := syscall.SlicePtrFromStrings([]string{
		"clickhouse",
		"--config-file=" + config,
		"--log-level=warning",
		// Unless it is interactive, one bad connection aborts the server.
		"--interactive",
		"--disable_suggestion",
		// In its own home, and not /dev/null: it makes this file private, which as root would succeed.
		"--history_file=history",
		"--query=SYSTEM START LISTEN TCP",
	})
	if err != nil {
		return err
	}
	clickhouseLocal(int32(len(argv)-1), &argv[0])
	runtime.KeepAlive(argv)
	return nil
}

// exitWhenOrphaned bounds the stop that begins when the parent's end of
// the terminal closes, as no parent is left to enforce a deadline.
func exitWhenOrphaned() {
	_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
	time.Sleep(orphanTimeout)
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
}
