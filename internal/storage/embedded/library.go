package embedded

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const libraryName = "libchdb.so"

// A release is one npm package of ClickHouse's that holds the library.
type release struct {
	scope, name, version string
	sha256               string // of the tarball
}

// releases has the platforms whose tarball we have verified.
var releases = map[string]release{
	"linux/amd64": {
		scope:   "@chdb",
		name:    "lib-linux-x64-gnu",
		version: "26.7.3-stable.1",
		sha256:  "c0d32b129e988f2b9a9a31c9141aecf5e1e2453f9a079efc4d36ab8e3f92b2ad",
	},
}

func (r release) id() string { return r.name + "-" + r.version }

// tarball returns the tarball's path below a registry's root.
func (r release) tarball() string { return r.scope + "/" + r.name + "/-/" + r.id() + ".tgz" }

// LibraryConfig says where the ClickHouse library comes from.
type LibraryConfig struct {
	// Path is a local libchdb.so, used as it is, or the pinned npm tarball
	// (.tgz), verified and unpacked into the cache. Empty means download.
	Path string
	// Progress is told of a download or a wait. Nil means silence.
	Progress io.Writer
}

// Library returns the absolute path of the ClickHouse library, first fetching
// it into the user's cache if it is not there. Processes that call it together
// share one download.
func Library(ctx context.Context, cfg LibraryConfig) (string, error) {
	if cfg.Path != "" && !strings.HasSuffix(cfg.Path, ".tgz") && !strings.HasSuffix(cfg.Path, ".tar.gz") {
		return localLibrary(cfg.Path)
	}
	rel, err := releaseFor(runtime.GOOS + "/" + runtime.GOARCH)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache for the ClickHouse library: %w; pass --clickhouse-library with the path of %s", err, libraryName)
	}
	f := fetcher{
		release:  rel,
		dir:      filepath.Join(cache, "gaugehouse", "chdb", rel.id()),
		progress: cfg.Progress,
		stall:    stallTimeout,
	}
	if f.progress == nil {
		f.progress = io.Discard
	}
	return f.library(ctx, cfg.Path)
}

func releaseFor(platform string) (release, error) {
	rel, ok := releases[platform]
	if !ok {
		return release{}, fmt.Errorf("no verified ClickHouse library is pinned for %s: pass --clickhouse-library with the path of a %s for it, or --clickhouse DSN to use an external server", platform, libraryName)
	}
	return rel, nil
}

func localLibrary(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", fmt.Errorf("--clickhouse-library: %w", err)
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("--clickhouse-library: %s is not a file: name %s or its npm .tgz", path, libraryName)
	}
	return filepath.Abs(path)
}

// A fetcher fills one release's cache folder.
type fetcher struct {
	release  release
	dir      string
	progress io.Writer
	stall    time.Duration
}

// library returns the cached library. A miss is filled from the local tarball,
// or from the registry if that is empty.
func (f fetcher) library(ctx context.Context, tarball string) (string, error) {
	path := filepath.Join(f.dir, libraryName)
	err := f.ensure(ctx, path, tarball)
	switch {
	case err == nil:
		return path, nil
	case tarball != "":
		return "", fmt.Errorf("--clickhouse-library %s: %w", tarball, err)
	default:
		return "", fmt.Errorf("fetch the ClickHouse library: %w; on an offline machine, copy in the result of `npm pack %s/%s@%s` and name it with --clickhouse-library",
			err, f.release.scope, f.release.name, f.release.version)
	}
}

func (f fetcher) ensure(ctx context.Context, path, tarball string) error {
	// The library gets its name only once it is verified and on disk.
	if exists(path) {
		return nil
	}
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(f.dir, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		f.say("Waiting for another process to fetch the ClickHouse library")
		_, err = lock.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		return fmt.Errorf("lock %s: %w", f.dir, err)
	}
	defer func() { _ = lock.Close() }()
	if exists(path) {
		return nil
	}

	open := f.download
	if tarball != "" {
		open = func(context.Context) (io.ReadCloser, error) { return os.Open(tarball) }
	}
	src, err := open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = src.Close() }()
	return f.install(ctx, src, path)
}

// install spools the tarball, so that nothing parses it before it is verified.
func (f fetcher) install(ctx context.Context, src io.Reader, path string) error {
	spool, err := os.CreateTemp(f.dir, "download-")
	if err != nil {
		return err
	}
	defer func() { _ = spool.Close() }()
	// Without a name, it goes however this process ends.
	if err := os.Remove(spool.Name()); err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(spool, sum), src); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != f.release.sha256 {
		return fmt.Errorf("wrong checksum: %s.tgz has SHA-256 %s, but got %s", f.release.id(), f.release.sha256, got)
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	f.say("Unpacking the ClickHouse library into " + f.dir)
	return unpack(ctx, spool, path)
}

func (f fetcher) say(line string) { _, _ = fmt.Fprintln(f.progress, line) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
