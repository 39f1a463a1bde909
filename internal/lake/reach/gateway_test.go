package reach

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
)

func TestTheGatewayServesOnlyWhatIsGranted(t *testing.T) {
	t.Parallel()
	store := lake.Folder(t.TempDir())
	for _, key := range []string{"a/b/own", "a/c/other"} {
		require.NoError(t, store.Put(t.Context(), key, []byte("0123456789"), true))
	}
	g := NewGateway(store)
	defer func() { require.NoError(t, g.Close()) }()
	folder, revoke, err := g.grant([]lake.File{{Key: "a/b/own", Bytes: 10}, {Key: "a/b/gone", Bytes: 10}})
	require.NoError(t, err)
	ask := func(method, key, part string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, folder+"/"+key, http.NoBody)
		require.NoError(t, err)
		request.Header.Set("Range", part)
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer func() { _ = reply.Body.Close() }()
		body, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		return reply.Status[:4] + string(body)
	}
	for part, want := range map[string]string{"": "200 0123456789", "bytes=2-4": "206 234", "bytes=8-": "206 89", "bytes=8-99": "206 89", "bytes=10-": "416 "} {
		assert.Equal(t, want, ask(http.MethodGet, "a/b/own", part))
	}
	assert.Contains(t, ask(http.MethodGet, "a/b/gone", ""), "503 the lake is unavailable")
	assert.Equal(t, "403 ", ask(http.MethodGet, "a/c/other", ""))
	assert.Equal(t, "403 ", ask(http.MethodDelete, "a/b/own", ""))
	revoke()
	assert.Equal(t, "403 ", ask(http.MethodGet, "a/b/own", ""))
}
