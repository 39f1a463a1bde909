// Package yamlfile reads the YAML files that people write.
package yamlfile

import (
	"errors"
	"io"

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
			return nil, err
		}
		roots = append(roots, document.Content[0])
	}
}
