//go:build outside

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/bucket"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/bucket/buckettest"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const copyAll = "projects: {acme/shop: {lake: all}}"

// sendTwice sends some batches, and then again as a client that missed the answers.
func (h *history) sendTwice(t *testing.T, s *server, batches int, between func() *server) *server {
	t.Helper()
	var sent []batch
	for range batches {
		b, err := h.next()
		require.NoError(t, err)
		require.NoError(t, s.export(h.project, b.request))
		h.acknowledge(b)
		sent = append(sent, b)
	}
	s = between()
	for _, b := range sent[batches/2:] {
		require.NoError(t, s.export(h.project, b.request))
	}
	return s
}

// summary is the lake's rows, and the totals of some of its columns.
func (h *history) summary() string {
	totals := map[reading]int64{}
	for _, ofBatch := range h.snapshot() {
		for r, total := range ofBatch {
			totals[r] += int64(total)
		}
	}
	batches := len(h.snapshot())
	return fmt.Sprint(batches*pointsPerBatch, totals[reading{"increase", "delta"}], totals[reading{"sum", "gauge"}], totals[reading{"sum", "histogram"}],
		totals[reading{"count", "histogram"}], min(batches, batchesPerPod)*pointsPerBatch, h.slotStart(batches).Unix())
}

// summarySQL takes a dialect's expressions for the pod, the seconds of a time, and the table.
const summarySQL = `SELECT concat_ws(' ', count(*),
	CAST(sum(CASE WHEN name = 'delta' AND temporality = 'delta' AND type = 'counter' THEN value END) AS BIGINT),
	CAST(sum(CASE WHEN name = 'gauge' AND start_time IS NULL THEN value END) AS BIGINT), CAST(sum("sum") AS BIGINT),
	sum(CASE WHEN bounds[1] = 1 THEN bucket_counts[1] + bucket_counts[2] END), sum(CASE WHEN %s = '0' THEN 1 END), CAST(%s(max(time)) AS BIGINT)) FROM %s`

// requireDuckDBReads gives it the table's files: its extension for Iceberg would have to be downloaded.
func requireDuckDBReads(t *testing.T, store lake.Store, h *history) {
	t.Helper()
	project, dir := schema.Project{Tenant: "acme", Name: "shop"}, t.TempDir()
	files, err := lake.New(lake.Config{Store: store}).Files(t.Context(), project, 0, schema.QueryLimit)
	require.NoError(t, err)
	for _, f := range files {
		body, err := store.Get(t.Context(), f.Key, 0, 0)
		require.NoError(t, err)
		content, err := io.ReadAll(body)
		require.NoError(t, err)
		require.NoError(t, body.Close())
		require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(f.Key)), content, 0o600))
	}
	duckDB := exec.Command("duckdb", "-noheader", "-list", "-c",
		"SET autoinstall_known_extensions = false; "+fmt.Sprintf(summarySQL, "(resource->>'pod')", "epoch", "'*.parquet'"))
	duckDB.Dir, duckDB.Env = dir, []string{"HOME=" + dir}
	output, err := duckDB.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Equal(t, h.summary(), strings.TrimSpace(string(output)))
}

func requireClickHouseReads(t *testing.T, table string, h *history) {
	t.Helper()
	db, err := storage.Open(chtest.DSN(t))
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.Migrate(t.Context()))
	ask := func(sql string) (answer string) {
		var text proto.ColStr
		statement := storage.Statement{SQL: "SELECT assumeNotNull((" + sql + "))", Settings: map[string]string{"cast_keep_nullable": "1"}}
		require.NoError(t, storage.EachRow(t.Context(), db, statement, func(i int) error {
			answer = text.Row(i)
			return nil
		}, &text))
		return answer
	}
	require.Equal(t, h.summary(), ask(fmt.Sprintf(summarySQL, "JSONExtractString(resource, 'pod')", "toUnixTimestamp", table)))
	// These are answered or pruned by the manifests.
	require.Equal(t, fmt.Sprint(len(h.snapshot())*pointsPerBatch), ask("SELECT toString(count()) FROM "+table))
	require.Equal(t, fmt.Sprint(3*pointsPerBatch), ask(fmt.Sprintf("SELECT toString(count()) FROM %s WHERE time > toDateTime64(%d, 6) AND time <= toDateTime64(%d, 6)",
		table, h.slotStart(2).Unix(), h.slotStart(5).Unix())))
}

