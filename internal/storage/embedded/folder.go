package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/bucket"
)

// What a Server keeps in its folder.
const (
	configFile     = "config.xml"
	usersFile      = "users.xml"
	dataDir        = "store"
	bucketDir      = "bucket"
	homeDir        = "home"
	logFile        = "clickhouse.log"
	pidFile        = "clickhouse.pid"
	parentLockFile = "supervisor.lock"
	childLockFile  = "clickhouse.lock"
)

const (
	lockPoll = 20 * time.Millisecond
	// Long enough for a parent that has just been killed to finish dying.
	parentLockWait = 2 * time.Second
	childLockWait  = orphanTimeout + 20*time.Second
)

// A folder is a directory that only this Server and its child may use.
type folder struct {
	dir        string
	parentLock *os.File
	// Every child inherits childLock, so it stays held while an orphan lives.
	childLock *os.File
	// gateway is nil without a bucket, and backups is empty without a folder for them.
	gateway *bucket.Gateway
	backups string
}

// openFolder creates and locks dir. It refuses one that another Server has,
// and waits for the child of one that was killed.
func openFolder(ctx context.Context, dir string) (*folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	if err := durable.MakeDir(f.path(homeDir)); err != nil {
		return nil, err
	}
	if f.parentLock, err = f.lock(ctx, parentLockFile, parentLockWait, "another gaugehouse"); err != nil {
		return nil, err
	}
	if f.childLock, err = f.lock(ctx, childLockFile, childLockWait, "an earlier ClickHouse (see "+pidFile+")"); err != nil {
		return nil, errors.Join(err, f.parentLock.Close())
	}
	return f, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// lock returns a file that holds a lock until every copy of it is closed.
func (f *folder) lock(ctx context.Context, name string, wait time.Duration, holder string) (*os.File, error) {
	file, err := os.OpenFile(f.path(name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("%s is in use by %s", f.dir, holder))
	defer cancel()
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("lock %s: %w", file.Name(), err), file.Close())
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), file.Close())
		case <-time.After(lockPoll):
		}
	}
}

func (f *folder) close() error {
	if f.gateway != nil {
		f.gateway.Close()
	}
	f.removePID()
	return errors.Join(f.childLock.Close(), f.parentLock.Close())
}

// writePID replaces the pid file in one step, so a reader never finds it empty.
func (f *folder) writePID(pid int) error {
	return durable.WriteFile(f.path(pidFile), strings.NewReader(strconv.Itoa(pid)+"\n"))
}

// removePID keeps operators from signalling a number that has been reused.
func (f *folder) removePID() { _ = os.Remove(f.path(pidFile)) }

// SyncTable makes the names of a table's parts and mutations durable, or with no table those of all.
// ClickHouse 26.7 syncs a new part's own folder, but not the one in which it then renames it.
func (s *Server) SyncTable(database, table string) error {
	root := s.folder.path(filepath.Join(dataDir, "data", database))
	tables := []string{table}
	if table == "" {
		tables, _ = fs.Glob(os.DirFS(root), "*") // The pattern is valid.
	}
	for _, table := range tables {
		// One with no folder is in memory.
		if err := durable.SyncDir(filepath.Join(root, table)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
