package rules

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"golang.org/x/sync/semaphore"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/rulefile"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/runner"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	groupsTable  = "rule_groups"
	storeTimeout = 30 * time.Second
)

var errStoreTimeout = fmt.Errorf("%w: no answer in %v", storage.ErrUnavailable, storeTimeout)

// store keeps the groups of the ruler API in ClickHouse. The runner's state
// files are their local copy, which runs and is read while ClickHouse is away.
type store struct {
	db     *storage.Client
	runner *runner.Runner
	logger *slog.Logger

	// current says that the runner has what ClickHouse has.
	current atomic.Bool
	// turn is held for each exchange with ClickHouse, and guards version.
	turn    *semaphore.Weighted
	version int64
}

func newStore(db *storage.Client, r *runner.Runner, logger *slog.Logger) *store {
	return &store{db: db, runner: r, logger: logger, turn: semaphore.NewWeighted(1)}
}

func (s *store) poll(ctx context.Context) {
	if err := s.catchUp(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, storage.ErrUnavailable) {
		s.logger.Error("rule groups could not be read from ClickHouse", "error", err)
	}
}

func (s *store) catchUp(ctx context.Context) error {
	if s.current.Load() {
		return nil
	}
	return s.inTurn(ctx, func(context.Context) error { return nil })
}

// inTurn calls use alone, once the runner is current.
func (s *store) inTurn(ctx context.Context, use func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, storeTimeout, errStoreTimeout)
	defer cancel()
	if s.turn.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer s.turn.Release(1)
	if !s.current.Load() {
		if err := s.load(ctx); err != nil {
			return err
		}
	}
	return use(ctx)
}

func (s *store) load(ctx context.Context) error {
	var projects, namespaces, names, definitions proto.ColStr
	var versions proto.ColInt64
	all := runner.Definitions{}
	statement := storage.Statement{SQL: "SELECT project, namespace, name, definition, version FROM " + groupsTable + " FINAL"}
	err := s.db.Run(ctx, statement, storage.Results(&projects, &namespaces, &names, &definitions, &versions), func(rows int) error {
		for i := range rows {
			if s.version = max(s.version, versions[i]); definitions.Row(i) == "" {
				continue
			}
			project, badProject := schema.ParseProject(projects.Row(i))
			g, badGroup := rulefile.Decode(definitions.Row(i))
			if err := errors.Join(badProject, badGroup); err != nil {
				s.logger.Error("a stored rule group is left out", "project", projects.Row(i), "namespace", namespaces.Row(i), "group", names.Row(i), "error", err)
				continue
			}
			all[apiKey(project, namespaces.Row(i), g.Name)] = g
		}
		return nil
	})
	if err == nil {
		s.runner.Set(runner.API, all)
		s.current.Store(true)
	}
	return err
}

func apiKey(project schema.Project, namespace, name string) runner.Key {
	return runner.Key{Project: project, Source: runner.API, Namespace: namespace, Name: name}
}

// read returns a project's groups. Without ClickHouse it returns the local
// copy, and fails if that has none, which may mean that it was never made.
func (s *store) read(ctx context.Context, project schema.Project) (runner.Definitions, error) {
	err := s.catchUp(ctx)
	if own := s.local(project); len(own) > 0 || err == nil {
		return own, nil
	}
	return nil, err
}

func (s *store) local(project schema.Project) runner.Definitions {
	own := runner.Definitions{}
	for _, g := range s.runner.Status(project) {
		if g.Key.Source == runner.API {
			own[g.Key] = g.Definition
		}
	}
	return own
}

// change lets edit alter a project's groups, and then stores and runs them.
func (s *store) change(ctx context.Context, project schema.Project, edit func(runner.Definitions) error) error {
	return s.inTurn(ctx, func(ctx context.Context) error {
		before := s.local(project)
		after := maps.Clone(before)
		if err := edit(after); err != nil {
			return err
		}
		if err := rulefile.CheckTotal(slices.Collect(maps.Values(after))); err != nil {
			return refusal{err}
		}
		if err := s.insert(ctx, before, after); err != nil {
			s.current.Store(false) // It may have been stored all the same.
			return err
		}
		all := s.runner.Definitions(runner.API)
		maps.DeleteFunc(all, func(key runner.Key, _ *rulefile.Group) bool { return key.Project == project })
		maps.Copy(all, after)
		s.runner.Set(runner.API, all)
		return nil
	})
}

// insert writes a row for each group that differs.
func (s *store) insert(ctx context.Context, before, after runner.Definitions) error {
	var projects, namespaces, names, definitions proto.ColStr
	var versions proto.ColInt64
	s.version = max(s.version+1, time.Now().UnixNano())
	add := func(key runner.Key, definition string) {
		projects.Append(key.Project.String())
		namespaces.Append(key.Namespace)
		names.Append(key.Name)
		definitions.Append(definition)
		versions.Append(s.version)
	}
	for key := range before {
		if after[key] == nil {
			add(key, "")
		}
	}
	for key, g := range after {
		if before[key] == nil || before[key].Encoded() != g.Encoded() {
			add(key, g.Encoded())
		}
	}
	if len(versions) == 0 {
		return nil
	}
	return s.db.Insert(ctx, storage.Block{Table: groupsTable, Columns: proto.Input{
		{Name: "project", Data: &projects}, {Name: "namespace", Data: &namespaces}, {Name: "name", Data: &names},
		{Name: "definition", Data: &definitions}, {Name: "version", Data: &versions},
	}})
}
