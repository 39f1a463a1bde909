package gitlab

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/time/rate"
)

const (
	audience = "gitlab-observability-backend"
	scope    = "observability_all"
)

var (
	// ErrForeign refuses what is no JWT of an allowed issuer.
	ErrForeign = &Error{Status: http.StatusUnauthorized, Message: "the JWT is not signed with RS256 by an allowed issuer"}
	errBadJWT  = &Error{Status: http.StatusUnauthorized, Message: "the JWT has a bad signature, is not valid yet, or is not for the audience " + audience}
	errExpired = &Error{Status: http.StatusUnauthorized, Message: "the JWT has expired"}
	errClaims  = &Error{Status: http.StatusForbidden, Message: "the JWT needs the scope " + scope +
		", and either gitlab_namespace_id, or the realm self-managed with the instance's id in sub"}

	// An instance's id has no dot, which joins it to a group's.
	validInstance = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]{0,99}$`)
)

// Claims are what a good JWT says.
type Claims struct {
	// Namespace is the only top-level group that it reaches, or empty for all of its instance's.
	Namespace string
	// Instance is empty for the one GitLab whose ids are names as they stand.
	Instance string
	expiry   time.Time
}

// Tenant returns our name for one of the instance's top-level groups. Each instance counts its ids from 1.
func (c Claims) Tenant(namespace string) string {
	if c.Instance == "" {
		return namespace
	}
	return c.Instance + "." + namespace
}

// Issuers checks JWTs.
type Issuers struct {
	allowed map[string]*issuer
	home    string
	answers *answers[Claims]
}

// NewIssuers calls none of them yet. Only home's JWTs can name a tenant by a group's id alone.
func NewIssuers(urls []string, home string, logger *slog.Logger) *Issuers {
	i := &Issuers{allowed: map[string]*issuer{}, home: home, answers: newAnswers[Claims](logger)}
	for _, address := range urls {
		i.allowed[address] = &issuer{client: &http.Client{Timeout: askTimeout, Transport: paced{rate.NewLimiter(1, 20)}}}
	}
	return i
}

// Check fails with an *Error.
func (i *Issuers) Check(ctx context.Context, token string) (Claims, error) {
	claims, err := i.answers.get(ctx, token, "", func(ctx context.Context) (Claims, error) { return i.verify(ctx, token) })
	if err == nil && time.Now().After(claims.expiry) {
		return Claims{}, errExpired
	}
	return claims, err
}

func (i *Issuers) verify(ctx context.Context, token string) (Claims, error) {
	var unverified jwt.Claims
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256})
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&unverified) != nil {
		return Claims{}, ErrForeign
	}
	name := strings.TrimSuffix(unverified.Issuer, "/")
	if i.allowed[name] == nil {
		return Claims{}, ErrForeign
	}
	remote, err := i.allowed[name].discover(ctx, name)
	if err != nil {
		return Claims{}, err
	}
	keys := &watchedKeys{remote: remote}
	verified, err := oidc.NewVerifier(unverified.Issuer, keys, &oidc.Config{ClientID: audience}).Verify(ctx, token)
	switch {
	case keys.unreachable != nil:
		return Claims{}, keys.unreachable
	case errors.As(err, new(*oidc.TokenExpiredError)):
		return Claims{}, errExpired
	case err != nil:
		return Claims{}, errBadJWT
	}
	var said struct {
		Scopes    []string `json:"scopes"`
		Realm     string   `json:"gitlab_realm"`
		Namespace string   `json:"gitlab_namespace_id"`
	}
	if verified.Claims(&said) != nil || !slices.Contains(said.Scopes, scope) {
		return Claims{}, errClaims
	}
	claims := Claims{Namespace: said.Namespace, expiry: verified.Expiry}
	switch isSaaS := said.Realm == "saas" && IsID(said.Namespace); {
	case isSaaS && name == i.home:
	case (isSaaS || said.Realm == "self-managed") && validInstance.MatchString(verified.Subject):
		claims.Instance = verified.Subject
	default:
		return Claims{}, errClaims
	}
	return claims, nil
}

type issuer struct {
	client *http.Client
	keys   atomic.Pointer[oidc.RemoteKeySet]
}

func (i *issuer) discover(ctx context.Context, name string) (*oidc.RemoteKeySet, error) {
	if keys := i.keys.Load(); keys != nil {
		return keys, nil
	}
	// The document may name its issuer with a slash at the end.
	ctx = oidc.InsecureIssuerURLContext(oidc.ClientContext(ctx, i.client), name)
	provider, err := oidc.NewProvider(ctx, name)
	if err != nil {
		return nil, err
	}
	var document struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	if provider.Claims(&document) != nil || strings.TrimSuffix(document.Issuer, "/") != name {
		return nil, errors.New("the discovery document of " + name + " is another issuer's")
	}
	i.keys.CompareAndSwap(nil, oidc.NewRemoteKeySet(ctx, document.Keys))
	return i.keys.Load(), nil
}

// watchedKeys keeps a failure to fetch keys, which the library's verifier turns into text.
type watchedKeys struct {
	remote      *oidc.RemoteKeySet
	unreachable error
}

func (k *watchedKeys) VerifySignature(ctx context.Context, token string) ([]byte, error) {
	payload, err := k.remote.VerifySignature(ctx, token)
	k.unreachable = errors.Unwrap(err) // A bad signature wraps nothing.
	return payload, err
}

// paced bounds the calls to an issuer, since the library fetches its keys again for every bad signature.
type paced struct{ limiter *rate.Limiter }

var errPaced = &Error{http.StatusServiceUnavailable, retryAfter, "the issuer's keys were fetched too often: try again"}

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if !p.limiter.Allow() {
		return nil, errPaced
	}
	return http.DefaultTransport.RoundTrip(r)
}
