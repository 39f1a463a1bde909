package rules

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-chi/chi/v5"
	"go.yaml.in/yaml/v3"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/rulefile"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/runner"
)

// refusal is the caller's mistake.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

var errNotFound = errors.New("there is no such rule group or namespace")

// Route adds Mimir's ruler API, which knows nothing of the groups in files.
func (s *Service) Route(router chi.Router) {
	router.Route("/prometheus/config/v1/rules", func(router chi.Router) {
		readers := router.With(s.gate.Guard(gatekeeper.Rule{Need: gatekeeper.Read}))
		readers.Get("/", serve(s.list))
		readers.Get("/{namespace}", serve(s.list))
		readers.Get("/{namespace}/{group}", serve(s.get))
		// A rule reads data and sends it on, so an exporter's token may not make one.
		editors := router.With(s.gate.Guard(gatekeeper.Rule{Need: gatekeeper.Read | gatekeeper.Write}))
		editors.Post("/{namespace}", serve(s.set))
		editors.Delete("/{namespace}", serve(s.remove))
		editors.Delete("/{namespace}/{group}", serve(s.remove))
	})
}

// serve gives a call the key in its request, in which a part that is empty
// stands for all. A call that returns nothing has made a change.
func serve(call func(*http.Request, runner.Key) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var answer any
		key, err := keyOf(r)
		if err == nil {
			answer, err = call(r, key)
		}
		switch {
		case err != nil:
			http.Error(w, err.Error(), statusOf(err))
		case answer == nil:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusAccepted)
			_, _ = io.WriteString(w, `{"status":"success"}`)
		default:
			w.Header().Set("Content-Type", "application/yaml")
			encoder := yaml.NewEncoder(w)
			encoder.SetIndent(2)
			_ = errors.Join(encoder.Encode(answer), encoder.Close()) // The client has gone.
		}
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errNotFound):
		return http.StatusNotFound
	case errors.Is(err, rulefile.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.As(err, new(refusal)):
		return http.StatusBadRequest
	case errors.Is(err, storage.ErrUnavailable):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func keyOf(r *http.Request) (runner.Key, error) {
	parts := map[string]string{}
	parameters := chi.RouteContext(r.Context()).URLParams
	for i, name := range parameters.Keys {
		part := parameters.Values[i]
		// chi matches the escaped path only where that is ambiguous, as with %2F.
		if r.URL.RawPath != "" {
			part, _ = url.PathUnescape(part) // The server has refused bad escapes.
		}
		if err := rulefile.CheckName(part); err != nil && name != "*" {
			return runner.Key{}, refusal{fmt.Errorf("the %s in the path: %w", name, err)}
		}
		parts[name] = part
	}
	return apiKey(gatekeeper.GrantOf(r.Context()).Project(), parts["namespace"], parts["group"]), nil
}

func selects(asked, key runner.Key) bool {
	return (asked.Namespace == "" || asked.Namespace == key.Namespace) && (asked.Name == "" || asked.Name == key.Name)
}

func (s *Service) list(r *http.Request, asked runner.Key) (any, error) {
	own, err := s.store.read(r.Context(), asked.Project)
	namespaces := map[string][]*rulefile.Group{}
	for _, key := range slices.SortedFunc(maps.Keys(own), runner.Key.Compare) {
		if selects(asked, key) {
			namespaces[key.Namespace] = append(namespaces[key.Namespace], own[key])
		}
	}
	return namespaces, err
}

func (s *Service) get(r *http.Request, key runner.Key) (any, error) {
	own, err := s.store.read(r.Context(), key.Project)
	if err == nil && own[key] == nil {
		err = errNotFound
	}
	return own[key], err
}

func (s *Service) set(r *http.Request, key runner.Key) (any, error) {
	g, err := rulefile.ParseGroup(r.Body)
	if err != nil {
		return nil, refusal{fmt.Errorf("the body: %w", err)}
	}
	key.Name = g.Name
	return nil, s.change(r, "rules.set", key, func(own runner.Definitions) error {
		own[key] = g
		return nil
	})
}

func (s *Service) change(r *http.Request, action string, key runner.Key, edit func(runner.Definitions) error) error {
	if err := s.store.change(r.Context(), key.Project, edit); err != nil {
		return err
	}
	detail := fmt.Sprintf("namespace %q", key.Namespace)
	if key.Name != "" {
		detail += fmt.Sprintf(", group %q", key.Name)
	}
	return s.gate.Audit(r.Context(), action, key.Project, detail)
}

func (s *Service) remove(r *http.Request, asked runner.Key) (any, error) {
	return nil, s.change(r, "rules.delete", asked, func(own runner.Definitions) error {
		before := len(own)
		if maps.DeleteFunc(own, func(key runner.Key, _ *rulefile.Group) bool { return selects(asked, key) }); len(own) == before {
			return errNotFound
		}
		return nil
	})
}
