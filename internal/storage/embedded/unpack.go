package embedded

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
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
			return durable.WriteFile(path, tr)
		}
	}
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
