package schema

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func setOf(pairs ...string) Set {
	var attributes []Attribute
	for pair := range slices.Chunk(pairs, 2) {
		attributes = append(attributes, Attribute{Key: []byte(pair[0]), Value: []byte(pair[1])})
	}
	return AppendSet(nil, attributes)
}

func TestSetIdentity(t *testing.T) {
	for name, c := range map[string]struct {
		a, b Set
		same bool
	}{
		"L3 the last value counts":    {setOf("k", "1", "k", "2"), setOf("k", "2"), true},
		"L4 an empty value is none":   {setOf("k", ""), setOf(), true},
		"L4 also when it overrides":   {setOf("k", "1", "k", ""), setOf(), true},
		"L7 order does not count":     {setOf("a", "1", "b", "2"), setOf("b", "2", "a", "1"), true},
		"L7 where a key ends counts":  {setOf("a", "bc"), setOf("ab", "c"), false},
		"L1 keys are not translated":  {setOf("a.b", "x"), setOf("a_b", "x"), false},
		"a value cannot pose as more": {setOf("a", "1\x01b\x012"), setOf("a", "1", "b", "2"), false},
	} {
		require.Equal(t, c.same, slices.Equal(c.a, c.b), name)
		require.Equal(t, c.same, c.a.ID() == c.b.ID(), name)
	}
}

func TestSetIsASortedMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"", "a", "ab", "b", "é", "\x00", strings.Repeat("x", 200)}
	for range 2000 {
		var pairs, want, got []string
		model := map[string]string{}
		for range random.IntN(30) {
			key, value := words[random.IntN(len(words))], words[random.IntN(len(words))]
			pairs, model[key] = append(pairs, key, value), value
		}
		for _, key := range slices.Sorted(maps.Keys(model)) {
			if model[key] != "" {
				want = append(want, key, model[key])
			}
		}
		for key, value := range setOf(pairs...).All() {
			got = append(got, string(key), string(value))
		}
		require.Equal(t, want, got, "%q", pairs)
	}
}

// Ids are stored: if one changes, every series splits in two at an upgrade.
func TestSetIDsArePinned(t *testing.T) {
	var got []string
	for _, set := range []Set{setOf(), setOf("b", "2", "a", "1"), setOf("service.name", "cart", "pod", "1"), setOf("service.name", "cart", "pod", "2")} {
		got = append(got, fmt.Sprintf("%016x", set.ID()))
	}
	require.Equal(t, []string{
		"{99aa06d3014798d8 6001c324468d497f}",
		"{b655fc99d501ba20 01c8baf58c678737}",
		"{e0a5f566611fe5a6 fde17526577079e8}",
		"{e0a543da4e0a8063 5f1e9dd39a1bbcb9}",
	}, got)
	require.Equal(t, got[2][:5], got[3][:5], "the resources of a service are neighbours")
}

func TestSetIDsOrderByHighHalfFirst(t *testing.T) {
	require.True(t, slices.IsSortedFunc([]SetID{{0, 1}, {0, 1 << 63}, {1, 0}, {1 << 63, 0}}, SetID.Compare))
}
