package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const defaultRegistry = "https://registry.npmjs.org"

type registry struct {
	url   *url.URL
	token string
}

// npmRegistry returns the registry that npm would use for a scope: the scope's
// own setting, else the environment's, else the user's .npmrc's.
func npmRegistry(scope string) (registry, error) {
	rc, err := readNpmrc()
	if err != nil {
		return registry{}, err
	}
	u, err := url.Parse(cmp.Or(rc[scope+":registry"], npmEnv("registry"), rc["registry"], defaultRegistry))
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		// Neither the setting nor err is quoted: they may hold a password.
		return registry{}, errors.New("npm's registry setting (npm_config_registry or .npmrc) is not an http or https URL")
	}
	// A token is keyed by the registry's address, or by a parent of it.
	for key := u.Host + strings.TrimRight(u.Path, "/"); ; {
		token := cmp.Or(rc["//"+key+"/:_authToken"], rc["//"+key+":_authToken"])
		slash := strings.LastIndexByte(key, '/')
		if token != "" || slash < 0 {
			return registry{url: u, token: token}, nil
		}
		key = key[:slash]
	}
}

func npmEnv(key string) string {
	name := "npm_config_" + key
	return cmp.Or(os.Getenv(name), os.Getenv(strings.ToUpper(name)))
}

var npmrcVariable = regexp.MustCompile(`\$\{[^}]+\}`)

// readNpmrc returns the user's npm settings, with ${VARIABLES} expanded.
func readNpmrc() (map[string]string, error) {
	path := npmEnv("userconfig")
	if home, err := os.UserHomeDir(); path == "" && err == nil {
		path = filepath.Join(home, ".npmrc")
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read npm's settings: %w", err)
	}
	settings := map[string]string{}
	for line := range strings.Lines(string(text)) {
		// A comment line gets a key that starts with # or ;, which nothing looks up.
		key, value, _ := strings.Cut(line, "=")
		words := strings.Fields(value) // ours have no spaces, so the rest is a comment
		if len(words) == 0 {
			continue
		}
		settings[strings.TrimSpace(key)] = npmrcVariable.ReplaceAllStringFunc(strings.Trim(words[0], `"'`), func(v string) string {
			return os.Getenv(strings.Trim(v, "${}?"))
		})
	}
	return settings, nil
}
