package querysvc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/answer"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights/usage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
)

func (s *Service) routeJSON(router chi.Router) {
	readers := s.readers(router, gatekeeper.Rule{Scopes: gatekeeper.PathScope, Across: true})
	readers.Post("/query/{group}/{project}/metrics", s.query)
	s.routeCatalog(readers)
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, *gatekeeper.Refusal) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, search.MaxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &gatekeeper.Refusal{Status: http.StatusRequestEntityTooLarge, Cause: fmt.Errorf("the body is over the limit of %d bytes", search.MaxBodyBytes)}
	} else if err != nil {
		return nil, badRequest(err)
	}
	return body, nil
}

func (s *Service) query(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	body, refusal := readBody(w, r)
	if refusal != nil {
		writeRefusal(w, refusal)
		return
	}
	s.respond(w, r, func(ctx context.Context) error {
		return s.searchBody(ctx, body, func(a *answer.Answer) { writeAnswer(w, a, time.Since(began)) })
	})
}

// searchBody answers that of a JSON query. The answer counts against the limits until use returns.
func (s *Service) searchBody(ctx context.Context, body []byte, use func(*answer.Answer)) error {
	request, err := search.Parse(gatekeeper.GrantOf(ctx), body, time.Now())
	if err != nil {
		return badRequest(err)
	}
	return s.search(ctx, request, false, use)
}

func (s *Service) search(ctx context.Context, request *search.Context, isRule bool, use func(*answer.Answer)) error {
	query := admission.Query{Grant: request.Grant, API: "json", Text: request.Text, Range: request.Range(), Metrics: request.Metrics(), IsRule: isRule}
	return s.inTurn(ctx, query, func(ctx context.Context, source execute.Source) error {
		source.Usage = usage.Reader{Recorder: s.Usage, IsRule: isRule}
		a, err := answer.Compute(ctx, &execute.Runner{Source: source, Request: request})
		if err == nil {
			use(a)
		}
		return err
	})
}
