package querysvc

import (
	"context"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/catalog"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
)

// routeCatalog takes a router that is guarded as for JSON queries.
func (s *Service) routeCatalog(router chi.Router) {
	router.Get("/query/{group}/{project}/catalog", s.listMetrics)
	router.Post("/query/{group}/{project}/keys", s.complete("keys"))
	router.Post("/query/{group}/{project}/values", s.complete("values"))
}

func (s *Service) listMetrics(w http.ResponseWriter, r *http.Request) {
	asked, err := search.ParseListing(r.URL.RawQuery)
	if err != nil {
		writeRefusal(w, badRequest(err))
		return
	}
	query := admission.Query{API: "catalog", Text: asked.Name, Metrics: []string{}}
	s.lookUp(w, r, query, func(ctx context.Context, reader *catalog.Reader) (any, error) { return reader.List(ctx, asked) })
}

// complete serves "keys" or "values".
func (s *Service) complete(what string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, refusal := readBody(w, r)
		if refusal != nil {
			writeRefusal(w, refusal)
			return
		}
		asked, err := search.ParseCompletion(body, what == "values", time.Now())
		if err != nil {
			writeRefusal(w, badRequest(err))
			return
		}
		s.lookUp(w, r, admission.Query{API: what, Text: asked.Text, Metrics: asked.Filters.Names()}, func(ctx context.Context, reader *catalog.Reader) (any, error) {
			first, total, err := reader.Complete(ctx, asked)
			return map[string]any{what: first, "total": total}, err
		})
	}
}

func (s *Service) lookUp(w http.ResponseWriter, r *http.Request, query admission.Query, read func(context.Context, *catalog.Reader) (any, error)) {
	query.Grant = gatekeeper.GrantOf(r.Context())
	s.respond(w, r, func(ctx context.Context) error {
		return s.inTurn(ctx, query, func(ctx context.Context, source execute.Source) error {
			reply, err := read(ctx, &catalog.Reader{Source: source, Projects: query.Projects, Across: query.Across})
			if err != nil {
				return err
			}
			out := beginReply(w)
			defer out.End()
			out.Value(reply)
			out.Raw("\n")
			return nil
		})
	})
}
