package gatekeeper_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/gitlab/gitlabtest"
)

const private = "PRIVATE-TOKEN"

type object = map[string]any

func withGitLab(t *testing.T) (gate, *gitlabtest.Server) {
	fake, cfg := gitlabtest.Start(t), withRoot(t)
	var err error
	cfg.GitLab, err = url.Parse(fake.URL)
	require.NoError(t, err)
	cfg.Issuers = []string{fake.URL}
	return open(t, cfg), fake
}

func TestPrivateTokens(t *testing.T) {
	g, fake := withGitLab(t)
	const exporter = "read_api read_observability write_observability"
	for i, c := range []struct {
		scopes      string
		level       int
		member      object
		read, write string
	}{
		{exporter, 30, nil, "[7/42]", "[7/42]"},
		{"api", 50, object{"expires_at": "2999-01-01"}, "[7/42]", "[7/42]"},
		{exporter, 20, nil, "[7/42]", "403"},
		{exporter, 15, nil, "403", "403"},
		{"read_api read_observability", 40, nil, "[7/42]", "403"},
		{"read_api write_observability", 40, nil, "403", "[7/42]"},
		{"read_observability write_observability", 40, nil, "403", "403"},
		{exporter, 40, object{"state": "awaiting"}, "403", "403"},
		{exporter, 40, object{"expires_at": "2020-01-01"}, "403", "403"},
	} {
		secret := fake.Add(gitlabtest.Token{Scopes: strings.Fields(c.scopes), Levels: map[string]int{"42": c.level}, Member: c.member})
		assert.Equal(t, c.read, g.decide(at(read, "", "42"), private, secret), "case %d", i)
		assert.Equal(t, c.write, g.decide(at(write, "7", "42"), private, secret), "case %d", i)
	}

	secret := fake.Add(gitlabtest.Token{Scopes: []string{"api"}, Levels: map[string]int{"42": 50, "44": 50}})
	for header, want := range map[string]string{
		"7/44": "[7/44]", "70/44": "403", "8/42": "403", "7/43": "403", "7/999": "403", "7/042": "403", "7/name": "403",
		"7/*": "403", "7/42|7/44": "[7/42]", "7/42|7/43": "403", "": "400",
	} {
		assert.Equal(t, want, g.decide(across, auth, "Bearer "+secret, org, header), header)
	}
	assert.Equal(t, "403", g.decide(admin, private, secret))
	assert.Equal(t, "403", g.decide(scrape, private, secret))
	assert.Equal(t, "401", g.decide(gatekeeper.Rule{Anyone: true}, private, "unknown"))
	assert.Equal(t, "401", g.decide(at(read, "7", "42"), private, "unknown"))

	before := fake.Calls()
	assert.Equal(t, "[7/42]", g.decide(at(write, "7", "42"), private, secret))
	assert.Equal(t, "401", g.decide(at(read, "7", "42"), private, "unknown"))
	assert.Equal(t, "401", g.decide(at(read, "7", "42"), private, "gauge_MISTYPED"))
	assert.Equal(t, "401", g.decide(at(read, "7", "42"), auth, "Bearer "+root+"x"))
	assert.Equal(t, before, fake.Calls(), "answers are kept, and our secrets are not sent")
}

func TestGitLabAway(t *testing.T) {
	g, fake := withGitLab(t)
	elsewhere := gitlabtest.Start(t)
	for status, wait := range map[int]time.Duration{429: 30 * time.Second, 500: 5 * time.Second, 302: 5 * time.Second, 404: 5 * time.Second, 200: 5 * time.Second} {
		fake.Intercept(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "30")
			w.Header().Set("Location", elsewhere.URL+r.URL.Path)
			http.Error(w, "<html>", status)
		}))
		_, refusal := g.AdmitHTTP(request(private, fake.Add(gitlabtest.Token{})), at(write, "7", "42"))
		assert.Equal(t, []any{503, wait}, []any{refusal.Status, refusal.RetryAfter}, status)
	}
	assert.Zero(t, elsewhere.Calls())
}

func (g gate) proxied(rule gatekeeper.Rule, jwt, namespace, project string) string {
	if rule.Scopes == nil {
		rule.Scopes = gatekeeper.GitLabProxied
	}
	return g.decide(rule, auth, "Bearer "+jwt, private, "the client's", "X-GitLab-Namespace-id", namespace, "X-GitLab-Project-id", project)
}

