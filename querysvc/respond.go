package querysvc

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/answer"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/jsonout"
)

// readers guards routes that read, and whose errors are JSON.
func (s *Service) readers(router chi.Router, rule gatekeeper.Rule) chi.Router {
	rule.Need = gatekeeper.Read
	rule.Refuse = func(w http.ResponseWriter, _ *http.Request, refusal *gatekeeper.Refusal) { writeRefusal(w, refusal) }
	return router.With(s.Gate.Guard(rule))
}

// respond gives serve the time of a query to write a reply, or writes its error.
func (s *Service) respond(w http.ResponseWriter, r *http.Request, serve func(context.Context) error) {
	ctx, cancel := context.WithTimeoutCause(r.Context(), queryTimeout, errTimeout)
	defer cancel()
	if err := serve(ctx); err != nil {
		writeRefusal(w, s.refusal(ctx, err))
	}
}

// limitWrites keeps a client that stops reading from holding a reply, and its turn, for ever.
func limitWrites(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(queryTimeout))
}

// beginReply returns one that the caller must End.
func beginReply(w http.ResponseWriter) *jsonout.Reply {
	limitWrites(w)
	return jsonout.Begin(w, http.StatusOK)
}

func badRequest(cause error) *gatekeeper.Refusal {
	return &gatekeeper.Refusal{Status: http.StatusBadRequest, Cause: cause}
}

// refusal returns the answer to an error.
func (s *Service) refusal(ctx context.Context, err error) *gatekeeper.Refusal {
	if refusal, is := errors.AsType[*gatekeeper.Refusal](err); is {
		return refusal
	}
	switch status, retryAfter := admission.Status(err); {
	case status != 0:
		return &gatekeeper.Refusal{Status: status, RetryAfter: retryAfter, Cause: err}
	case errors.Is(err, execute.ErrTooLarge), errors.Is(err, storage.ErrTooLarge), errors.Is(err, answer.ErrAmbiguous), errors.Is(err, aggregation.ErrDiscarded):
		return &gatekeeper.Refusal{Status: http.StatusUnprocessableEntity, Cause: err}
	case errors.Is(err, storage.ErrUnavailable), errors.Is(err, execute.ErrIncomplete), ctx.Err() != nil:
		return &gatekeeper.Refusal{Status: http.StatusServiceUnavailable, RetryAfter: time.Second, Cause: err}
	}
	s.Logger.Error("a query failed", "projects", gatekeeper.GrantOf(ctx).Projects, "error", err)
	return &gatekeeper.Refusal{Status: http.StatusInternalServerError, Cause: err}
}

func writeRefusal(w http.ResponseWriter, refusal *gatekeeper.Refusal) {
	admission.SetRetryAfter(w.Header(), refusal.RetryAfter)
	out := jsonout.Begin(w, refusal.Status)
	defer out.End()
	out.Value(map[string]string{"error": refusal.Error()})
	out.Raw("\n")
}
