package embedded

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakeRelease returns a fetcher with an empty cache, and the tarball it expects.
// Each file in the tarball holds its own name.
func fakeRelease(t *testing.T, files ...string) (fetcher, []byte) {
	t.Helper()
	var b bytes.Buffer
	zw := gzip.NewWriter(&b)
	tw := tar.NewWriter(zw)
	for _, name := range files {
		require.NoError(t, tw.WriteHeader(&tar.Header{Name: name, Size: int64(len(name))}))
		_, err := io.WriteString(tw, name)
		require.NoError(t, err)
	}
	require.NoError(t, tw.Close())
	require.NoError(t, zw.Close())
	return fetcher{
		release:  release{scope: "@chdb", name: "lib", version: "1.0", sha256: fmt.Sprintf("%x", sha256.Sum256(b.Bytes()))},
		dir:      t.TempDir(),
		progress: io.Discard,
		stall:    patience,
	}, b.Bytes()
}

const fakeLibrary = "package/libchdb.so"

// serveRegistry makes handler npm's only registry, and returns its address.
func serveRegistry(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	useNpmrc(t, "registry="+server.URL)
	return server.Listener.Addr().String()
}

func requireCache(t *testing.T, f fetcher, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(f.dir)
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	require.ElementsMatch(t, append(want, "lock"), names)
}

func TestConcurrentCallersDownloadOnce(t *testing.T) {
	f, tarball := fakeRelease(t, "package/package.json", fakeLibrary, "package/README")
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, libraryName+".partial"), []byte("left by a process that was killed"), 0o600))
	var requests atomic.Int64
	serveRegistry(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		assert.Equal(t, "/@chdb/lib/-/lib-1.0.tgz", r.URL.Path)
		_, _ = w.Write(tarball)
	})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			path, err := f.library(t.Context(), "")
			assert.NoError(t, err)
			content, err := os.ReadFile(path)
			assert.NoError(t, err)
			assert.Equal(t, fakeLibrary, string(content))
		})
	}
	wg.Wait()
	require.EqualValues(t, 1, requests.Load())
	requireCache(t, f, libraryName)
}

func TestFailedDownloadLeavesNothing(t *testing.T) {
	_, tarball := fakeRelease(t, fakeLibrary)
	half := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(tarball)))
		_, _ = w.Write(tarball[:len(tarball)/2])
		w.(http.Flusher).Flush()
	}
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"missing":      {http.NotFound, "404 Not Found"},
		"altered":      {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(tarball[1:]) }, "wrong checksum"},
		"truncated":    {half, "unexpected EOF"},
		"dropped":      {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "EOF"},
		"silent":       {hang, "stalled"},
		"stops midway": {func(w http.ResponseWriter, r *http.Request) { half(w, r); hang(w, r) }, "stalled"},
	} {
		t.Run(name, func(t *testing.T) {
			f, _ := fakeRelease(t, fakeLibrary)
			var progress strings.Builder
			f.progress = &progress
			if c.want == "stalled" {
				f.stall = 200 * time.Millisecond
			}
			addr := serveRegistry(t, c.handler)
			useNpmrc(t, "registry=http://secret:secret@"+addr+"/secret/\n//"+addr+"/:_authToken=secret")

			_, err := f.library(t.Context(), "")
			require.ErrorContains(t, err, c.want)
			require.ErrorContains(t, err, "--clickhouse-library")
			require.NotContains(t, err.Error()+progress.String(), "secret")
			require.NotContains(t, progress.String(), "\r")
			requireCache(t, f)

			serveRegistry(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(tarball) })
			f.stall = patience
			_, err = f.library(t.Context(), "")
			require.NoError(t, err)
		})
	}
}

func TestCancelledDownload(t *testing.T) {
	f, _ := fakeRelease(t, fakeLibrary)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	serveRegistry(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := f.library(ctx, "")
	require.ErrorIs(t, err, context.Canceled)
	requireCache(t, f)
}

func TestDownloadSendsTheToken(t *testing.T) {
	f, tarball := fakeRelease(t, fakeLibrary)
	addr := serveRegistry(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/npm/@chdb/lib/-/lib-1.0.tgz", r.URL.Path)
		assert.Equal(t, "Bearer token", r.Header.Get("Authorization"))
		_, _ = w.Write(tarball)
	})
	useNpmrc(t, "@chdb:registry=http://"+addr+"/npm/\n//"+addr+"/npm/:_authToken=token")
	_, err := f.library(t.Context(), "")
	require.NoError(t, err)
}

func TestLocalTarball(t *testing.T) {
	f, tarball := fakeRelease(t, fakeLibrary)
	path := filepath.Join(t.TempDir(), "lib.tgz")
	require.NoError(t, os.WriteFile(path, tarball[1:], 0o600))
	_, err := f.library(t.Context(), path)
	require.ErrorContains(t, err, "wrong checksum")

	require.NoError(t, os.WriteFile(path, tarball, 0o600))
	_, err = f.library(t.Context(), path)
	require.NoError(t, err)
	requireCache(t, f, libraryName)

	f, tarball = fakeRelease(t, "package/package.json")
	require.NoError(t, os.WriteFile(path, tarball, 0o600))
	_, err = f.library(t.Context(), path)
	require.ErrorContains(t, err, "has no package/libchdb.so")
}

func TestLocalLibrary(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, bad := range []string{libraryName, "."} {
		_, err := Library(t.Context(), LibraryConfig{Path: bad})
		require.ErrorContains(t, err, "--clickhouse-library")
	}
	require.NoError(t, os.WriteFile(libraryName, nil, 0o600))
	path, err := Library(t.Context(), LibraryConfig{Path: libraryName})
	require.NoError(t, err)
	require.True(t, filepath.IsAbs(path))
	require.FileExists(t, path)
}

func TestUnpinnedPlatform(t *testing.T) {
	_, err := releaseFor("darwin/arm64")
	require.ErrorContains(t, err, "--clickhouse-library")
	require.ErrorContains(t, err, "--clickhouse DSN")
}
