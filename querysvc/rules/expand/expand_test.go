package expand_test

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/expand"
)

func expanded(t *testing.T, text string) string {
	t.Helper()
	templates, err := expand.Compile("label", map[string]string{"x": text})
	require.NoError(t, err)
	scope := expand.Scope{
		At: time.Unix(60, 0), ExternalURL: &url.URL{Scheme: "http", Host: "localhost", Path: "/g"},
		Query: func(context.Context, string, time.Time) (promql.Vector, error) {
			return promql.Vector{{Metric: labels.FromStrings("pod", "b"), F: 2}, {Metric: labels.FromStrings("pod", "a"), F: 1}}, nil
		},
	}
	into := labels.NewBuilder(labels.EmptyLabels())
	templates.Expand(t.Context(), scope, promql.Sample{Metric: labels.FromStrings("host", "é1:80"), F: 1234.5}, into)
	return into.Get("x")
}

func TestTemplatesMeanWhatTheyDoInPrometheus(t *testing.T) {
	for text, want := range map[string]string{
		`plain "text" }}`: `plain "text" }}`,
		"{{ $labels.host | stripPort }}\n{{ $labels.missing }}|{{ .Labels.host }}":                   "é1\n|é1:80",
		`{{ $value | humanize }} {{ printf "%.2f%%" $value }} {{ $value | printf "%6.0f" }}`:         "1.234k 1234.50%   1234",
		`{ {{- $value -}} } {{/* a comment */}}"\`:                                                   `{1234.5} "\`,
		`{{ range $i, $s := query "q" | sortByLabel "pod" }}{{ $i }}{{ $s.Labels.pod }}{{ end }}`:    "0a1b",
		`{{ with query "q" }}{{ . | first | value }}{{ else }}none{{ end }}`:                         "2",
		`{{ (query "q" | first).Labels.pod }}`:                                                       "b",
		`{{ if lt $value 1.0 }}a{{ else if and (gt $value 2.0) true }}b{{ else }}c{{ end }}`:         "b",
		`{{ $n := 0 }}{{ range 5 }}{{ if eq . 3 }}{{ break }}{{ end }}{{ $n = . }}{{ end }}{{ $n }}`: "2",
		`{{ define "pair" }}{{ .arg0 }}={{ .arg1 }}{{ end }}{{ template "pair" args "k" 1 }}`:        "k=1",
		`{{ reReplaceAll "(.*):.*" "<$1>" $labels.host }}`:                                           "<é1>",
		`{{ $externalURL }} {{ externalURL }} {{ pathPrefix }} {{ now }}`:                            "http://localhost/g http://localhost/g /g 60",
		`{{ (toTime now).Format "15:04" }}`:                                                          "00:01",
		`{{ slice $labels.host 0 1 }}`:                                                               "\uFFFD",
	} {
		assert.Equal(t, want, expanded(t, text), text)
	}
}

func TestRunawayTemplatesAreStopped(t *testing.T) {
	for text, cause := range map[string]string{
		`{{ range 1000000000000 }}{{ end }}`:                                     "steps",
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`:          "steps",
		`{{ $x := "ab" }}{{ range 60 }}{{ $x = print $x $x }}{{ end }}`:          "65536 bytes",
		`{{ $x := args 1 }}{{ range 60 }}{{ $x = args $x $x }}{{ end }}{{ $x }}`: "65536 bytes",
		`{{ range 100 }}` + strings.Repeat("x", 1000) + `{{ end }}`:              "65536 bytes",
		`{{ printf "%999999d" 1 }}`:                                              "up to 999",
		`{{ $x := printf "%999d%999d%999d" 1 1 1 }}{{ reReplaceAll "" $x $x }}`:  "65536 bytes",
	} {
		got := expanded(t, text)
		assert.Contains(t, got, "<error expanding template", text)
		assert.Contains(t, got, cause, text)
	}
}

func TestTemplatesCannotIncludeFiles(t *testing.T) {
	assert.Contains(t, expanded(t, `{{ template "expand.go" }}`), `template "expand.go" not defined`)
}
