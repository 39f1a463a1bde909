package lake

import (
	"context"
	"strings"
)

// Pin returns the keys of the files that make up every table now, and keeps those until release is called.
// A store that is given just these files is a whole lake.
func (l *Lake) Pin(ctx context.Context) (keys []string, release func(), err error) {
	var held []*Change
	release = func() {
		for _, c := range held {
			c.Close()
		}
	}
	projects, err := l.Projects(ctx)
	for i := 0; err == nil && i < len(projects); i++ {
		var c *Change
		if c, err = l.Begin(ctx, projects[i]); err == nil {
			held, keys = append(held, c), append(keys, c.table.keys(c.base)...)
		}
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return keys, release, nil
}

// IsUnique reports whether a key never names other content, as that of a version does after a restore.
func IsUnique(key string) bool { return !strings.HasSuffix(key, ".json") }