func TestJWTs(t *testing.T) {
	g, fake := withGitLab(t)
	foreign := gitlabtest.Start(t)
	selfManaged := func(instance string) object {
		return object{"gitlab_realm": "self-managed", "gitlab_namespace_id": nil, "sub": instance}
	}
	require.Zero(t, fake.Calls())
	for i, c := range []struct {
		changes object
		want    string
	}{
		{nil, "[7/42]"}, {object{"aud": []string{"other", "gitlab-observability-backend"}}, "[7/42]"},
		{selfManaged("aa-1"), "[aa-1.7/42]"}, {selfManaged("bb-2"), "[bb-2.7/42]"}, {selfManaged(""), "403"}, {selfManaged("a/b"), "403"},
		{object{"gitlab_namespace_id": "8"}, "403"}, {object{"gitlab_namespace_id": nil}, "403"}, {object{"gitlab_realm": nil}, "403"},
		{object{"scopes": []string{"duo_chat"}}, "403"}, {object{"aud": "gitlab-ai-gateway"}, "401"},
		{object{"exp": time.Now().Unix() - 1}, "401"}, {object{"exp": nil}, "401"}, {object{"nbf": time.Now().Unix() + 900}, "401"},
	} {
		assert.Equal(t, c.want, g.proxied(write, fake.JWT(t, c.changes), "7", "42"), "case %d", i)
	}
	good := fake.JWT(t, nil)
	assert.Equal(t, "[7/42]", g.proxied(at(read, "", "42"), good, "7", "42"))
	assert.Equal(t, "403", g.proxied(at(read, "7", "43"), good, "7", "42"))
	assert.Equal(t, "[aa-1.7/42]", g.proxied(at(across, "*", "*"), fake.JWT(t, selfManaged("aa-1")), "7", "42"))
	assert.Equal(t, "400", g.proxied(read, good, "7", "*"))
	assert.Equal(t, "403", g.proxied(admin, good, "7", "42"))
	assert.Equal(t, "403", g.decide(read, auth, "Bearer "+good, org, "7/42"))
	assert.Equal(t, "[]", g.decide(gatekeeper.Rule{Need: gatekeeper.Read, Anyone: true}, auth, "Bearer "+fake.JWT(t, selfManaged("aa-1"))))

	assert.Equal(t, "401", g.proxied(read, foreign.JWT(t, nil), "7", "42"))
	assert.Equal(t, "401", g.proxied(read, foreign.JWT(t, object{"iss": fake.URL}), "7", "42"))
	assert.Equal(t, "401", g.proxied(read, "eyJhbGciOiJub25lIn0."+strings.Split(good, ".")[1]+".", "7", "42"))
	assert.Zero(t, foreign.Calls())

	fake.Intercept(http.NotFoundHandler())
	assert.Equal(t, "[7/42]", g.proxied(read, fake.JWT(t, nil), "7", "42"), "the keys are kept")
	fake.RotateKey(t)
	assert.Equal(t, "503", g.proxied(read, fake.JWT(t, nil), "7", "42"))
	assert.Equal(t, "503", open(t, gatekeeper.Config{Issuers: []string{fake.URL}}).proxied(read, good, "7", "42"))
	fake.Intercept(nil)
	assert.Equal(t, "[7/42]", g.proxied(read, fake.JWT(t, nil), "7", "42"))
}

func TestTwoGitLabsShareNoTenant(t *testing.T) {
	home, other := gitlabtest.Start(t), gitlabtest.Start(t)
	address, err := url.Parse(home.URL)
	require.NoError(t, err)
	homes, others := home.JWT(t, object{"sub": "aa-1"}), other.JWT(t, object{"sub": "bb-2"})

	g := open(t, gatekeeper.Config{GitLab: address, Issuers: []string{other.URL, home.URL}})
	assert.Equal(t, "[7/42]", g.proxied(write, homes, "7", "42"))
	assert.Equal(t, "[bb-2.7/42]", g.proxied(write, others, "7", "42"))
	assert.Equal(t, "403", g.proxied(write, others, "8", "42"))

	g = open(t, gatekeeper.Config{Issuers: []string{other.URL, home.URL}})
	assert.Equal(t, "[aa-1.7/42]", g.proxied(write, homes, "7", "42"))
	assert.Equal(t, "[7/42]", open(t, gatekeeper.Config{Issuers: []string{other.URL}}).proxied(write, others, "7", "42"))
}
