package bucket_test

import (
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage/bucket"
)

// store stands in for a bucket. The server's tests under the tag outside use a real one.
type store struct {
	sync.Mutex
	objects  map[string]string
	refusing bool
}

func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	switch {
	case s.refusing || !strings.Contains(r.Header.Get("Authorization"), "Credential=real/"):
		http.Error(w, "<Error><Code>InvalidAccessKeyId</Code><AWSAccessKeyId>real</AWSAccessKeyId></Error>", http.StatusForbidden)
	case r.Method == http.MethodPut:
		content, _ := io.ReadAll(r.Body)
		s.objects[r.URL.Path] = string(content)
	case r.Method == http.MethodDelete:
		delete(s.objects, r.URL.Path)
	default:
		_, _ = io.WriteString(w, s.objects[r.URL.Path])
	}
}

func (s *store) refuse(refusing bool) {
	s.Lock()
	defer s.Unlock()
	s.refusing = refusing
}

func TestAGatewayThroughAnOutage(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "real")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	far := &store{objects: map[string]string{"/b/f/an/others": ""}}
	server := httptest.NewServer(far)
	defer server.Close()
	folder, err := url.Parse(server.URL + "/b/f")
	require.NoError(t, err)
	credentials, err := bucket.Credentials("")
	require.NoError(t, err)
	dir := t.TempDir()
	var g *bucket.Gateway
	open := func() {
		g, err = bucket.Open(bucket.NewRemote(folder, "", credentials), dir, slog.New(slog.DiscardHandler))
		require.NoError(t, err)
	}
	callAs := func(accessKey, method, key, body string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, g.Endpoint+key, strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+accessKey+"/20260101/us-east-1/s3/aws4_request")
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer func() { _ = reply.Body.Close() }()
		text, _ := io.ReadAll(reply.Body)
		return reply.Status[:4] + string(text)
	}
	call := func(method, key, body string) string { return callAs(g.AccessKey, method, key, body) }

	open()
	part := filepath.Join(bucket.RecordsDir(dir), "store", "part")
	require.NoError(t, os.MkdirAll(part, 0o700))
	for key, file := range map[string]string{"a/count": "count.txt", "a/data": "data.bin", "a/orphan": "", "a/dropped": ""} {
		require.Equal(t, "200 ", call(http.MethodPut, key, "1"))
		if file != "" {
			require.NoError(t, os.WriteFile(filepath.Join(part, file), []byte("5\n1\t1\n1\tobjects/"+key+"\n0\n0\n"), 0o600))
		}
	}
	assert.Equal(t, "403 ", callAs("stranger", http.MethodGet, "a/data", ""))
	assert.Equal(t, "403 ", call(http.MethodGet, "a/../../other", ""))
	g.Close()

	far.refuse(true)
	open()
	assert.Equal(t, "200 1", call(http.MethodGet, "a/count", ""))
	refused := call(http.MethodGet, "a/data", "")
	assert.Regexp(t, "^503 .*the object store at 127.0.0.1.*403 InvalidAccessKeyId", refused)
	assert.NotContains(t, refused, "real")
	assert.Equal(t, "204 ", call(http.MethodDelete, "a/dropped", ""))
	g.Close()

	far.refuse(false)
	open()
	g.Close()
	far.Lock()
	defer far.Unlock()
	assert.Equal(t, []string{"/b/f/a/count", "/b/f/a/data", "/b/f/an/others"}, slices.Sorted(maps.Keys(far.objects)))
}

func TestBadCredentialsAreNotQuoted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "credentials")
	for _, text := range []string{"hunter2", "[default]\naws_secret_access_key = hunter2", "[hunter2"} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := bucket.Credentials(path)
		require.ErrorContains(t, err, "[default] section")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
