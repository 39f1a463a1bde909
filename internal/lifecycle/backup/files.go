package backup

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
)

// Files maps names, by which a restore knows them, to the folders that are backed up beside the tables.
type Files map[string]string

func (files Files) archive(to string) error {
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err = errors.Join(err, addTree(archive, name, files[name], nil))
	}
	return errors.Join(err, archive.Close(), file.Close())
}

// addTree follows links and passes over hidden names, as the reader of rule files does for a mounted ConfigMap.
func addTree(archive *tar.Writer, name, from string, parents []fs.FileInfo) error {
	info, err := os.Stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		content, err := os.ReadFile(from)
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))})
		}
		if err == nil {
			_, err = archive.Write(content)
		}
		return err
	case !info.IsDir() || slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return nil
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "lost+found" {
			err = errors.Join(err, addTree(archive, path.Join(name, entry.Name()), filepath.Join(from, entry.Name()), append(parents, info)))
		}
	}
	return err
}

func (files Files) extract(from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name, below, _ := strings.Cut(header.Name, "/")
		if files[name] == "" || !filepath.IsLocal(below) {
			return fmt.Errorf("the backup has a file %q, which belongs nowhere", header.Name)
		}
		to := filepath.Join(files[name], below)
		if err := durable.MakeDir(filepath.Dir(to)); err != nil {
			return err
		}
		if err := durable.WriteFile(to, archive); err != nil {
			return err
		}
	}
}
