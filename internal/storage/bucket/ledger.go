package bucket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
)

// The folders of a ledger. The last three have a file for each object.
const (
	// records is ClickHouse's: for each file of each part, a list of its objects.
	records = "records"
	// written objects may be in the bucket. No others are ever taken for orphans, so a bucket can be shared.
	written = "written"
	// kept objects have their content here.
	kept = "kept"
	// doomed objects wait to be deleted.
	doomed = "doomed"
)

const (
	requestsAtOnce = 8
	objectTimeout  = 2 * time.Minute
)

// ledger is what the local disk knows of the bucket.
type ledger struct{ dir string }

// RecordsDir returns where ClickHouse must keep the disk's metadata, for a gateway in dir.
func RecordsDir(dir string) string { return filepath.Join(dir, records) }

// InUse reports whether ClickHouse has parts in the bucket of a gateway in dir.
func InUse(dir string) (used bool, err error) {
	err = ledger{dir}.eachObject(func(string, string) error {
		used = true
		return fs.SkipAll
	})
	return used, err
}

func (l ledger) open() (err error) {
	for _, folder := range []string{records, written, kept, doomed} {
		err = errors.Join(err, durable.MakeDir(filepath.Join(l.dir, folder)))
	}
	return err
}

func (l ledger) path(folder, key string) string {
	return filepath.Join(l.dir, folder, strings.ReplaceAll(key, "/", "-"))
}

func (l ledger) has(folder, key string) bool {
	_, err := os.Stat(l.path(folder, key))
	return err == nil
}

func (l ledger) mark(folder, key string) error { return os.WriteFile(l.path(folder, key), nil, 0o600) }

func (l ledger) remove(folder, key string) error {
	if err := os.Remove(l.path(folder, key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (l ledger) keys(folder string) (keys []string, err error) {
	entries, err := os.ReadDir(filepath.Join(l.dir, folder))
	for _, entry := range entries {
		if key := strings.ReplaceAll(entry.Name(), "-", "/"); validKey.MatchString(key) {
			keys = append(keys, key)
		}
	}
	return keys, err
}

func (l ledger) doom(key string) error {
	if err := l.mark(doomed, key); err != nil {
		return err
	}
	return errors.Join(l.remove(written, key), l.remove(kept, key))
}

// eachObject visits the objects in ClickHouse's records. While that runs, it may miss a part that is being renamed.
func (l ledger) eachObject(visit func(file, key string) error) error {
	root := RecordsDir(l.dir)
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var text []byte
		if err == nil && entry.Type().IsRegular() && filepath.Dir(path) != root {
			text, err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || len(text) == 0 {
			return err
		}
		keys, valid := parseRecord(string(text))
		if !valid {
			return fmt.Errorf("%s is not a list of objects", path)
		}
		for _, key := range keys {
			if err := visit(entry.Name(), key); err != nil {
				return err
			}
		}
		return nil
	})
}

// parseRecord reads a version, a count of objects and their size, and then each one's size and key.
func parseRecord(text string) (keys []string, valid bool) {
	fields := strings.Fields(text)
	if len(fields) < 3 {
		return nil, false
	}
	count, err := strconv.Atoi(fields[1])
	if err != nil || count > (len(fields)-3)/2 {
		return nil, false
	}
	for i := range count {
		key := strings.TrimPrefix(fields[4+2*i], keyPrefix)
		if !validKey.MatchString(key) {
			return nil, false
		}
		keys = append(keys, key)
	}
	return keys, true
}

// syncMoving makes the records of parts that are being moved durable, which ClickHouse does not.
// It is called for each read: ClickHouse reads a moved part back before it removes the local one.
func (l ledger) syncMoving() error {
	const parts = "store/*/*/moving/*"
	root := os.DirFS(RecordsDir(l.dir))
	dirs, _ := fs.Glob(root, parts)
	if len(dirs) == 0 {
		return nil
	}
	files, _ := fs.Glob(root, parts+"/*")
	for _, name := range append(files, dirs...) {
		file, err := os.Open(filepath.Join(RecordsDir(l.dir), name))
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// doomOrphans finds what a killed ClickHouse had written and not recorded, or forgotten and not deleted.
func (l ledger) doomOrphans() error {
	used := map[string]bool{}
	err := l.eachObject(func(_, key string) error {
		if used[key] = true; l.has(written, key) {
			return nil
		}
		return l.mark(written, key) // A loss of power took the mark.
	})
	if err != nil {
		return err
	}
	keys, err := l.keys(written)
	for _, key := range keys {
		if !used[key] {
			err = errors.Join(err, l.doom(key))
		}
	}
	return err
}

// keepIndexes copies every file of every part but its columns.
func (l ledger) keepIndexes(ctx context.Context, remote *Remote) error {
	missing := map[string]bool{}
	err := l.eachObject(func(file, key string) error {
		if filepath.Ext(file) != ".bin" && !l.has(kept, key) {
			missing[key] = true
		}
		return ctx.Err()
	})
	group, ctx := newGroup(ctx)
	for key := range missing {
		group.Go(func() error {
			err := withObject(ctx, remote, http.MethodGet, key, func(reply *http.Response) error {
				return durable.WriteFile(l.path(kept, key), reply.Body)
			})
			if !l.has(written, key) { // It was deleted meanwhile.
				return l.remove(kept, key)
			}
			return err
		})
	}
	return errors.Join(err, group.Wait())
}

func (l ledger) deleteDoomed(ctx context.Context, remote *Remote) error {
	keys, err := l.keys(doomed)
	group, ctx := newGroup(ctx)
	for _, key := range keys {
		group.Go(func() error {
			return withObject(ctx, remote, http.MethodDelete, key, func(*http.Response) error { return l.remove(doomed, key) })
		})
	}
	return errors.Join(err, group.Wait())
}

func newGroup(ctx context.Context) (*errgroup.Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	return group, ctx
}

func withObject(ctx context.Context, remote *Remote, method, key string, use func(*http.Response) error) error {
	ctx, cancel := context.WithTimeout(ctx, objectTimeout)
	defer cancel()
	reply, err := remote.send(remote.request(ctx, method, key))
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	return use(reply)
}
