package querysvc

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/internal/otlpfile"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/export"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func (s *Service) routeExport(router chi.Router) {
	router.With(s.Gate.Guard(gatekeeper.Rule{Need: gatekeeper.Read, Scopes: projectParameter, Refuse: adminapi.Refuse})).
		Get(adminapi.Prefix+"/export", s.serveExport)
}

func (s *Service) serveExport(w http.ResponseWriter, r *http.Request) {
	request, err := export.ParseRequest(r.URL.RawQuery, time.Now())
	if err != nil {
		writeRefusal(w, badRequest(err))
		return
	}
	body := &exportBody{reply: w, contentType: contentTypeOf(request)}
	file := otlpfile.NewWriter(body, request.Format, request.Compression)
	if err = s.export(r, request, body, file); err == nil {
		_ = file.Close() // It fails only if the client has gone.
		return
	}
	refusal := &gatekeeper.Refusal{Status: http.StatusUnprocessableEntity, Cause: err}
	if !errors.Is(err, export.ErrRefused) && !body.hasFailed {
		refusal = s.refusal(r.Context(), err)
	}
	if !body.hasBegun {
		writeRefusal(w, refusal)
		return
	}
	// The note tells the cause, and the broken connection tells even a client that reads no notes.
	_ = errors.Join(file.Write(otlpfile.Note{Mark: otlpfile.Failed, Error: refusal.Error()}.Message()), file.Close(), http.NewResponseController(w).Flush())
	panic(http.ErrAbortHandler)
}

func (s *Service) export(r *http.Request, request export.Request, body *exportBody, file *otlpfile.Writer) error {
	now := schema.UnixMilli(time.Now().UnixMilli())
	query := admission.Query{
		Grant: gatekeeper.GrantOf(r.Context()), API: "export", Text: r.URL.RequestURI(),
		Range: time.Duration(max(min(request.To, now)-request.From, 0)) * time.Millisecond,
	}
	return s.inTurn(r.Context(), query, func(ctx context.Context, source execute.Source) error {
		body.await = func(write func(context.Context) error) error { return source.Turn.Await(ctx, write) }
		defer func() { body.await = nil }()
		e := export.Export{Source: source, Request: request, Project: query.Project()}
		e.ClickHouse = timeLimited{e.ClickHouse}
		e.Horizons = func(project schema.Project) schema.Horizons { return s.Horizons(project, time.Now()) }
		return e.Run(ctx, file.Write)
	})
}

// timeLimited gives each statement the time of a query, as an export has no limit of its own.
type timeLimited struct{ storage.Runner }

func (t timeLimited) Run(ctx context.Context, s storage.Statement, columns proto.Results, onBlock func(rows int) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, errTimeout)
	defer cancel()
	return t.Runner.Run(ctx, s, columns, onBlock)
}

func contentTypeOf(request export.Request) string {
	switch {
	case request.Compression != otlpfile.None:
		return "application/" + string(request.Compression)
	case request.Format == otlpfile.JSON:
		return "application/jsonl"
	}
	return "application/octet-stream"
}

// exportBody gives up the export's slot while the client reads, so that a slow one holds back no query.
type exportBody struct {
	reply       http.ResponseWriter
	contentType string
	// await is nil once the turn has ended.
	await               func(func(context.Context) error) error
	hasBegun, hasFailed bool
}

func (b *exportBody) Write(p []byte) (written int, err error) {
	if !b.hasBegun {
		b.hasBegun = true
		b.reply.Header().Set("Content-Type", b.contentType)
		b.reply.Header().Set("Cache-Control", "no-store")
	}
	write := func(ctx context.Context) (err error) {
		if err = ctx.Err(); err == nil {
			written, err = b.reply.Write(p)
			b.hasFailed = err != nil
		}
		return err
	}
	if b.await == nil {
		err = write(context.Background())
	} else {
		err = b.await(write)
	}
	return written, err
}
