package sqltext_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/sqltext"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

func FuzzTextsHideNoNames(f *testing.F) {
	for _, seed := range []string{"file", `\'`, "' -- ", "/* {a:Identifier}", "`\"\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_ = sqltext.CheckRule(text)
		s := sqltext.Scan("SELECT " + storage.Literal(text) + " FROM url(" + storage.Literal(text) + ")")
		require.Equal(t, sqltext.Statement{Names: []string{"SELECT", "FROM", "url"}, Calls: []string{"url"}}, s)
	})
}
