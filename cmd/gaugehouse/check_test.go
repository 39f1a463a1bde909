package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func check(t *testing.T, arguments ...string) (string, error) {
	t.Helper()
	command, line, err := parse(append([]string{"check"}, arguments...))
	require.NoError(t, err)
	require.Equal(t, "check", command)
	var out strings.Builder
	err = line.Check.run(&out)
	return out.String(), err
}

func TestCheckPrintsWhatItUnderstoodAndTouchesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	config := writeFile(t, `buffer_limit: 1KiB
retention: 2d
clickhouse: clickhouse://u:secret@127.0.0.1:1/db?password=secret
alertmanager_url: http://u:secret@localhost:1
tenants: {shop: {limits: {active_series: 1e6, query_range: 0}}}
collector:
  processors: {filter: {metric_conditions: ['metric.name == "a"']}}
  service: {pipelines: {metrics: {processors: [filter]}}}
`)
	out, err := check(t, "--config", config, "--retention", "3d", writeFile(t, "groups: [{name: g, limit: 1e3, rules: [{record: a, expr: b}]}]"))
	require.NoError(t, err)
	for _, want := range []string{
		"buffer_limit: 1024 bytes\n", "retention: 3d (from a flag", "tenant shop: active_series: 1000000 series", "query_range: no limit",
		"processors [filter]", `"limit":1000`, "\nok\n",
	} {
		require.Contains(t, out, want)
	}
	require.NotContains(t, out, "secret")
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestCheckReportsEveryErrorWithItsLine(t *testing.T) {
	t.Chdir(t.TempDir())
	config := writeFile(t, `retension: 1d
retention: 1m
http_listen: 127.0.0.1:4318
clickhouse: postgres
limits: {active_series: many}
collector:
  processors: {filter: {metric_conditions: ['metric.name ==']}}
  service: {pipelines: {metrics: {processors: [filter]}}}
`)
	const rules = "groups:\n- name: g\n  rules:\n  - {record: a, expr: 'b +'}\n  - {record: a, exp: b}\n- {name: h, limit: 010}\n"
	inFolder, named := filepath.Join("data", "rules", "a.yaml"), writeFile(t, rules)
	require.NoError(t, os.MkdirAll(filepath.Dir(inFolder), 0o700))
	require.NoError(t, os.WriteFile(inFolder, []byte(rules), 0o600))
	out, err := check(t, "--config", config, named)
	require.NotContains(t, out, "ok\n")
	_, _, atStart := parse([]string{"serve", "--config", config})
	for _, want := range []string{`1: "retension"`, "2: --retention is 1m", "3: --otlp-http-listen has the same", "4: --clickhouse", "5: active_series", "6: collector"} {
		require.ErrorContains(t, err, config+": line "+want)
		require.ErrorContains(t, atStart, config+": line "+want)
	}
	for _, want := range []string{`4: group "g", rule "a": expr`, `5: "exp" is not a key`, "6: limit needs a number"} {
		require.ErrorContains(t, err, inFolder+": line "+want)
		require.ErrorContains(t, err, named+": line "+want)
	}
	require.ErrorContains(t, err, "12 errors")
}
