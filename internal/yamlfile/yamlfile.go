// Package yamlfile reads the YAML files that people write.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Documents returns the root of each document. The text may be UTF-8 or, with
// a byte order mark, UTF-16, and have any line endings.
func Documents(text io.Reader) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(text); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, explain(err)
		}
		roots = append(roots, document.Content[0])
	}
}

// explain adds the usual cause, which is often invisible, to a syntax error. The library has only text for those.
func explain(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	for _, known := range [...]struct{ symptom, advice string }{
		{"cannot start any token", "indent with spaces and not tabs, quote a value that begins with @, % or `, and leave out Markdown's fences"},
		{"mapping values are not allowed", `check the indentation, quote a value that has ": ", and look for a no-break space here or on the line before`},
		{"unknown escape character", "write a Windows path in single quotes"},
	} {
		if !strings.Contains(text, known.symptom) {
			continue
		} else if !strings.HasPrefix(text, "line ") { // It leaves out the first.
			text = "line 1: " + text
		}
		return fmt.Errorf("%s: %s", text, known.advice)
	}
	if strings.Contains(text, "UTF-8") {
		text += ": save the file as UTF-8"
	}
	return errors.New(text)
}
