package backup

import (
	"context"
	"fmt"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

// Restore fills the tables that storage.Client.BeginRestore has made, and the
// folders of files. It calls loaded after each partition. Verify comes first.
func (f Folder) Restore(ctx context.Context, m *Manifest, db *storage.Client, files Files, loaded func(Partition) error) error {
	begun := map[string]bool{}
	for _, p := range m.Partitions {
		// The definition in the piece has the snapshot's settings. It is used only for a table that no migration makes.
		table := qualified(db.Database(), p.Table)
		err := transfer(ctx, db, fmt.Sprintf("RESTORE TABLE %s AS %s FROM File(%s) SETTINGS allow_different_table_def = 1, allow_non_empty_tables = 1",
			qualified(p.Database, p.Table), table, storage.Literal(f.pathOf(p.Piece))))
		if err == nil && !begun[p.Table] {
			begun[p.Table] = true
			err = run(ctx, db, "ALTER TABLE "+table+" RESET SETTING "+mergeLimit)
		}
		if err == nil {
			err = loaded(p)
		}
		if err != nil {
			return fmt.Errorf("restore partition %s of %s: %w", p.ID, p.Table, err)
		}
	}
	return files.extract(f.pathOf(m.Files))
}
