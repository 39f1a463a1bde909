package gatekeeper_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"gitlab.com/gaugehouse/gaugehouse/internal/control"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	root = "0123456789abcdef-root"
	org  = gatekeeper.ProjectHeader
	auth = "Authorization"
)

var (
	read   = gatekeeper.Rule{Need: gatekeeper.Read}
	write  = gatekeeper.Rule{Need: gatekeeper.Write}
	across = gatekeeper.Rule{Need: gatekeeper.Read, Across: true}
	scrape = gatekeeper.Rule{Need: gatekeeper.Read, Server: true}
	admin  = gatekeeper.Rule{Need: gatekeeper.Admin, Anyone: true}
)

// at is a rule whose route names a project.
func at(rule gatekeeper.Rule, group, project string) gatekeeper.Rule {
	rule.Scopes = func(*http.Request) ([]gatekeeper.Scope, error) {
		return []gatekeeper.Scope{{Group: group, Project: project}}, nil
	}
	return rule
}

type gate struct{ *gatekeeper.Gate }

func fileOf(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// noRows is a ClickHouse that answers every read with nothing.
type noRows struct{ control.ClickHouse }

func (noRows) Run(context.Context, storage.Statement, proto.Results, func(int) error) error {
	return nil
}

// open returns a gate whose store has synced once, and so knows that a token which it lacks is bad.
func open(t testing.TB, cfg gatekeeper.Config) gate {
	cfg.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	var err error
	cfg.Store, err = control.Open(t.TempDir(), noRows{}, cfg.Logger)
	require.NoError(t, err)
	require.NoError(t, cfg.Store.Sync(context.Background()))
	opened, err := gatekeeper.New(cfg)
	require.NoError(t, err)
	return gate{opened}
}

func withRoot(t testing.TB) gatekeeper.Config {
	return gatekeeper.Config{AdminTokenFile: fileOf(t, root)}
}

// request comes from 192.0.2.1, with the names and values of headers in turn.
func request(headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	for header := range slices.Chunk(headers, 2) {
		r.Header.Add(header[0], header[1])
	}
	return r
}

// decide returns the projects granted, or else the status.
func (g gate) decide(rule gatekeeper.Rule, headers ...string) string {
	grant, refusal := g.AdmitHTTP(request(headers...), rule)
	if refusal != nil {
		return fmt.Sprint(refusal.Status)
	}
	return fmt.Sprint(grant.Projects)
}

// as returns the context of an admin's guarded request.
func (g gate) as(t testing.TB, secret string) (ctx context.Context) {
	keep := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { ctx = r.Context() })
	g.Guard(admin)(keep).ServeHTTP(httptest.NewRecorder(), request(auth, "Bearer "+secret))
	require.NotNil(t, ctx)
	return ctx
}

func token(t testing.TB, rights, scopes string) gatekeeper.Token {
	made := gatekeeper.Token{Name: scopes, Rights: strings.Fields(rights)}
	for text := range strings.FieldsSeq(scopes) {
		var scope gatekeeper.Scope
		require.NoError(t, scope.UnmarshalText([]byte(text)))
		made.Scopes = append(made.Scopes, scope)
	}
	return made
}

func (g gate) secret(t testing.TB, rights, scopes string) string {
	_, secret, err := g.CreateToken(g.as(t, root), token(t, rights, scopes))
	require.NoError(t, err)
	return secret
}

func TestWithoutAuthentication(t *testing.T) {
	g := open(t, gatekeeper.Config{})
	for header, want := range map[string]string{
		"": "[default/default]", "shop": "[shop/default]", "shop/cart": "[shop/cart]",
		"a/b/c": "400", "a/": "400", "/a": "400", "../a": "400", "a|b": "400", "a/*": "400", "a|": "400",
	} {
		assert.Equal(t, want, g.decide(write, org, header, auth, "Bearer ignored"), header)
	}
	assert.Equal(t, "400", g.decide(write, org, "a", org, "b"))
	assert.Equal(t, "[never/written]", g.decide(read, org, "never/written"))
	assert.Equal(t, "[default/default shop/cart shop/default]", g.decide(across, org, "*"))
	assert.Equal(t, "[default/cart2]", g.decide(at(write, "", "cart2")))
	assert.Equal(t, "[shop/cart2]", g.decide(write, org, "shop/cart2"))
	assert.Equal(t, "[shop/cart2]", g.decide(at(read, "", "cart2")))
}

