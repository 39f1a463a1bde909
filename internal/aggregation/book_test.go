package aggregation

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func dropping(t *testing.T, key string, metrics ...string) Rule {
	t.Helper()
	r := Rule{Selection: selection.Selection{Metrics: metrics}, Drop: []string{key}}
	require.NoError(t, r.Compile())
	return r
}

func TestEachTimeKeepsTheRuleThatItHad(t *testing.T) {
	a, b, wider := dropping(t, "a", "m"), dropping(t, "b", "*"), dropping(t, "b", "m", "n")
	book, descriptor := new(Book), schema.AppendDescriptor(nil, schema.Gauge, []byte("m"), nil, nil, nil)
	for i, rules := range [][]Rule{{a, b}, {b, a}, {wider}, nil} {
		var err error
		book, err = parseBook(textOf(book.changed(Settings{Rules: rules}, schema.UnixMilli(10*i), Always)))
		require.NoError(t, err)
		require.True(t, book.says(Settings{Rules: rules}))
	}
	var history []string
	for _, r := range book.of(descriptor.ID(), descriptor) {
		history = append(history, fmt.Sprint(r.Drop, r.After, r.Through))
	}
	require.Equal(t, []string{"[a] 0 10", "[b] 10 30"}, history)
	require.Empty(t, book.changed(Settings{}, 40, 30).Rules, "those whose points have expired are forgotten")
}

func TestLabelsGoWithTheirAttributes(t *testing.T) {
	r := dropping(t, "service.instance.id", "m")
	require.True(t, r.Drops("instance") && r.Drops("service_instance_id") && !r.Drops("job"))
	r = Rule{Selection: r.Selection, Keep: []string{"job"}}
	require.NoError(t, r.Compile())
	require.True(t, r.Drops("instance") && !r.Drops("service.name") && !r.Drops("le"))
}
