package rules

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	promrules "github.com/prometheus/prometheus/rules"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/runner"
)

type alertJSON struct {
	Labels          labels.Labels `json:"labels"`
	Annotations     labels.Labels `json:"annotations"`
	State           string        `json:"state"`
	ActiveAt        time.Time     `json:"activeAt"`
	KeepFiringSince *time.Time    `json:"keepFiringSince,omitempty"`
	Value           string        `json:"value"`
}

type evaluationJSON struct {
	EvaluationTime float64   `json:"evaluationTime"`
	LastEvaluation time.Time `json:"lastEvaluation"`
}

type groupJSON struct {
	Name     string     `json:"name"`
	File     string     `json:"file"`
	Rules    []ruleJSON `json:"rules"`
	Interval float64    `json:"interval"`
	Limit    int        `json:"limit"`
	evaluationJSON
}

type ruleJSON struct {
	Type      string               `json:"type"`
	Name      string               `json:"name"`
	Query     string               `json:"query"`
	Labels    labels.Labels        `json:"labels"`
	Health    promrules.RuleHealth `json:"health"`
	LastError string               `json:"lastError,omitempty"`
	evaluationJSON
	*alertingJSON
}

type alertingJSON struct {
	State         string        `json:"state"`
	Duration      float64       `json:"duration"`
	KeepFiringFor float64       `json:"keepFiringFor"`
	Annotations   labels.Labels `json:"annotations"`
	Alerts        []alertJSON   `json:"alerts"`
}

// status returns the groups of a grant's projects. Across projects, each rule and alert has the label of its own.
func (s *Service) status(grant gatekeeper.Grant) (all []runner.GroupStatus) {
	if !grant.Across {
		return s.runner.Status(grant.Project())
	}
	for _, project := range grant.Projects {
		labelled := func(set labels.Labels) labels.Labels {
			return labels.NewBuilder(set).Set(gatekeeper.ProjectLabel, project.String()).Labels()
		}
		for _, g := range s.runner.Status(project) {
			g.Rules = slices.Clone(g.Rules)
			for i := range g.Rules {
				r := *g.Rules[i]
				r.Rule = new(*r.Rule)
				r.AllLabels, r.Alerts = labelled(r.AllLabels), slices.Clone(r.Alerts)
				for j := range r.Alerts {
					r.Alerts[j].Labels = labelled(r.Alerts[j].Labels)
				}
				g.Rules[i] = &r
			}
			all = append(all, g)
		}
	}
	return all
}

// Alerts returns the data of /api/v1/alerts.
func (s *Service) Alerts(grant gatekeeper.Grant) any {
	alerts := []alertJSON{}
	for _, g := range s.status(grant) {
		for _, r := range g.Rules {
			alerts = appendAlerts(alerts, r)
		}
	}
	return map[string]any{"alerts": alerts}
}

// Rules returns the data of /api/v1/rules, given its parameters and the
// selectors of match[]. It fails only for a bad parameter.
func (s *Service) Rules(grant gatekeeper.Grant, form url.Values, selectors [][]*labels.Matcher) (any, error) {
	f, err := parseFilter(form, selectors)
	if err != nil {
		return nil, err
	}
	all := s.status(grant)
	if token := form.Get("group_next_token"); token != "" {
		first := slices.IndexFunc(all, func(g runner.GroupStatus) bool { return g.Key.ID() == token })
		if first < 0 || f.groupLimit == 0 {
			return nil, invalid("group_next_token", "it needs a group_limit, and must name a group that is still there")
		}
		all = all[first:]
	}
	data, groups := map[string]any{}, []groupJSON{}
	for _, g := range all {
		shown := f.show(g)
		if len(shown.Rules) == 0 {
			continue
		}
		if f.groupLimit > 0 && len(groups) == f.groupLimit {
			data["groupNextToken"] = g.Key.ID()
			break
		}
		groups = append(groups, shown)
	}
	data["groups"] = groups
	return data, nil
}

// filter is what a call of /api/v1/rules asks for.
type filter struct {
	form          url.Values
	selectors     [][]*labels.Matcher
	kind          string
	excludeAlerts bool
	groupLimit    int
}

func invalid(name, cause string) error { return fmt.Errorf("invalid parameter %q: %s", name, cause) }

func parseFilter(form url.Values, selectors [][]*labels.Matcher) (f filter, err error) {
	f = filter{form: form, selectors: selectors, kind: strings.ToLower(form.Get("type"))}
	if !slices.Contains([]string{"", "alert", "record"}, f.kind) {
		return f, invalid("type", "it is neither alert nor record")
	}
	if f.excludeAlerts, err = strconv.ParseBool(cmp.Or(form.Get("exclude_alerts"), "false")); err != nil {
		return f, invalid("exclude_alerts", "it is neither true nor false")
	}
	if text := form.Get("group_limit"); text != "" {
		if f.groupLimit, err = strconv.Atoi(text); err != nil || f.groupLimit < 1 {
			return f, invalid("group_limit", "it is not a whole number of 1 or more")
		}
	}
	return f, nil
}

func (f filter) lists(parameter, name string) bool {
	return len(f.form[parameter]) == 0 || slices.Contains(f.form[parameter], name)
}

func (f filter) accepts(g runner.Key, r *runner.RuleStatus) bool {
	return f.lists("file[]", g.Namespace) && f.lists("rule_group[]", g.Name) && f.lists("rule_name[]", r.Name()) &&
		(f.kind == "" || (f.kind == "alert") == (r.Alert != "")) &&
		slices.ContainsFunc(f.selectors, func(selector []*labels.Matcher) bool { return labels.Selector(selector).Matches(r.AllLabels) })
}

func (f filter) show(g runner.GroupStatus) groupJSON {
	shown := groupJSON{
		Name: g.Key.Name, File: g.Key.Namespace, Interval: g.Definition.Every().Seconds(), Limit: g.Definition.Limit,
		evaluationJSON: evaluationJSON{g.Took.Seconds(), g.At},
	}
	for _, r := range g.Rules {
		if !f.accepts(g.Key, r) {
			continue
		}
		rule := ruleJSON{
			Type: "recording", Name: r.Name(), Query: r.Text, Labels: r.AllLabels, Health: r.Health(),
			evaluationJSON: evaluationJSON{r.Took.Seconds(), r.At},
		}
		if r.Err != nil {
			rule.LastError = r.Err.Error()
		}
		if r.Alert != "" {
			rule.Type, rule.alertingJSON = "alerting", &alertingJSON{
				State: r.State().String(), Duration: time.Duration(r.For).Seconds(), KeepFiringFor: time.Duration(r.KeepFiringFor).Seconds(),
				Annotations: labels.FromMap(r.Annotations), Alerts: []alertJSON{},
			}
			if !f.excludeAlerts {
				rule.Alerts = appendAlerts(rule.Alerts, r)
			}
		}
		shown.Rules = append(shown.Rules, rule)
	}
	return shown
}

func appendAlerts(dst []alertJSON, r *runner.RuleStatus) []alertJSON {
	for _, a := range r.Alerts {
		if a.State == promrules.StateInactive {
			continue
		}
		shown := alertJSON{
			Labels: a.Labels, Annotations: a.Annotations, State: a.State.String(), ActiveAt: a.ActiveAt,
			Value: strconv.FormatFloat(a.Value, 'e', -1, 64),
		}
		if !a.KeepFiringSince.IsZero() {
			shown.KeepFiringSince = &a.KeepFiringSince
		}
		dst = append(dst, shown)
	}
	return dst
}
