//go:build outside

package server_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle/backup"
	"gitlab.com/gaugehouse/gaugehouse/internal/server"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/bucket"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/bucket/buckettest"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/embedded"
)

func embedding(t *testing.T) func(*server.Config) {
	library, backups := chtest.Library(t), t.TempDir()
	return func(cfg *server.Config) { cfg.ClickHouse, cfg.ClickHouseLibrary, cfg.BackupDir = "", library, backups }
}

func tiering(t *testing.T, s3 *buckettest.Server, folder string) func(*server.Config) {
	return func(cfg *server.Config) {
		require.NoError(t, cfg.TierURL.UnmarshalText([]byte(s3.URL+"/"+folder)))
		cfg.TierCredentialsFile, cfg.TierAfter = s3.CredentialsFile, model.Duration(day)
	}
}

func untiered(cfg *server.Config) { cfg.TierConfig = server.TierConfig{} }

func (h *house) tierBytes(t *testing.T, state string) float64 {
	t.Helper()
	return h.metric(t, `gaugehouse_tier_bytes{state="`+state+`"}`)
}

func TestOutsideAnswersDoNotMoveAcrossTiers(t *testing.T) {
	s3 := buckettest.Start(t)
	d := dice{Rand: rand.New(rand.NewPCG(*seed, 7)), dense: true}
	l := &longTerm{house: start(t, embedding(t)), dice: d, plain: start(t, func(cfg *server.Config) { cfg.NoRollups = true })}
	all := slices.Concat(d.history(), d.histogramHistory())
	isLate := func(p point) bool { return p.time/hour%7 == 0 && p.time/second%3 == 0 }
	l.add(t, slices.DeleteFunc(slices.Clone(all), isLate))
	l.restart(t, tiering(t, s3, "first"))
	l.operate(t, "tier")
	require.Positive(t, l.tierBytes(t, "moved"))
	require.Zero(t, l.tierBytes(t, "waiting"))
	l.add(t, slices.DeleteFunc(all, func(p point) bool { return !isLate(p) }))
	l.check(t, "moved, with late points on the local disk")
	l.deleteSome(t)
	l.check(t, "deleted from the bucket")
	l.tsdb(t, longProject, "clean_tombstones", http.StatusNoContent, nil)

	l.operate(t, "tier")
	require.Zero(t, l.tierBytes(t, "waiting"))
	l.backUp(t)
	assert.Less(t, l.backUp(t).AddedBytes, int64(100<<10))
	l.deleteHistograms(t)
	name := l.backUp(t).Name
	l.operate(t, "compact")
	first := l.house
	l.house = first.restored(t, name, tiering(t, s3, "second"))
	assert.Positive(t, s3.Objects(t, "second"))
	l.check(t, "restored into another folder of the bucket")
	s3.Down.Store(true)
	l.house = first.restored(t, name, untiered)
	l.check(t, "restored with no bucket")
}

func TestOutsideTheBucketIsDown(t *testing.T) {
	const project = "tiered/a"
	s3 := buckettest.Start(t)
	h := start(t, embedding(t), tiering(t, s3, "a"), hotSince(time.Now().UnixNano()-hour))
	old := gaugeAt("x", 60, 1)
	old.fields = object{"exemplars": []object{{"timeUnixNano": strconv.FormatInt(old.time, 10), "asInt": "1"}}}
	h.write(t, project, old)
	h.operate(t, "tier")
	h.restart(t)

	now := (time.Now().UnixNano() - epoch) / second
	fine := query{function: "max", filters: []filter{named("x")}, end: 600, step: 60}
	recent := query{function: "count", filters: []filter{named("x")}, start: now/60*60 - 3*3600, end: now, step: 60}
	requireOutage := func() {
		t.Helper()
		reply := post(t, h.Addresses().HTTP+"/query/"+project+"/metrics", fine.body())
		assert.Equal(t, http.StatusServiceUnavailable, reply.status)
		assert.Contains(t, reply.body, "object store")
		t.Log(reply.body)
	}
	s3.Down.Store(true)
	before := s3.Requests.Load()
	for n := range int64(2) {
		h.write(t, project, gaugeAt("x", now-2*3600-n*60, 5), gaugeAt("x", now-60-n*60, 5), gaugeAt("late", 120+n, 2))
		h.operate(t, "flush")
		h.restart(t)
		assert.Len(t, regexp.MustCompile(`:1\b`).FindAllString(h.lines(t, project, recent)[0], -1), int(2*n+2))
	}
	assert.Equal(t, before, s3.Requests.Load(), "starts, writes, backfill and recent queries leave the bucket alone")
	requireOutage()
	h.tsdb(t, project, "delete_series", http.StatusServiceUnavailable, url.Values{"match[]": {"x"}})
	assert.Len(t, h.lines(t, project, recent), 1, "a delete that cannot reach the bucket neither deletes nor stops reads")
	reply := send(t, http.MethodGet, h.Addresses().HTTP+"/api/v1/query?query=changes(x[10d])", nil, "X-Scope-OrgID", project)
	assert.Equal(t, http.StatusServiceUnavailable, reply.status)
	assert.Contains(t, reply.body, "object store")
	assert.Equal(t, http.StatusServiceUnavailable, post(t, h.Addresses().HTTP+"/-/tier", nil).status)
	assert.Equal(t, backup.Failed, h.tryBackup(t).State)

	s3.Silent.Store(true)
	h.restart(t)
	requireOutage()
	s3.Silent.Store(false)
	s3.Down.Store(false)
	wrongKeys := filepath.Join(t.TempDir(), "wrong")
	require.NoError(t, os.WriteFile(wrongKeys, []byte("[default]\naws_access_key_id=a\naws_secret_access_key=b\n"), 0o600))
	h.restart(t, func(cfg *server.Config) { cfg.TierCredentialsFile = wrongKeys })
	requireOutage()

	require.NoError(t, h.Stop())
	without := h.cfg
	untiered(&without)
	_, err := server.Start(t.Context(), without, t.Output())
	require.ErrorIs(t, err, embedded.ErrNeedsBucket)
	h.restart(t, tiering(t, s3, "a"))
	h.operate(t, "tier")
	assert.Equal(t, []string{"x 60:1"}, h.lines(t, project, fine))

	// With the points rolled up again, whole hours need no bucket.
	s3.Down.Store(true)
	assert.Equal(t, []string{"x 86400:1"}, h.gauges(t, project))
	s3.Down.Store(false)
	require.NoError(t, h.Stop())
	require.NoError(t, filepath.WalkDir(h.cfg.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			assert.False(t, regexp.MustCompile(buckettest.AccessKey+"|"+buckettest.SecretKey).Match(content), path)
		}
		return err
	}))

	h.restart(t, func(cfg *server.Config) { cfg.Retention = model.Duration(2 * day) })
	require.Equal(t, http.StatusNoContent, h.administer(t, rootSecret, http.MethodPost, "/retention/expire", "").status)
	assert.EventuallyWithT(t, func(c *assert.CollectT) { assert.Zero(c, s3.Objects(c, "a")) }, 2*time.Minute, 100*time.Millisecond, "expiry frees the objects")
	h.restart(t, untiered)
}

