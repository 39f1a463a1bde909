package gatekeeper_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
)

func FuzzScope(f *testing.F) {
	for _, seed := range []string{"*", "shop/*", "shop/web", "shop", "*/web", "shop/web#raw"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if scope := new(gatekeeper.Scope); scope.UnmarshalText([]byte(text)) == nil {
			require.Regexp(t, `^(\*|[\w.-]+/(\*|[\w.-]+))$`, scope.String())
			require.Contains(t, text, scope.String())
		}
	})
}
