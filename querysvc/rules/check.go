package rules

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/yamlfile"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/rulefile"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// CheckFolder reads a rules folder as a Service would, and runs nothing. It
// shows each good file's groups to visit, and returns the faults of the others.
func CheckFolder(dir string, visit func(path string, groups []*rulefile.Group)) error {
	folder, totals := &files{dir: dir}, map[schema.Project][]*rulefile.Group{}
	var faults []error
	for _, e := range scan(dir, "") {
		path := filepath.Join(dir, e.name)
		definitions, err := folder.read(e, totals)
		if err != nil {
			faults = append(faults, yamlfile.InFile(path, err))
			continue
		}
		for key, g := range definitions {
			totals[key.Project] = append(totals[key.Project], g)
		}
		visit(path, slices.SortedFunc(maps.Values(definitions), func(a, b *rulefile.Group) int { return cmp.Compare(a.Name, b.Name) }))
	}
	return errors.Join(faults...)
}
