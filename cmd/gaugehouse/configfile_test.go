package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestFileAsEditorsSaveIt(t *testing.T) {
	const plain = "retention: 7d\ndata_dir: /srv/données\ncollector:\n  processors:\n    filter: {metric_conditions: ['true']}\n"
	want := settings(t, "--retention", "7d", "--data-dir", "/srv/données")
	want.Collector = map[string]any{"processors": map[string]any{"filter": map[string]any{"metric_conditions": []any{"true"}}}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":           plain,
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + plain,
		"UTF-16":          utf16,
		"documents":       "---\n" + strings.Replace(plain, "\n", "\n---\n", 1) + "---\n",
		"quotes":          strings.Replace(plain, "retention: 7d", `"retention": '7d' # a week`, 1),
	} {
		require.Equal(t, want, settings(t, "--config", writeFile(t, text)), name)
	}
}

func TestEmptySettingsKeepTheDefaults(t *testing.T) {
	for _, text := range []string{"", "# nothing yet\n", "---\n", "{}", "retention:\ncollector:\n", "data_dir: ''", "data_dir: ~"} {
		require.Equal(t, settings(t), settings(t, "--config", writeFile(t, text)), text)
	}
}

func TestFileErrorsNameTheLine(t *testing.T) {
	for second, want := range map[string]string{
		"retension: 1d":      `line 2: "retension" is not a setting; there are limits, routes, tenants, projects, sql_rules, collector, data_dir,`,
		"config: other.yaml": `line 2: "config" is not a setting`,
		"retention: 30":      `line 2: retention: not a valid duration string: "30"`,
		"buffer_limit: lots": `line 2: buffer_limit: "lots" is not a size`,
		"log_level: loud":    `line 2: log_level: slog: level string "loud"`,
		"log-format: xml":    `line 2: log-format: "xml" is not one of text, json`,
		"retention: [1d]":    "line 2: retention needs a single value",
		"hot-window: 2h":     "line 2: hot-window is already set on line 1",
		"collector: [a]":     "line 2: collector needs a map",
		"retention: 1d: 2d":  "line 2: mapping values are not allowed",
		"--- retention=1d":   "line 2: expected settings such as",
	} {
		path := writeFile(t, "hot_window: 1h\n"+second+"\n")
		_, _, err := parse([]string{"serve", "--config", path})
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, path)
	}
}

func TestMissingFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing.yaml")
	_, _, err := parse([]string{"serve", "--config", path})
	require.ErrorIs(t, err, os.ErrNotExist)
	require.ErrorContains(t, err, path)
}
