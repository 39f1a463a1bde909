package gatekeeper

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"gitlab.com/gaugehouse/gaugehouse/internal/control"
)

const (
	// tokenKind maps an id to a storedToken.
	tokenKind   = control.Kind("token")
	tokenPrefix = "gauge_"
	maxNameSize = 100
)

// Token is what is known of one of our tokens, without its secret.
type Token struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Scopes    []Scope   `json:"scopes"`
	Rights    []string  `json:"rights"`
	Created   time.Time `json:"created"`
	CreatedBy string    `json:"createdBy"`
	Expires   time.Time `json:"expires,omitzero"`
}

func (t Token) String() string { return fmt.Sprintf("token %s (%s)", t.ID, t.Name) }

// storedToken needs no slow hash, as a secret is 130 random bits.
type storedToken struct {
	Token
	SHA256 string `json:"sha256"`
}

type digest [sha256.Size]byte

func digestOf(secret string) digest {
	var room [64]byte
	return sha256.Sum256(append(room[:0], secret...))
}

// keyring holds the tokens in force. It is searched by digest, so the time that takes tells nothing of a secret.
type keyring struct {
	mutex   sync.RWMutex
	callers map[digest]*caller
	byID    map[string]heldToken
	admin   digest
}

type heldToken struct {
	Token
	digest digest
}

var fileAdmin = &caller{name: "admin token file", rights: everyRight, scopes: []Scope{everything}}

func (k *keyring) find(secret string) *caller {
	wanted := digestOf(secret)
	k.mutex.RLock()
	c := k.callers[wanted]
	k.mutex.RUnlock()
	if c == nil || !c.expires.IsZero() && !time.Now().Before(c.expires) {
		return nil
	}
	return c
}

func (k *keyring) setAdmin(secret string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	delete(k.callers, k.admin)
	k.admin = digestOf(secret)
	k.callers[k.admin] = fileAdmin
}

// changed takes a token that cannot be read for a revoked one.
func (k *keyring) changed(id, value string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	delete(k.callers, k.byID[id].digest)
	delete(k.byID, id)
	var stored storedToken
	if json.Unmarshal([]byte(value), &stored) != nil {
		return
	}
	rights, _ := ParseRights(stored.Rights)
	if sum, _ := hex.DecodeString(stored.SHA256); len(sum) == sha256.Size && len(stored.Scopes) > 0 {
		k.byID[id] = heldToken{stored.Token, digest(sum)}
		k.callers[digest(sum)] = &caller{name: stored.String(), rights: rights, scopes: stored.Scopes, expires: stored.Expires}
	}
}

// where returns the tokens that pass a test, oldest first.
func (k *keyring) where(wanted func(Token) bool) []Token {
	tokens := []Token{}
	k.mutex.RLock()
	for _, held := range k.byID {
		if wanted(held.Token) {
			tokens = append(tokens, held.Token)
		}
	}
	k.mutex.RUnlock()
	slices.SortFunc(tokens, func(a, b Token) int { return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.ID, b.ID)) })
	return tokens
}

func (c *caller) owns(t Token) bool {
	return !slices.ContainsFunc(t.Scopes, func(s Scope) bool { return !c.covers(s) })
}

// Tokens lists those that lie wholly within what a guarded request's caller covers.
func (g *Gate) Tokens(ctx context.Context) []Token { return g.tokens.where(GrantOf(ctx).caller.owns) }

// CreateToken makes a token with the name, scopes, rights and expiry of t, for a guarded request's
// caller, which it may not exceed or outlive. It creates the projects that the token names.
func (g *Gate) CreateToken(ctx context.Context, t Token) (_ Token, secret string, _ error) {
	c := GrantOf(ctx).caller
	if t.Expires.IsZero() {
		t.Expires = c.expires
	}
	rights, refusal := g.checkToken(c, t)
	if refusal != nil {
		return Token{}, "", refusal
	}
	secret = tokenPrefix + rand.Text()
	sum := digestOf(secret)
	t.ID, t.Rights = strings.ToLower(rand.Text()[:12]), rights.Names()
	t.Created, t.CreatedBy, t.Expires = time.Now().UTC(), c.name, t.Expires.UTC()
	value, err := json.Marshal(storedToken{t, hex.EncodeToString(sum[:])})
	if err != nil {
		return Token{}, "", refuse(http.StatusBadRequest, "expires: %w", err)
	}
	for _, scope := range t.Scopes {
		if !scope.wild() {
			g.addProject(c.name, scope, "named in "+t.String())
		}
	}
	detail := fmt.Sprintf("%s may %s", t, rights)
	if !t.Expires.IsZero() {
		detail += " until " + t.Expires.Format(time.RFC3339)
	}
	g.record(c.name, "token.create", detail, t.Scopes...)
	g.cfg.Store.Set(tokenKind, t.ID, string(value))
	return t, secret, g.save()
}

func (g *Gate) checkToken(c *caller, t Token) (Right, *Refusal) {
	rights, err := ParseRights(t.Rights)
	switch {
	case err != nil:
		return 0, refuse(http.StatusBadRequest, "rights: %w", err)
	case rights == 0:
		return 0, refuse(http.StatusBadRequest, "rights: name at least one of read, write and admin")
	case t.Name == "" || len(t.Name) > maxNameSize || strings.ContainsFunc(t.Name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return 0, refuse(http.StatusBadRequest, "name: use 1 to %d bytes of printable text", maxNameSize)
	case len(t.Scopes) == 0 || len(t.Scopes) > MaxProjects || slices.Contains(t.Scopes, Scope{}):
		return 0, refuse(http.StatusBadRequest, "scopes: name 1 to %d, each group/project, group/* or *", MaxProjects)
	case !t.Expires.IsZero() && !t.Expires.After(time.Now()):
		return 0, refuse(http.StatusBadRequest, "expires: that time has passed")
	case rights&^c.rights != 0:
		return 0, refuse(http.StatusForbidden, "rights: the caller lacks %s", rights&^c.rights)
	case !c.expires.IsZero() && t.Expires.After(c.expires):
		return 0, refuse(http.StatusForbidden, "expires: a token cannot outlive the caller's, which expires at %s", c.expires.Format(time.RFC3339))
	}
	for _, scope := range t.Scopes {
		if refusal := g.checkNew(c, scope); refusal != nil {
			return 0, refusal
		}
	}
	if len(g.tokens.where(func(other Token) bool { return other.Scopes[0].Group == t.Scopes[0].Group })) >= maxInGroup {
		return 0, refuse(http.StatusBadRequest, "a group may have %d tokens: revoke those that have expired", maxInGroup)
	}
	return rights, nil
}

// RevokeToken acts for a guarded request's caller. The token is refused from then on, even if that could not be saved yet.
func (g *Gate) RevokeToken(ctx context.Context, id string) error {
	c := GrantOf(ctx).caller
	found := g.tokens.where(func(t Token) bool { return t.ID == id && c.owns(t) })
	if len(found) == 0 {
		// The id is left out, as someone may have given the secret for it.
		return refuse(http.StatusNotFound, "the caller has no token with that id: 'gaugehouse token list' shows the ids")
	}
	g.record(c.name, "token.revoke", found[0].String(), found[0].Scopes...)
	g.cfg.Store.Set(tokenKind, id, "")
	return g.save()
}
