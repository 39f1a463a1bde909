package gatekeeper

import (
	"context"
	"fmt"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/control"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Audit records that the caller of a guarded request has changed something, and returns
// once that is on disk. The zero project stands for the server. The detail must hold no secret.
func (g *Gate) Audit(ctx context.Context, action string, project schema.Project, detail string) error {
	if project == (schema.Project{}) {
		return g.AuditAcross(ctx, action, nil, detail)
	}
	return g.AuditAcross(ctx, action, []schema.Project{project}, detail)
}

// AuditAcross is Audit for any number of projects. Whoever covers them all sees the event.
func (g *Gate) AuditAcross(ctx context.Context, action string, projects []schema.Project, detail string) error {
	if g.cfg.Store == nil {
		return nil
	}
	var scopes []Scope
	for _, project := range projects {
		scopes = append(scopes, ScopeOf(project))
	}
	if len(scopes) == 0 {
		scopes = []Scope{everything}
	}
	g.record(GrantOf(ctx).Caller, action, detail, scopes...)
	return g.save()
}

// settingKind maps a setting's name to the value that a server last started with.
const settingKind control.Kind = "setting"

// AuditSetting records that the server has started with another value than the last. It
// reports false, and does nothing, while the last cannot be known.
func (g *Gate) AuditSetting(name, value string) bool {
	if !g.cfg.Store.Informed() {
		return false
	}
	if before := g.cfg.Store.Swap(settingKind, name, value); before != "" && before != value {
		g.record("server", name+".set", fmt.Sprintf("from %s to %s", before, value), everything)
	}
	return true
}

// Events lists the latest entries of the audit log that a guarded request's caller covers.
func (g *Gate) Events(ctx context.Context, before time.Time, limit int) ([]control.Event, error) {
	return g.cfg.Store.Events(ctx, texts(GrantOf(ctx).caller.scopes), before, limit)
}

func (g *Gate) record(by, action, detail string, scopes ...Scope) {
	g.cfg.Store.Record(control.Event{Caller: by, Action: action, Scopes: texts(scopes), Detail: detail})
}

func (g *Gate) save() error {
	if err := g.cfg.Store.Save(); err != nil {
		return fmt.Errorf("the change is in force, but could not be written to disk yet: %w", err)
	}
	return nil
}

func texts(scopes []Scope) []string {
	all := make([]string, len(scopes))
	for i, s := range scopes {
		all[i] = s.String()
	}
	return all
}
