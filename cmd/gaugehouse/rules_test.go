package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSeveralAlertmanagers(t *testing.T) {
	want := settings(t, "--alertmanager-url", "http://localhost:1", "--alertmanager-url", "https://u:p@localhost:2/am/")
	require.Len(t, want.AlertmanagerURLs, 2)
	require.Equal(t, want, settings(t, "--config", writeFile(t, "alertmanager_url:\n- http://localhost:1\n- https://u:p@localhost:2/am")))
	t.Setenv("GAUGEHOUSE_ALERTMANAGER_URL", "http://localhost:1, https://u:p@localhost:2/am")
	require.Equal(t, want, settings(t))
}

func TestBadURLs(t *testing.T) {
	for _, text := range []string{"localhost:9093", "ftp://localhost", "http://", "http://localhost/?a=b", "http://u:secret@local host"} {
		for _, flag := range []string{"--alertmanager-url", "--external-url"} {
			_, _, err := parse([]string{"serve", flag, text})
			require.ErrorContains(t, err, flag+": expected a URL such as")
			require.NotContains(t, err.Error(), "secret")
		}
	}
}
