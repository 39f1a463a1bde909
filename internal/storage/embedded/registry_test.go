package embedded

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// useNpmrc replaces all of the user's npm settings.
func useNpmrc(t *testing.T, text string) {
	t.Helper()
	for _, name := range []string{"npm_config_registry", "npm_config_userconfig"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToUpper(name), "")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	if text != "" {
		require.NoError(t, os.WriteFile(filepath.Join(home, ".npmrc"), []byte(text), 0o600))
	}
}

func TestNpmRegistry(t *testing.T) {
	for name, c := range map[string]struct{ npmrc, env, url, token string }{
		"default":             {url: defaultRegistry},
		"npmrc":               {npmrc: "registry = \"http://a.test/\" ; ours\r\n# registry=http://b.test\n", url: "http://a.test/"},
		"environment":         {npmrc: "registry=http://a.test", env: "npm_config_registry=http://b.test", url: "http://b.test"},
		"upper case":          {env: "NPM_CONFIG_REGISTRY=http://b.test", url: "http://b.test"},
		"scope wins":          {npmrc: "@chdb:registry=http://a.test", env: "npm_config_registry=http://b.test", url: "http://a.test"},
		"another scope":       {npmrc: "@other:registry=http://a.test", url: defaultRegistry},
		"token of a parent":   {npmrc: "registry=http://a.test/npm/all/\n//a.test/npm/:_authToken=t==", url: "http://a.test/npm/all/", token: "t=="},
		"token in a variable": {npmrc: "registry=http://a.test\n//a.test/:_authToken=${TOKEN}", env: "TOKEN=t", url: "http://a.test", token: "t"},
		"token of another":    {npmrc: "registry=http://a.test\n//a.test:81/:_authToken=t\n//a.test/x/:_authToken=t", url: "http://a.test"},
	} {
		t.Run(name, func(t *testing.T) {
			useNpmrc(t, c.npmrc)
			if key, value, ok := strings.Cut(c.env, "="); ok {
				t.Setenv(key, value)
			}
			reg, err := npmRegistry("@chdb")
			require.NoError(t, err)
			require.Equal(t, c.url, reg.url.String())
			require.Equal(t, c.token, reg.token)
		})
	}
}

func TestBadRegistryIsNotQuoted(t *testing.T) {
	useNpmrc(t, "registry=http://me:secret@a.test:port")
	_, err := npmRegistry("@chdb")
	require.ErrorContains(t, err, "npm_config_registry")
	require.NotContains(t, err.Error(), "secret")
}
