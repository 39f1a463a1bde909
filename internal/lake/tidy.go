package lake

import (
	"context"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Linger is how long a file stays after its table has stopped using it. Our own queries last at most 2 minutes.
const Linger = 10 * time.Minute

// Tidy removes the files of a project that have been of no use for Linger: replaced ones, old versions, and those of
// changes that were cut short. It first repairs a table whose last commit failed, or whose folder has moved.
// It does no I/O once a table has only its own files.
func (l *Lake) Tidy(ctx context.Context, project schema.Project, now time.Time) error {
	t := l.table(project)
	var due []string
	err := t.inTurn(ctx, func() error {
		if err := l.commit(ctx, t, "replace", nil, nil); err != nil || t.isTidy || t.changes > 0 {
			return err
		}
		var err error
		due, err = l.findUnused(ctx, t, now)
		return err
	})
	for i := 0; err == nil && i < len(due); i++ {
		if err = classify(ctx, l.Store.Delete(ctx, due[i])); err == nil {
			l.meter.removed.Inc()
		}
	}
	return err
}

// findUnused returns versions before the files that they name.
func (l *Lake) findUnused(ctx context.Context, t *table, now time.Time) (due []string, err error) {
	s := t.state.Load()
	used, unused := map[string]bool{t.key(hintName): true}, map[string]time.Time{}
	for _, key := range t.keys(s) {
		used[key] = true
	}
	for _, folder := range [...]string{metadataFolder, dataFolder} {
		names, err := l.list(ctx, t.key(folder))
		if err != nil {
			return nil, err
		}
		if folder == metadataFolder && latestVersion(names) > t.version {
			return nil, t.forget()
		}
		for _, name := range names {
			key := t.key(folder + name)
			if used[key] || strings.HasSuffix(name, "/") {
				continue
			}
			since, found := t.unused[key]
			if !found {
				since = now
			}
			if unused[key] = since; now.Sub(since) >= Linger {
				due = append(due, key)
			}
		}
	}
	t.unused, t.isTidy = unused, len(unused) == 0
	return due, nil
}
