package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
)

// LakeFile is the piece of one file of the lake.
type LakeFile struct {
	Key string `json:"key"`
	Piece
}

// pinLake is called in the upkeep's turn, so that each point is in the staged rounds of the snapshot or in these files.
func (m *Maker) pinLake(ctx context.Context, manifest *Manifest) (keys []string, release func(), err error) {
	if l := m.cfg.Lake; l != nil {
		if _, isLocal := l.Store.(lake.Folder); isLocal {
			return l.Pin(ctx)
		}
		manifest.LakeLeftAt = l.Root
	}
	return nil, func() {}, nil
}

// copyLake takes over the pieces of the last backup that are still good.
func (m *Maker) copyLake(ctx context.Context, manifest *Manifest, keys []string) error {
	earlier := map[string]Piece{}
	if last := m.latestOwn(); last != nil {
		for _, file := range last.Lake {
			earlier[file.Key] = file.Piece
		}
	}
	for _, key := range keys {
		piece, found := earlier[key]
		if !found || !lake.IsUnique(key) || m.cfg.Folder.verify(ctx, piece) != nil {
			var err error
			if piece, err = m.copyLakeFile(ctx, key); err != nil {
				return fmt.Errorf("copy the lake's %s: %w", key, err)
			}
			manifest.AddedBytes += piece.Bytes
		}
		manifest.Lake = append(manifest.Lake, LakeFile{key, piece})
	}
	return nil
}

func (m *Maker) copyLakeFile(ctx context.Context, key string) (Piece, error) {
	content, err := m.cfg.Lake.Store.Get(ctx, key, 0, 0)
	if err != nil {
		return Piece{}, err
	}
	path := m.cfg.Folder.newPartial()
	if err := errors.Join(durable.WriteFile(path, content), content.Close()); err != nil {
		return Piece{}, err
	}
	return m.cfg.Folder.adopt(ctx, path)
}

// RestoreLake puts a backup's files into an empty lake. Verify comes first.
func (f Folder) RestoreLake(ctx context.Context, m *Manifest, into lake.Store) error {
	for _, file := range m.Lake {
		if !fs.ValidPath(file.Key) {
			return fmt.Errorf("the backup has a file %q, which belongs nowhere", file.Key)
		}
		content, err := os.ReadFile(f.pathOf(file.Piece))
		if err == nil {
			err = into.Put(ctx, file.Key, content, true)
		}
		if err != nil {
			return fmt.Errorf("restore the lake's %s: %w", file.Key, err)
		}
	}
	return nil
}
