package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
)

// ErrBusy marks a folder that is being changed.
var ErrBusy = errors.New("another backup is being made or removed")

// lock is held for every change of the folder, which it creates if need be.
func (f Folder) lock() (unlock func(), err error) {
	if err := durable.MakeDir(string(f)); err != nil {
		return nil, err
	}
	// An external ClickHouse writes the pieces, so they get whatever access the folder was given.
	if err := os.Mkdir(f.path(piecesDir), 0o700); err == nil {
		info, err := os.Stat(string(f))
		if err != nil {
			return nil, err
		}
		_ = os.Chmod(f.path(piecesDir), info.Mode()) // Some file systems have no modes.
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	lock := flock.New(f.path("lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", f, err)
	} else if !locked {
		return nil, ErrBusy
	}
	return func() { _ = lock.Close() }, nil
}

// Delete removes a backup, and the pieces that no other needs.
func (f Folder) Delete(name string) error {
	if _, err := f.Describe(name); err != nil {
		return err
	}
	unlock, err := f.lock()
	if err != nil {
		return err
	}
	defer unlock()
	return errors.Join(os.Remove(f.path(name+manifestSuffix)), f.sweep())
}

// prune leaves the latest whole backups of a source, and all of others. With keep 0 it leaves all.
func (f Folder) prune(source string, keep int) error {
	if keep == 0 {
		return nil
	}
	all, err := f.List()
	for _, info := range slices.Backward(all) {
		switch {
		case info.Source != source:
		case keep == 0:
			err = errors.Join(err, os.Remove(f.path(info.Name+manifestSuffix)))
		case info.State == Whole:
			keep--
		}
	}
	return err
}

// sweep removes the pieces that no manifest lists. While one cannot be read, it removes only unfinished ones.
func (f Folder) sweep() error {
	// A manifest must not come back, after a loss of power, without its pieces.
	if err := durable.SyncDir(string(f)); err != nil {
		return err
	}
	names, err := f.names()
	if err != nil {
		return err
	}
	used, known := map[string]bool{}, true
	for _, name := range names {
		m, err := f.Read(name)
		if err != nil {
			known = false
			continue
		}
		for _, p := range m.pieces() {
			used[filepath.Base(f.pathOf(p))] = true
		}
	}
	entries, err := os.ReadDir(f.path(piecesDir))
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, partialPrefix) || known && !used[name] && validSHA256.MatchString(strings.TrimSuffix(name, ".tar")) {
			err = errors.Join(err, os.Remove(f.path(piecesDir, name)))
		}
	}
	return err
}
