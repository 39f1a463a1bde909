package selection

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzMatcher(f *testing.F) {
	for _, seed := range []string{`env="prod"`, "k8s.pod.name =~ web-.*", `a!="\""`, "a=="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseMatcher(text)
		quoted, err := parseMatcher("key=" + strconv.Quote(text))
		require.NoError(t, err)
		require.Equal(t, text, quoted.Value)
	})
}
