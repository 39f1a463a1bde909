package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseProject(t *testing.T) {
	longest := strings.Repeat("x", 150)
	for path, want := range map[string]string{"acme": "acme/default", "a.b/_c-1": "a.b/_c-1", longest: longest + "/default"} {
		project, err := ParseProject(path)
		require.NoError(t, err)
		require.Equal(t, want, project.String())
	}
	for _, path := range []string{"", "a/", "/b", "a/b/c", "../b", "-a", "a b", "a\n", "é", longest + "x"} {
		_, err := ParseProject(path)
		require.ErrorContains(t, err, "not a valid group or project name", "%q", path)
	}
}
