// Package adminapi serves tokens, projects and the audit log over HTTP.
package adminapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/internal/control"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Prefix begins every path.
const Prefix = "/api/admin/v1"

const (
	maxBodyBytes  = 256 << 10
	defaultEvents = "100"
	maxEvents     = 1000
)

// The bodies of requests and replies.
type (
	// TokenRequest may give one of Expires and ExpiresIn.
	TokenRequest struct {
		Name      string             `json:"name"`
		Scopes    []gatekeeper.Scope `json:"scopes"`
		Rights    []string           `json:"rights"`
		Expires   *time.Time         `json:"expires,omitempty"`
		ExpiresIn *model.Duration    `json:"expiresIn,omitempty"`
	}
	// NewToken is the only place where a secret is shown.
	NewToken struct {
		gatekeeper.Token
		Secret  string `json:"token"`
		Warning string `json:"warning,omitempty"`
	}
	Tokens struct {
		Tokens []gatekeeper.Token `json:"tokens"`
	}
	Project struct {
		Project schema.Project `json:"project"`
	}
	Projects struct {
		Projects []schema.Project `json:"projects"`
	}
	Events struct {
		Events []control.Event `json:"events"`
		// More says that there are earlier events than these.
		More bool `json:"more"`
	}
	Failure struct {
		Error string `json:"error"`
	}
)

type api struct{ gate *gatekeeper.Gate }

// Route adds the routes.
func Route(router chi.Router, gate *gatekeeper.Gate) {
	a := api{gate}
	admins := router.With(gate.Guard(gatekeeper.Rule{Need: gatekeeper.Admin, Anyone: true, Refuse: Refuse}))
	admins.Get(Prefix+"/tokens", Serve(a.listTokens))
	admins.Post(Prefix+"/tokens", Serve(a.createToken))
	admins.Delete(Prefix+"/tokens/{id}", Serve(a.revokeToken))
	admins.Post(Prefix+"/projects", Serve(a.createProject))
	admins.Get(Prefix+"/audit", Serve(a.listEvents))
	readers := router.With(gate.Guard(gatekeeper.Rule{Need: gatekeeper.Read, Anyone: true, Refuse: Refuse}))
	readers.Get(Prefix+"/projects", Serve(a.listProjects))
	a.routeTenant(router)
}

// Serve makes a handler of a call that returns a status and an answer. Its error may be a *gatekeeper.Refusal.
func Serve(call func(*http.Request) (int, any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		status, answer, err := call(r)
		switch refusal, refused := errors.AsType[*gatekeeper.Refusal](err); {
		case refused:
			Refuse(w, r, refusal)
		case errors.Is(err, storage.ErrUnavailable):
			w.Header().Set("Retry-After", "1")
			reply(w, http.StatusServiceUnavailable, Failure{err.Error()})
		case err != nil:
			reply(w, http.StatusInternalServerError, Failure{err.Error()})
		default:
			reply(w, status, answer)
		}
	}
}

// Refuse is for the Rule of a route of this API.
func Refuse(w http.ResponseWriter, _ *http.Request, refusal *gatekeeper.Refusal) {
	reply(w, refusal.Status, Failure{refusal.Error()})
}

func reply(w http.ResponseWriter, status int, answer any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if w.WriteHeader(status); answer != nil {
		_ = json.NewEncoder(w).Encode(answer) // The client has gone.
	}
}

// Invalid returns the error of a bad request.
func Invalid(format string, arguments ...any) error {
	return &gatekeeper.Refusal{Status: http.StatusBadRequest, Cause: fmt.Errorf(format, arguments...)}
}

// Decode reads a body that is one JSON object, with no unknown field.
func Decode(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return Invalid("the body: %w", err)
	}
	if _, err := decoder.Token(); err != io.EOF {
		return Invalid("the body must be one JSON object")
	}
	return nil
}

func (a api) listTokens(r *http.Request) (int, any, error) {
	return http.StatusOK, Tokens{a.gate.Tokens(r.Context())}, nil
}

func (a api) createToken(r *http.Request) (int, any, error) {
	var asked TokenRequest
	if err := Decode(r, &asked); err != nil {
		return 0, nil, err
	}
	token := gatekeeper.Token{Name: asked.Name, Scopes: asked.Scopes, Rights: asked.Rights}
	switch {
	case asked.Expires != nil && asked.ExpiresIn != nil:
		return 0, nil, Invalid("give expires or expiresIn, not both")
	case asked.Expires != nil && asked.Expires.IsZero():
		return 0, nil, Invalid("expires: that time has passed")
	case asked.Expires != nil:
		token.Expires = *asked.Expires
	case asked.ExpiresIn != nil:
		token.Expires = time.Now().Add(time.Duration(*asked.ExpiresIn))
	}
	var made NewToken
	var err error
	if made.Token, made.Secret, err = a.gate.CreateToken(r.Context(), token); !a.gate.Authenticates() {
		made.Warning = "authentication is off, so no request is checked: start the server with --admin-token-file"
	}
	return http.StatusCreated, made, err
}

func (a api) revokeToken(r *http.Request) (int, any, error) {
	return http.StatusNoContent, nil, a.gate.RevokeToken(r.Context(), r.PathValue("id"))
}

func (a api) listProjects(r *http.Request) (int, any, error) {
	return http.StatusOK, Projects{a.gate.Projects(r.Context())}, nil
}

func (a api) createProject(r *http.Request) (int, any, error) {
	var asked Project
	if err := Decode(r, &asked); err != nil {
		return 0, nil, err
	}
	if asked.Project == (schema.Project{}) {
		return 0, nil, Invalid("project: name one, as group/project")
	}
	created, err := a.gate.CreateProject(r.Context(), asked.Project)
	if created {
		return http.StatusCreated, asked, err
	}
	return http.StatusOK, asked, err
}

func (a api) listEvents(r *http.Request) (int, any, error) {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), defaultEvents))
	if err != nil || limit < 1 || limit > maxEvents {
		return 0, nil, Invalid("limit must be from 1 to %d", maxEvents)
	}
	var before time.Time
	if text := query.Get("before"); text != "" && before.UnmarshalText([]byte(text)) != nil {
		return 0, nil, Invalid("before must be a time such as 2027-01-02T15:04:05Z")
	}
	events, err := a.gate.Events(r.Context(), before, limit+1)
	return http.StatusOK, Events{events[:min(limit, len(events))], len(events) > limit}, err
}
