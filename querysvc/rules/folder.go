package rules

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var extensions = []string{".yaml", ".yml", ".rules", ".json"}

// entry is a rule file or, with a fault, anything that could not be looked at.
type entry struct {
	// name is the path within the rules folder, with slashes.
	name     string
	size     int64
	modified time.Time
	fault    string
}

// scan lists the rule files below a folder, following links. It skips hidden
// names, such as editors' locks and the inner folders of a Kubernetes volume.
func scan(dir, below string) (entries []entry) {
	children, err := os.ReadDir(filepath.Join(dir, below))
	if err != nil {
		return []entry{{name: below, fault: errors.Unwrap(err).Error()}}
	}
	for _, child := range children {
		if strings.HasPrefix(child.Name(), ".") {
			continue
		}
		name := filepath.ToSlash(filepath.Join(below, child.Name()))
		switch info, err := os.Stat(filepath.Join(dir, name)); {
		case err != nil:
			entries = append(entries, entry{name: name, fault: errors.Unwrap(err).Error()})
		case info.IsDir() && strings.Count(name, "/") >= 2:
			entries = append(entries, entry{name: name, fault: "this folder is too deep: files belong in GROUP/PROJECT/"})
		case info.IsDir():
			entries = append(entries, scan(dir, name)...)
		case info.Mode().IsRegular() && slices.Contains(extensions, strings.ToLower(filepath.Ext(name))):
			entries = append(entries, entry{name: name, size: info.Size(), modified: info.ModTime()})
		}
	}
	return entries
}

// project is named by a file's folders, as it would be by a header.
func (e entry) project() (schema.Project, error) {
	folder, _ := filepath.Split(e.name)
	project, err := schema.ParseProject(cmp.Or(strings.TrimSuffix(folder, "/"), schema.DefaultProject.String()))
	if err != nil {
		return project, fmt.Errorf("its folder: %w", err)
	}
	return project, nil
}

// covers reports whether a file is this entry or lies below it.
func (e entry) covers(name string) bool {
	return e.name == "" || e.name == name || strings.HasPrefix(name, e.name+"/")
}