// inBackground returns a channel that is closed once the call has ended, in any way.
func (s *server) inBackground(path string) chan struct{} {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = call(http.MethodPost, s.http+path, nil)
	}()
	return ended
}

func (s *server) operate(t *testing.T, path string) {
	t.Helper()
	_, err := call(http.MethodPost, s.http+path, nil)
	require.NoError(t, err)
}

func TestOutsideKillsDuringExportsToABucket(t *testing.T) {
	t.Parallel()
	s3 := buckettest.Start(t)
	flags := []string{"--config", writeYAML(t, copyAll), "--lake-url", s3.URL + "/lake", "--lake-credentials-file", s3.CredentialsFile}
	h, s := newHistory("acme/shop", "web", 1), serve(t, t.TempDir(), flags...)
	// Each kill comes as the bucket gets some upload, which takes effect only afterwards.
	killAt := func(path, suffix string) *server {
		reached, killed := make(chan struct{}), make(chan struct{})
		var isHeld atomic.Bool
		s3.OnRequest.Store(new(func(r *http.Request) {
			if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, suffix) && !isHeld.Swap(true) {
				close(reached)
				<-killed
			}
		}))
		ended := s.inBackground(path)
		select {
		case <-reached:
		case <-ended:
			require.True(t, isHeld.Load(), "%s uploaded no %s", path, suffix)
		}
		s.killBoth(t)
		close(killed)
		<-ended
		return serve(t, s.dataDir, flags...)
	}
	for _, suffix := range []string{"v1.metadata.json", ".parquet", "-m0.avro", ".metadata.json", "version-hint.text"} {
		s = h.sendTwice(t, s, 14, func() *server { return killAt("/-/lake", suffix) })
	}

	s3.Down.Store(true)
	h.send(t, s, 3)
	_, err := call(http.MethodPost, s.http+"/-/lake", nil)
	require.ErrorContains(t, err, "the lake is unavailable")
	h.send(t, s, 3)
	s3.Down.Store(false)

	folder, err := url.Parse(s3.URL + "/lake")
	require.NoError(t, err)
	credentials, err := bucket.Credentials(s3.CredentialsFile)
	require.NoError(t, err)
	check := func() {
		requireDuckDBReads(t, bucket.NewRemote(folder, "", credentials), h)
		requireClickHouseReads(t, fmt.Sprintf("icebergS3('%s/acme/shop/', '%s', '%s')", folder, buckettest.AccessKey, buckettest.SecretKey), h)
	}
	s.operate(t, "/-/lake")
	check()
	h.send(t, s, 2)
	s.operate(t, "/-/lake")
	s = killAt("/-/compact", "version-hint.text")
	s.operate(t, "/-/compact")
	check()
}

func TestOutsideKillsDuringExportsToAFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	flags := []string{"--config", writeYAML(t, copyAll), "--lake-dir", dir}
	h, s := newHistory("acme/shop", "web", 2), serve(t, t.TempDir(), flags...)
	// Each kill comes as soon as there is one more file of some kind.
	for _, pattern := range []string{"metadata/*.avro*", "data/*", "metadata/snap-*.avro", "metadata/*.metadata.json"} {
		s = h.sendTwice(t, s, 16, func() *server {
			count := func() int {
				paths, _ := filepath.Glob(filepath.Join(dir, "acme/shop", pattern))
				return len(paths)
			}
			before, ended := count(), s.inBackground("/-/lake")
			for isOver := false; count() <= before && !isOver; {
				select {
				case <-ended:
					isOver = true
				default:
				}
			}
			s.killBoth(t)
			<-ended
			return serve(t, s.dataDir, flags...)
		})
	}
	s.operate(t, "/-/lake")
	requireDuckDBReads(t, lake.Folder(dir), h)
}
