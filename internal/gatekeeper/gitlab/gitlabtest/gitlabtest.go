// Package gitlabtest is a GitLab for tests: the calls that check a token, and an issuer of JWTs.
//
// Its projects are 42 and 43 in the group 7, and 44 in a subgroup of 7. All are public.
package gitlabtest

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

var namespaces = map[string]object{
	"42": {"id": 7, "kind": "group", "full_path": "shop", "parent_id": nil},
	"43": {"id": 7, "kind": "group", "full_path": "shop", "parent_id": nil},
	"44": {"id": 70, "kind": "group", "full_path": "shop/back/end", "parent_id": 69},
}

// Token is an access token, of a user of its own.
type Token struct {
	Scopes []string
	// Levels are by project.
	Levels map[string]int
	// Member replaces fields of the user's memberships.
	Member object
}

// Server is a running fake.
type Server struct {
	URL string

	mutex     sync.Mutex
	key       *rsa.PrivateKey
	tokens    map[string]Token
	calls     int
	intercept http.Handler
}

// Start returns a server that stops with the test.
func Start(t testing.TB) *Server {
	s := &Server{tokens: map[string]Token{}}
	s.RotateKey(t)
	mux := http.NewServeMux()
	s.routeAPI(mux)
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		reply(w, object{"issuer": "http://" + r.Host, "jwks_uri": "http://" + r.Host + "/oauth/discovery/keys"})
	})
	mux.HandleFunc("GET /oauth/discovery/keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: s.key.Public(), KeyID: "k", Algorithm: "RS256", Use: "sig"}}})
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.calls++; s.intercept != nil {
			s.intercept.ServeHTTP(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) routeAPI(mux *http.ServeMux) {
	const user = 5
	route := func(path string, anyScope bool, answer func(*http.Request, Token) object) {
		mux.HandleFunc("GET /api/v4"+path, func(w http.ResponseWriter, r *http.Request) {
			token, known := s.tokens[r.Header.Get("PRIVATE-TOKEN")]
			switch found := answer(r, token); {
			case !known:
				http.Error(w, `{"message":"401 Unauthorized"}`, http.StatusUnauthorized)
			case !anyScope && !slices.Contains(token.Scopes, "api") && !slices.Contains(token.Scopes, "read_api"):
				http.Error(w, `{"error":"insufficient_scope"}`, http.StatusForbidden)
			case found == nil:
				http.NotFound(w, r)
			default:
				reply(w, found)
			}
		})
	}
	route("/personal_access_tokens/self", true, func(_ *http.Request, token Token) object {
		return object{"id": 3, "name": "n", "user_id": user, "scopes": token.Scopes, "active": true, "revoked": false, "expires_at": nil}
	})
	route("/projects/{id}", false, func(r *http.Request, _ Token) object {
		if namespace := namespaces[r.PathValue("id")]; namespace != nil {
			return object{"visibility": "public", "namespace": namespace, "permissions": object{"project_access": nil, "group_access": nil}}
		}
		return nil
	})
	route("/projects/{id}/members/all/"+strconv.Itoa(user), false, func(r *http.Request, token Token) object {
		level, isMember := token.Levels[r.PathValue("id")]
		if !isMember {
			return nil
		}
		member := object{"access_level": level, "state": "active", "expires_at": nil}
		maps.Copy(member, token.Member)
		return member
	})
	route("/groups/shop", false, func(*http.Request, Token) object { return object{"id": 7} })
}

func reply(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}

// Add returns the secret of a new token.
func (s *Server) Add(token Token) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	secret := "glpat-" + rand.Text()
	s.tokens[secret] = token
	return secret
}

// Intercept gives every request to a handler, or to the fake again if it is nil.
func (s *Server) Intercept(handler http.Handler) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.intercept = handler
}

// Calls counts the requests so far.
func (s *Server) Calls() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.calls
}

// RotateKey replaces the key that signs.
func (s *Server) RotateKey(t testing.TB) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.key = key
}

// JWT returns one for the group 7 as gitlab.com signs it, with no kid. A change to nil removes a claim.
func (s *Server) JWT(t testing.TB, changes object) string {
	claims := object{
		"iss": s.URL, "aud": "gitlab-observability-backend", "sub": "0a1b2c3d-0000-4000-8000-000000000001", "jti": rand.Text(),
		"exp": time.Now().Add(time.Hour).Unix(), "scopes": []string{"observability_all"}, "gitlab_realm": "saas", "gitlab_namespace_id": "7",
	}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: s.key}, nil)
	require.NoError(t, err)
	signed, err := jwt.Signed(signer).Claims(claims).Serialize()
	require.NoError(t, err)
	return signed
}
