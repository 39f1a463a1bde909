package configfile

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const sample = `limits: &usual
  bytes_per_second: 10MiB
  query_range: 30d
tenants:
  42:
    limits: {<<: *usual, query_range: 0}
projects:
  shop/web:
    limits:
      active_series: 1_000_000
`

func TestLimitsAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for _, text := range []string{
		sample, utf16, "\ufeff" + sample, strings.ReplaceAll(sample, "\n", " \r\n"), strings.TrimSpace(sample),
		strings.Replace(sample, "active_series: 1_000_000", `active-series: "1e6" # a million`, 1),
	} {
		f, err := parse([]byte(text), nil)
		require.NoError(t, err)
		require.Equal(t, limits.Settings{
			Defaults: limits.Values{limits.BytesPerSecond: 10 << 20, limits.QueryRange: 30 * 86400},
			Tenants:  map[schema.Tenant]limits.Values{"42": {limits.BytesPerSecond: 10 << 20, limits.QueryRange: 0}},
			Projects: map[schema.Project]limits.Values{{Tenant: "shop", Name: "web"}: {limits.ActiveSeries: 1e6}},
		}, f.Limits)
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"limits:\n  series: 1":                        `line 2: "series" is not a limit; there are points_per_second,`,
		"limits:\n  active_series: 1,000":             `line 2: active_series: "1,000" could be thousands`,
		"limits:\n  active_series:":                   "line 2: active_series needs a single value",
		"limits:\n  query_range: 30":                  `line 2: query_range: "30" is not a duration`,
		"limits: {query_range: 1d,\n query-range: 0}": "line 2: query-range is already set on line 1",
		"limits:\n\tactive_series: 1":                 "line 2: found character that cannot start any token: indent with spaces",
		"```yaml\nlimits: {}\n```":                    "line 1: found character",
		"limits:\u00a0\n  active_series: 1":           "no-break space",
		"# caf\xe9 \nlimits: {}":                      "save the file as UTF-8",
		"limits: [a]":                                 "line 1: expected limits such as",
		"limits: &a {<<: *a}":                         "with its aliases written out",
		"tenants:\n  a: {active_series: 1}":           `line 2: "active_series" is not a key of a tenant or a project; there are limits`,
		"tenants:\n  a/b:":                            `line 2: "a/b" is not a tenant`,
		"tenants:\n  a:\n  a:":                        `line 3: "a" is already set on line 2`,
		"projects:\n  a:":                             `line 2: "a" is not a project`,
		"projects:\n  a/b c:":                         `line 2: "b c" is not a valid group or project name`,
	} {
		_, err := parse([]byte(text), nil)
		assert.ErrorContains(t, err, want)
	}
}

// volume replaces a file as Kubernetes does a ConfigMap's, by swapping a link to its folder.
func volume(t *testing.T) (path string, put func(text string)) {
	dir := t.TempDir()
	path = filepath.Join(dir, "gaugehouse.yaml")
	require.NoError(t, os.Symlink("..data/gaugehouse.yaml", path))
	return path, func(text string) {
		next := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(next, "gaugehouse.yaml"), []byte(text), 0o600))
		require.NoError(t, os.Symlink(next, filepath.Join(dir, "..next")))
		require.NoError(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
	}
}

func TestReloadKeepsTheLastGoodValues(t *testing.T) {
	path, put := volume(t)
	put(sample)
	var applied []*File
	r, err := NewReloader(path, nil, func(f *File) { applied = append(applied, f) }, slog.New(slog.DiscardHandler), nil)
	require.NoError(t, err)
	for _, bad := range []string{"limit: {}", "limits: {", "", "# limits\n", sample[:len(sample)-5], sample[:strings.Index(sample, "      active")]} {
		put(bad)
		r.poll()
		r.poll()
		require.Len(t, applied, 1, bad)
		require.EqualValues(t, 1, testutil.ToFloat64(r.failed))
		require.ErrorContains(t, r.Reload(), path)
	}
	for i, good := range []string{sample, strings.TrimSpace(sample), sample[:strings.Index(sample, "projects")], "limits: {}"} {
		put(good)
		r.poll()
		require.Len(t, applied, 1+i, "it may still be being written")
		r.poll()
		r.poll()
		require.Len(t, applied, 2+i, good)
		require.Equal(t, good, string(applied[1+i].content))
		require.Zero(t, testutil.ToFloat64(r.failed))
	}
}
