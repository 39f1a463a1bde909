package lake

import (
	"context"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Rows counts the points of a project's files that overlap some time. It reads none of them.
func (l *Lake) Rows(ctx context.Context, project schema.Project, from, to schema.UnixMilli) (rows int64, err error) {
	files, err := l.Files(ctx, project, from, to)
	for _, f := range files {
		rows += f.Rows
	}
	return rows, err
}

// Reach fails if the store is away, unless the project has no points there of some time.
func (l *Lake) Reach(ctx context.Context, project schema.Project, from, to schema.UnixMilli) error {
	files, err := l.Files(ctx, project, from, to)
	if err == nil && len(files) > 0 {
		_, err = l.list(ctx, l.table(project).key(metadataFolder))
	}
	return err
}
