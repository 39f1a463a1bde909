package embedded

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
)

// unpack copies the library out of an npm tarball to path.
func unpack(ctx context.Context, tarball io.Reader, path string) error {
	const member = "package/" + libraryName
	zr, err := gzip.NewReader(contextReader{ctx, tarball})
	if err != nil {
		return fmt.Errorf("unpack: %w", err)
	}
	for tr := tar.NewReader(zr); ; {
		header, err := tr.Next()
		switch {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("the tarball has no %s", member)
		case err != nil:
			return fmt.Errorf("unpack: %w", err)
		case header.Name == member:
			return writeDurably(path, tr)
		}
	}
}

// writeDurably makes path appear whole or not at all, even on power loss. The
// caller holds a lock, so the temporary name is fixed and a later attempt
// overwrites what a killed one left.
func writeDurably(path string, content io.Reader) error {
	tmp, err := os.OpenFile(path+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(tmp, content)
	if err == nil {
		err = tmp.Sync()
	}
	if err := errors.Join(err, tmp.Close()); err != nil {
		return errors.Join(err, os.Remove(tmp.Name()))
	}
	if err := os.Rename(tmp.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// A contextReader fails once its context is done.
type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