func TestTokensReachWhatTheyCover(t *testing.T) {
	g := open(t, withRoot(t))
	one, group, gateway := g.secret(t, "read write", "a/x"), g.secret(t, "read", "a/*"), g.secret(t, "write", "a/* b/*")
	reader := g.secret(t, "read", "*")
	g.secret(t, "read", "a/y b/x c/z")
	for i, c := range []struct {
		secret       string
		rule         gatekeeper.Rule
		header, want string
	}{
		{one, write, "", "[a/x]"}, {one, read, "a/x", "[a/x]"}, {one, read, "a/y", "403"}, {one, read, "a", "403"},
		{one, at(read, "a", "y"), "a/x", "403"}, {one, admin, "", "403"}, {one, scrape, "", "403"},
		{group, read, "", "400"}, {group, read, "a/y", "[a/y]"}, {group, write, "a/y", "403"}, {group, read, "A/y", "403"},
		{gateway, write, "b/x", "[b/x]"}, {gateway, read, "b/x", "403"}, {gateway, write, "c/z", "403"}, {gateway, write, "b/new", "404"},
		{reader, scrape, "", "[]"}, {reader, admin, "", "403"}, {root, write, "c/z", "[c/z]"}, {root, write, "c/new", "404"},
		{"", read, "a/x", "401"}, {one + "x", read, "a/x", "401"}, {"other", read, "not/a/project", "401"},

		{group, across, "*", "[a/x a/y]"}, {group, across, "b/*", "[]"}, {group, across, "a/y|a/x|a/y|a/none", "[a/x a/y]"},
		{group, across, "a/x|b/x", "403"}, {group, across, "a/x|b/none", "403"}, {group, read, "a/*", "400"},
		{one, at(across, "*", "*"), "", "[a/x]"}, {reader, across, "*/x", "[a/x b/x]"},
		{reader, across, strings.Repeat("a/x|", gatekeeper.MaxProjects) + "a/x", "400"},

		{one, at(read, "", "x"), "", "[a/x]"}, {group, at(read, "", "x"), "", "[a/x]"}, {reader, at(read, "", "x"), "", "400"},
		{group, at(read, "", "z"), "", "404"}, {group, at(read, "", "none"), "", "404"}, {group, at(read, "a", ""), "", "400"},
	} {
		assert.Equal(t, c.want, g.decide(c.rule, auth, "Bearer "+c.secret, org, c.header), "case %d", i)
	}
	assert.Equal(t, "[a/x]", g.decide(read, auth, "basic "+base64.StdEncoding.EncodeToString([]byte("anyone:"+one))))
	assert.Equal(t, "[a/x]", g.decide(read, "PRIVATE-TOKEN", one))

	for i := range gatekeeper.MaxProjects - 1 {
		g.Register(schema.Project{Tenant: "a", Name: fmt.Sprint(i)})
	}
	assert.Equal(t, "400", g.decide(across, auth, "Bearer "+group, org, "*"), "a result is never cut")
}

func TestRefusalsDoNotTellWhatExists(t *testing.T) {
	g := open(t, withRoot(t))
	outsider := g.secret(t, "admin", "a/*")
	refusals := func() (all []string) {
		for _, rule := range []gatekeeper.Rule{read, write, across, at(read, "", "secret"), at(write, "", "secret")} {
			_, refusal := g.AdmitHTTP(request(auth, "Bearer "+outsider, org, "b/secret"), rule)
			all = append(all, fmt.Sprint(refusal.Status, refusal))
		}
		return all
	}
	before := refusals()
	g.secret(t, "read", "b/secret")
	require.Equal(t, before, refusals())
}

func TestAnAdminGrantsNoMoreThanItHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := open(t, withRoot(t))
		asked := token(t, "admin", "a/*")
		asked.Expires = time.Now().Add(time.Hour)
		parent, parentSecret, err := g.CreateToken(g.as(t, root), asked)
		require.NoError(t, err)
		shared, _, err := g.CreateToken(g.as(t, root), token(t, "write", "a/* b/*"))
		require.NoError(t, err)
		ctx := g.as(t, parentSecret)

		for _, scopes := range []string{"*", "b/*", "a/x b/x"} {
			_, _, err := g.CreateToken(ctx, token(t, "read", scopes))
			require.ErrorContains(t, err, "no access to")
		}
		_, err = g.CreateProject(ctx, schema.Project{Tenant: "b", Name: "x"})
		require.ErrorContains(t, err, "no access to")
		require.Empty(t, g.Projects(g.as(t, root)))
		asked.Expires = asked.Expires.Add(1)
		_, _, err = g.CreateToken(ctx, asked)
		require.ErrorContains(t, err, "cannot outlive")
		require.Equal(t, g.RevokeToken(ctx, "none"), g.RevokeToken(ctx, shared.ID))

		time.Sleep(time.Minute)
		child, secret, err := g.CreateToken(ctx, token(t, "write", "a/x"))
		require.NoError(t, err)
		require.Equal(t, []gatekeeper.Token{parent, child}, g.Tokens(ctx))
		time.Sleep(time.Until(parent.Expires) - 1)
		require.Equal(t, "[a/x]", g.decide(write, auth, "Bearer "+secret))
		time.Sleep(time.Nanosecond)
		require.Equal(t, "401", g.decide(write, auth, "Bearer "+secret))
	})
}

func TestTrustedProxy(t *testing.T) {
	cfg := withRoot(t)
	cfg.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	g := open(t, cfg)
	assert.Equal(t, "[a/x]", g.decide(write, org, "a/x"))
	assert.Equal(t, "[a/y]", g.decide(write, org, "a/y", auth, "Basic dXNlcjpwYXNzd29yZA=="))
	assert.Equal(t, "[a/x a/y]", g.decide(across, org, "a/*"))
	assert.Equal(t, "[a/x]", g.decide(at(across, "*", "*"), org, "a/x"))
	assert.Equal(t, "403", g.decide(at(read, "a", "y"), org, "a/x"))
	assert.Equal(t, "400", g.decide(read, org, "a/y", org, "a/x"))
	assert.Equal(t, "401", g.decide(at(read, "a", "x")))
	assert.Equal(t, "401", g.decide(read, org, "a/x", auth, "Bearer gauge_REVOKED"))
	assert.Equal(t, "403", g.decide(admin, org, "*"))
	assert.Equal(t, "403", g.decide(scrape, org, "*"))
	assert.Equal(t, "[]", g.decide(admin, auth, "Bearer "+root))

	cfg.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	assert.Equal(t, "401", open(t, cfg).decide(read, org, "a/x"))
}

func TestAdminTokenFile(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(root + "\r\n")
	require.NoError(t, err)
	for _, text := range []string{root + "\n", root + "\r\n", "\uFEFF" + root + " \r\n\r\n", wide} {
		assert.Equal(t, "[]", open(t, gatekeeper.Config{AdminTokenFile: fileOf(t, text)}).decide(admin, auth, "Bearer "+root), "%q", text)
	}
	cfg := withRoot(t)
	g := open(t, cfg)
	for _, text := range []string{"", "\n", "short", root + "\n" + root} {
		require.NoError(t, os.WriteFile(cfg.AdminTokenFile, []byte(text), 0o600))
		err := g.Reload()
		require.ErrorContains(t, err, "must hold one token")
		require.NotContains(t, err.Error(), root)
		require.Equal(t, "[]", g.decide(admin, auth, "Bearer "+root))
	}
	require.NoError(t, os.WriteFile(cfg.AdminTokenFile, []byte(root+"2"), 0o600))
	require.NoError(t, g.Reload())
	require.Equal(t, "401", g.decide(admin, auth, "Bearer "+root))
	require.Equal(t, "[]", g.decide(admin, auth, "Bearer "+root+"2"))
}

func BenchmarkAdmitWrite(b *testing.B) {
	g := open(b, withRoot(b))
	r := request(auth, "Bearer "+g.secret(b, "write", "shop/web"), org, "shop/web")
	b.ReportAllocs()
	for b.Loop() {
		if _, refusal := g.AdmitHTTP(r, write); refusal != nil {
			b.Fatal(refusal)
		}
	}
}