// The ClickHouse here is external to the server, as one with its own policy would be.
func TestOutsideAPolicyOfAnExternalClickHouse(t *testing.T) {
	const project = "tiered/b"
	s3 := buckettest.Start(t)
	folder, err := url.Parse(s3.URL + "/b")
	require.NoError(t, err)
	credentials, err := bucket.Credentials(s3.CredentialsFile)
	require.NoError(t, err)
	backups := chtest.BackupDir(t)
	external, err := embedded.Start(t.Context(), embedded.Config{
		Dir: t.TempDir(), Library: chtest.Library(t), Bucket: bucket.NewRemote(folder, "", credentials), BackupDir: backups,
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = external.Close() })
	h := start(t, func(cfg *server.Config) {
		cfg.ClickHouse, cfg.TierPolicy, cfg.NoRollups, cfg.BackupDir = external.DSN(), embedded.Policy, true, backups
	})
	db := h.connect(t)
	run := func(sql string) {
		require.NoError(t, db.Run(t.Context(), storage.Statement{SQL: sql, Settings: map[string]string{"mutations_sync": "1"}}, nil, nil))
	}
	placed := func() []string {
		return selectRows(t, db, "SELECT table, disk_name, count() FROM system.parts WHERE active AND (table = 'points' OR disk_name != 'default') GROUP BY ALL", nil)
	}
	for n := range int64(9) {
		h.write(t, project, gaugeAt("x", 60+n, n))
		h.operate(t, "tier")
	}
	assert.Equal(t, []string{"'points','bucket',1"}, placed(), "late parts are joined in the end")
	assert.Equal(t, []string{"9"}, selectRows(t, db, "SELECT sum(length(times)) FROM points", nil))
	assert.Equal(t, []string{"x 86400:8"}, h.gauges(t, project))

	// This one takes an upload in several parts.
	run("INSERT INTO points (project, metric_id, hour, times, values) SELECT 'big/a', number, toInt32(toInt64(now()) / 3600) - 72, range(1000), " +
		"arrayMap(i -> toInt64(sipHash64(number, i)), range(1000)) FROM numbers(6000)")
	const checksum = "SELECT sum(sipHash64(values)) FROM points"
	before := selectRows(t, db, checksum, nil)
	h.operate(t, "tier")
	assert.Equal(t, []string{"'points','bucket',2"}, placed())
	assert.Equal(t, before, selectRows(t, db, checksum, nil))

	run("ALTER TABLE points MODIFY SETTING old_parts_lifetime = 0") // Otherwise 8 minutes.
	h.backUp(t)
	run("DELETE FROM points WHERE project = 'big/a' AND metric_id > 10")
	masked := selectRows(t, db, checksum, nil)
	require.NotEqual(t, before, masked)
	twin := h.restored(t, h.backUp(t).Name, untiered).connect(t)
	assert.Equal(t, masked, selectRows(t, twin, checksum, nil), "rows that are hidden and not yet removed stay hidden")
	assert.Equal(t, []string{"1"}, selectRows(t, twin, "SELECT sum(has_lightweight_delete) FROM system.parts WHERE database = currentDatabase() AND active", nil))
	assert.Equal(t, masked, selectRows(t, db, checksum, nil), "dropping a snapshot takes no object that is in use")

	// A delete from a local day renames the parts of all days.
	h.write(t, project, gaugeAt("x", (time.Now().UnixNano()-epoch)/second, 1))
	h.operate(t, "flush")
	s3.Down.Store(true)
	run(fmt.Sprintf("DELETE FROM points IN PARTITION ID '%d' WHERE 1", time.Now().UnixNano()/day))
	s3.Down.Store(false)

	run("ALTER TABLE points APPLY DELETED MASK")
	run("ALTER TABLE points DELETE WHERE 1")
	assert.EventuallyWithT(t, func(c *assert.CollectT) { assert.Zero(c, s3.Objects(c, "b")) }, 3*time.Minute, 200*time.Millisecond, "deletes free the objects")
}
