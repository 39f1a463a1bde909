package runner

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/rules"

	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/rulefile"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const stateSuffix = ".json"

// savedGroup is a state file: all that a restart needs to go on with a group,
// even if ClickHouse is away or the group's own file has gone bad.
type savedGroup struct {
	Project    string          `json:"project"`
	Source     Source          `json:"source"`
	Namespace  string          `json:"namespace"`
	Definition json.RawMessage `json:"definition"`
	// Alerts has an element for each rule.
	Alerts [][]savedAlert `json:"alerts"`
}

type savedAlert struct {
	State           string            `json:"state"`
	Labels          labels.Labels     `json:"labels"`
	Annotations     labels.Labels     `json:"annotations"`
	Value           model.SampleValue `json:"value"`
	ActiveAt        time.Time         `json:"activeAt"`
	FiredAt         time.Time         `json:"firedAt,omitzero"`
	ResolvedAt      time.Time         `json:"resolvedAt,omitzero"`
	KeepFiringSince time.Time         `json:"keepFiringSince,omitzero"`
}

func (g *group) statePath() string {
	return filepath.Join(g.runner.StateDir, g.key.ID()+stateSuffix)
}

// save brings the state file up to date. If it cannot, alerting goes on and the next call tries again.
func (g *group) save() {
	if !g.unsaved {
		return
	}
	saved := savedGroup{Project: g.key.Project.String(), Source: g.key.Source, Namespace: g.key.Namespace, Definition: []byte(g.definition.Encoded())}
	for _, r := range g.rules {
		alerts := []savedAlert{}
		for _, a := range r.announced {
			alerts = append(alerts, savedAlert{
				a.State.String(), a.Labels, a.Annotations, model.SampleValue(a.Value), a.ActiveAt, a.FiredAt, a.ResolvedAt, a.KeepFiringSince,
			})
		}
		saved.Alerts = append(saved.Alerts, alerts)
	}
	encoded, err := json.Marshal(saved)
	if err == nil {
		err = durable.WriteFile(g.statePath(), bytes.NewReader(encoded))
	}
	g.unsaved = g.report(err)
}

// forget removes the state file.
func (g *group) forget() {
	if err := os.Remove(g.statePath()); !errors.Is(err, fs.ErrNotExist) {
		g.report(errors.Join(err, durable.SyncDir(g.runner.StateDir)))
	}
}

func (g *group) report(err error) (failed bool) {
	if err != nil {
		g.runner.metrics.unsaved.Inc()
		g.logger.Error("the state of a rule group could not be saved", "error", err)
	}
	return err != nil
}

// loadStates returns the saved groups, not yet started. A damaged file costs only its own state.
func (r *Runner) loadStates() (groups []*group, err error) {
	if err := durable.MakeDir(r.StateDir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(r.StateDir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(r.StateDir, entry.Name())
		if filepath.Ext(path) != stateSuffix {
			continue
		}
		if g, err := r.loadState(path); err != nil {
			r.Logger.Error("the saved state of a rule group is left out", "file", path, "error", err)
		} else {
			groups = append(groups, g)
		}
	}
	return groups, nil
}

var alertStates = []rules.AlertState{rules.StateInactive, rules.StatePending, rules.StateFiring}

func (r *Runner) loadState(path string) (*group, error) {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var saved savedGroup
	if err := json.Unmarshal(encoded, &saved); err != nil {
		return nil, err
	}
	project, err := schema.ParseProject(saved.Project)
	if err != nil {
		return nil, err
	}
	definition, err := rulefile.Decode(string(saved.Definition))
	if err != nil {
		return nil, err
	}
	g := r.newGroup(Key{project, saved.Source, saved.Namespace, definition.Name}, definition)
	if g.statePath() != path || len(saved.Alerts) != len(g.rules) {
		return nil, errors.New("it does not match its name or its rules")
	}
	for i, rule := range g.rules {
		var alerts []rules.Alert
		for _, a := range saved.Alerts[i] {
			state := slices.IndexFunc(alertStates, func(s rules.AlertState) bool { return s.String() == a.State })
			if state < 0 {
				return nil, fmt.Errorf("%q is not the state of an alert", a.State)
			}
			alerts = append(alerts, rules.Alert{
				State: alertStates[state], Labels: a.Labels, Annotations: a.Annotations, Value: float64(a.Value),
				ActiveAt: a.ActiveAt, FiredAt: a.FiredAt, ResolvedAt: a.ResolvedAt, KeepFiringSince: a.KeepFiringSince,
			})
		}
		rule.restore(alerts)
	}
	g.unsaved = false
	return g, nil
}
