package runner

import (
	"time"

	"github.com/prometheus/prometheus/rules"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/rulefile"
)

// Evaluation is the latest run of a rule or a group. It is zero before the first.
type Evaluation struct {
	At   time.Time
	Took time.Duration
}

// GroupStatus is a group as it stands.
type GroupStatus struct {
	Key        Key
	Definition *rulefile.Group
	Evaluation
	Rules []*RuleStatus
}

// RuleStatus is a rule as it stands. It is never changed.
type RuleStatus struct {
	*rulefile.Rule
	Evaluation
	Err error
	// Alerts are sorted by labels. Those lately resolved are among them, as inactive.
	Alerts []rules.Alert
}

// Health tells how the latest evaluation went.
func (s *RuleStatus) Health() rules.RuleHealth {
	switch {
	case s.At.IsZero():
		return rules.HealthUnknown
	case s.Err != nil:
		return rules.HealthBad
	}
	return rules.HealthGood
}

// State is that of the rule's most urgent alert.
func (s *RuleStatus) State() (state rules.AlertState) {
	if !s.At.IsZero() {
		state = rules.StateInactive
	}
	for _, alert := range s.Alerts {
		state = max(state, alert.State)
	}
	return state
}

func (g *group) status() GroupStatus {
	status := GroupStatus{Key: g.key, Definition: g.definition, Evaluation: *g.last.Load()}
	for _, r := range g.rules {
		status.Rules = append(status.Rules, r.published.Load())
	}
	return status
}
