package gatekeeper

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
)

// These are in net/http's canonical form, which it looks up with no allocation.
const (
	projectHeader       = "X-Scope-Orgid"
	privateTokenHeader  = "Private-Token"
	namespaceHeader     = "X-Gitlab-Namespace-Id"
	gitLabProjectHeader = "X-Gitlab-Project-Id"
)

// Call is a request of any protocol, as the gate sees it.
type Call interface {
	// Header returns a header's values, given its name in net/http's canonical form.
	Header(name string) []string
	// Peer returns the address and port at the other end of the connection.
	Peer() string
}

type httpCall struct{ request *http.Request }

func (c httpCall) Header(name string) []string { return c.request.Header[name] }
func (c httpCall) Peer() string                { return c.request.RemoteAddr }

// onlyValue refuses a repeated header: a proxy may have added its own value to the client's.
func onlyValue(call Call, name string) (string, error) {
	switch values := call.Header(name); len(values) {
	case 0:
		return "", nil
	case 1:
		return values[0], nil
	}
	return "", fmt.Errorf("%s is given more than once", name)
}

// secretOf returns a call's token, or "", and whether it came as PRIVATE-TOKEN.
// Authorization wins, since GitLab's proxy adds it to what the client sent.
func secretOf(call Call) (secret string, private bool, err error) {
	authorization, err := onlyValue(call, "Authorization")
	if err != nil {
		return "", false, err
	}
	switch scheme, rest, _ := strings.Cut(authorization, " "); {
	case strings.EqualFold(scheme, "Bearer"):
		return strings.TrimSpace(rest), false, nil
	case strings.EqualFold(scheme, "Basic"):
		pair, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(rest)) // What is left of a bad one is no token.
		_, password, _ := strings.Cut(string(pair), ":")
		return strings.TrimSpace(password), false, nil
	}
	secret, err = onlyValue(call, privateTokenHeader)
	return secret, true, err
}
