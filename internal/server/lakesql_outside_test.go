//go:build outside

package server_test

import (
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/bucket/buckettest"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/pushdown"
)

func TestOutsideSQLReadsALakeInABucketWithoutItsKeys(t *testing.T) {
	s3 := buckettest.Start(t)
	inBucket := func(folder string) func(*server.Config) {
		return func(cfg *server.Config) {
			require.NoError(t, cfg.LakeURL.UnmarshalText([]byte(s3.URL+"/"+folder)))
			cfg.LakeCredentialsFile, cfg.LakeSQL = s3.CredentialsFile, pushdown.Always
		}
	}
	// This ClickHouse has no credentials, and is not asked again for a while.
	external := start(t, inBucket("external"), withConfigText(t, webDropsPods))
	external.writePods(t)
	external.requirePods(t, 0, 1)
	external.requirePods(t, 0, 1)

	h := start(t, onEmbedded(t), inBucket("embedded"), withConfigText(t, webDropsPods))
	h.writePods(t)
	h.requirePods(t, 1, 0)
	assert.Equal(t, "[[63]]", h.sql(t, "SELECT sum(value) FROM raw_points"))

	const keys = buckettest.AccessKey + "|" + buckettest.SecretKey
	s3.Down.Store(true)
	for _, reply := range []response{
		h.call(t, "shop/web", "query", url.Values{"query": {byPod}, "time": {unixSeconds(t, "60")}}), h.sendSQL(t, "SELECT sum(value) FROM raw_points"),
	} {
		assert.Equal(t, http.StatusServiceUnavailable, reply.status, reply.body)
		assert.Contains(t, reply.body, "the lake is unavailable")
		assert.NotRegexp(t, keys, reply.body)
	}
	s3.Down.Store(false)
	require.NoError(t, h.Stop())
	require.NoError(t, filepath.WalkDir(h.cfg.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			assert.NotRegexp(t, keys, string(content), path)
		}
		return err
	}))
}
