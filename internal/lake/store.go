package lake

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

// Store holds files by keys with slashes. Its errors wrap fs.ErrNotExist and fs.ErrExist where those apply.
type Store interface {
	// Put makes a file appear whole and durably, or not at all. Unless told to replace, it refuses a key that is taken.
	Put(ctx context.Context, key string, content []byte, replace bool) error
	// Get reads some bytes from an offset or, for a length of 0, the whole file.
	Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error)
	// List returns the names in a folder, which is empty or ends in a slash, as do the names of folders.
	List(ctx context.Context, folder string) ([]string, error)
	// Delete succeeds also for what is gone.
	Delete(ctx context.Context, key string) error
}

// Folder is a Store in a local folder, which it creates when first needed.
type Folder string

func (f Folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

// Put implements Store.
func (f Folder) Put(_ context.Context, key string, content []byte, replace bool) error {
	path := f.path(key)
	if _, err := os.Lstat(path); err == nil && !replace {
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	if err := durable.MakeDir(filepath.Dir(path)); err != nil {
		return err
	}
	return durable.WriteFile(path, bytes.NewReader(content))
}

// Get implements Store.
func (f Folder) Get(_ context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	file, err := os.Open(f.path(key))
	if err != nil {
		return nil, err
	}
	if length == 0 {
		return file, nil
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, offset, length), file}, nil
}

// List implements Store.
func (f Folder) List(_ context.Context, folder string) (names []string, err error) {
	entries, err := os.ReadDir(f.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 {
			names = append(names, entry.Name()+"/")
		} else {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Delete implements Store.
func (f Folder) Delete(_ context.Context, key string) error {
	if err := os.Remove(f.path(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

type unavailableError struct{ cause error }

func (e unavailableError) Error() string   { return "the lake is unavailable: " + e.cause.Error() }
func (e unavailableError) Unwrap() []error { return []error{e.cause, storage.ErrUnavailable} }

// classify takes what a Store returned.
func classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return unavailableError{err}
}

func (l *Lake) put(ctx context.Context, key string, content []byte, replace bool) error {
	return classify(ctx, l.Store.Put(ctx, key, content, replace))
}

func (l *Lake) list(ctx context.Context, folder string) ([]string, error) {
	names, err := l.Store.List(ctx, folder)
	return names, classify(ctx, err)
}

func (l *Lake) readAll(ctx context.Context, key string) ([]byte, error) {
	body, err := l.Store.Get(ctx, key, 0, 0)
	if err != nil {
		return nil, classify(ctx, err)
	}
	defer func() { _ = body.Close() }()
	content, err := io.ReadAll(body)
	return content, classify(ctx, err)
}

func (l *Lake) readAt(ctx context.Context, key string, into []byte, offset int64) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	body, err := l.Store.Get(ctx, key, offset, int64(len(into)))
	if err != nil {
		return classify(ctx, err)
	}
	defer func() { _ = body.Close() }()
	_, err = io.ReadFull(body, into)
	l.meter.read.Add(float64(len(into)))
	return classify(ctx, err)
}
