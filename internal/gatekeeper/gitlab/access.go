package gitlab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// GitLab's access levels.
const (
	reporter  = 20
	developer = 30
)

const maxReplyBytes = 1 << 20

var (
	errBadToken = &Error{Status: http.StatusUnauthorized, Message: "GitLab does not accept the token: it is unknown, expired or revoked, or not an access token"}
	errScope    = &Error{Status: http.StatusForbidden, Message: "GitLab refused the token: it needs the scope read_api or api, and a user who is not blocked"}
	errNotFound = errors.New("GitLab answered 404")
)

// Access is what a token may do in one project. It is zero for a project that is missing or hidden.
type Access struct {
	// Group is the id of the top-level group.
	Group       string
	Caller      string
	Read, Write bool
}

// API checks access tokens with one GitLab.
type API struct {
	base    string
	client  *http.Client
	answers *answers[Access]
}

// NewAPI calls nothing yet.
func NewAPI(base *url.URL, logger *slog.Logger) *API {
	// net/http would pass PRIVATE-TOKEN on to any host that a redirect names.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &API{base: base.JoinPath("api/v4").String(), client: client, answers: newAnswers[Access](logger)}
}

// Check fails with an *Error. For a project that is no id, it checks only that the token is good.
func (a *API) Check(ctx context.Context, token, project string) (Access, error) {
	if !IsID(project) {
		project = ""
	}
	return a.answers.get(ctx, token, project, func(ctx context.Context) (Access, error) {
		var self struct {
			ID              int64
			UserID          int64 `json:"user_id"`
			Scopes          []string
			Active, Revoked bool
		}
		if err := a.get(ctx, token, "/personal_access_tokens/self", &self); err != nil {
			return Access{}, err
		}
		if !self.Active || self.Revoked {
			return Access{}, errBadToken
		}
		if project == "" {
			return Access{}, nil
		}
		group, level, err := a.membership(ctx, token, project, self.UserID)
		if errors.Is(err, errNotFound) {
			return Access{}, nil
		}
		has := func(scope string) bool {
			return slices.Contains(self.Scopes, scope) || slices.Contains(self.Scopes, "api")
		}
		return Access{
			Group: group, Caller: fmt.Sprintf("GitLab user %d, token %d", self.UserID, self.ID),
			Read: level >= reporter && has("read_observability"), Write: level >= developer && has("write_observability"),
		}, err
	})
}

// membership goes by the list of members: anyone can see a public project, and its permissions miss invited groups.
func (a *API) membership(ctx context.Context, token, id string, user int64) (group string, level int, err error) {
	var project struct {
		Namespace struct {
			ID       int64
			FullPath string `json:"full_path"`
			ParentID *int64 `json:"parent_id"`
		}
	}
	if err := a.get(ctx, token, "/projects/"+id, &project); err != nil {
		return "", 0, err
	}
	var member struct {
		Level   int `json:"access_level"`
		State   string
		Expires string `json:"expires_at"`
	}
	if err := a.get(ctx, token, fmt.Sprintf("/projects/%s/members/all/%d", id, user), &member); err != nil {
		return "", 0, err
	}
	day, _, _ := strings.Cut(member.Expires, "T")
	if member.State != "active" || day != "" && day <= time.Now().UTC().Format(time.DateOnly) {
		return "", 0, nil
	}
	top := struct{ ID int64 }{project.Namespace.ID}
	if project.Namespace.ParentID != nil {
		path, _, _ := strings.Cut(project.Namespace.FullPath, "/")
		err = a.get(ctx, token, "/groups/"+url.PathEscape(path)+"?with_projects=false", &top)
	}
	return strconv.FormatInt(top.ID, 10), member.Level, err
}

func (a *API) get(ctx context.Context, token, path string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.base+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Private-Token", token)
	reply, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	switch reply.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(io.LimitReader(reply.Body, maxReplyBytes)).Decode(into)
	case http.StatusBadRequest, http.StatusUnauthorized:
		return errBadToken
	case http.StatusForbidden:
		return errScope
	case http.StatusNotFound:
		return errNotFound
	case http.StatusTooManyRequests:
		seconds, _ := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 8)
		return &Error{http.StatusServiceUnavailable, max(time.Duration(seconds)*time.Second, retryAfter), "GitLab is limiting the rate of checks: try again"}
	}
	return fmt.Errorf("GitLab answered %d to %s", reply.StatusCode, path)
}

// IsID reports whether text is an id as GitLab writes one. GitLab would also take 007 for 7, which here is another project.
func IsID(text string) bool {
	_, err := strconv.ParseUint(text, 10, 63)
	return err == nil && text[0] != '0'
}
