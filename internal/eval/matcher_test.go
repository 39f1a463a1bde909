package eval_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// pieces are what the texts are made of, and atoms the patterns.
var (
	pieces = []string{"", "abc", "ABC", "xyz", "a", "é", "|", "\n", "\x01"}
	atoms  = []string{"abc", "abc", "xyz", "a", "é", `\|`, `\n`, `\x01`, ".", ".*", "[a|]", "[^a]", `\w`, `\b`, "$", "()", "abcé?", "abcé*", `\Q|\E`}
)

func randomPattern(r *rand.Rand, depth int) string {
	if depth == 0 {
		return atoms[r.IntN(len(atoms))]
	}
	forms := []string{"%s%s", "%s%s", "%s|%s", "(%s|%s)", "(%s)?%s", "%s(%s)*", "(?:%s)+%s", "(?i:%s)%s", "%s(?i)%s", "%s(%s){0,2}", "(%s){0}%s", "(?-s:%s)%s"}
	return fmt.Sprintf(forms[r.IntN(len(forms))], randomPattern(r, r.IntN(depth)), randomPattern(r, depth-1))
}

// ClickHouse looks for substrings that it takes a pattern to require before it
// runs RE2, so the two can disagree.
func TestPatternsMeanTheSameInSQL(t *testing.T) {
	db, err := storage.Open(chtest.DSN(t))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	require.NoError(t, db.Migrate(t.Context()))
	var texts proto.ColStr
	for i, n := 0, len(pieces); i < n*n*n; i++ {
		texts.Append(pieces[i%n] + pieces[i/n%n] + pieces[i/n/n])
	}
	r := rand.New(rand.NewPCG(1, 0))
	for range 20 {
		var patterns []*regexp.Regexp
		var conditions []string
		parameters := map[string]any{}
		for i := range 100 {
			pattern := randomPattern(r, 1+r.IntN(3))
			matcher, err := eval.NewMatcher(eval.Matches, pattern)
			require.NoError(t, err)
			patterns = append(patterns, regexp.MustCompile(`^(?s:`+pattern+`)$`))
			conditions = append(conditions, matcher.SQL("text", func(value string) string {
				parameters[fmt.Sprint("p", i)] = value
				return fmt.Sprintf("{p%d:String}", i)
			}))
		}
		var text proto.ColStr
		matched, wrong := new(proto.ColUInt8).Array(), map[string]string{}
		require.NoError(t, db.Run(t.Context(), storage.Statement{
			SQL: "SELECT text, [" + strings.Join(conditions, ", ") + "] FROM texts", Parameters: parameters,
			Tables: []storage.Block{{Table: "texts", Columns: proto.Input{{Name: "text", Data: &texts}}}},
		}, proto.Results{{Data: &text}, {Data: matched}}, func(rows int) error {
			for row := range rows {
				for i, got := range matched.Row(row) {
					if patterns[i].MatchString(text.Row(row)) != (got != 0) {
						wrong[patterns[i].String()] = text.Row(row)
					}
				}
			}
			return nil
		}))
		assert.Empty(t, wrong)
	}
}
