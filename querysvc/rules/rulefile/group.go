// Package rulefile reads and checks rule groups in Prometheus's format.
package rulefile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/promapi"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/expand"
)

const defaultInterval = time.Minute

// Group is rules that are evaluated in order, at one interval. One that this
// package returns is valid, and must not be changed.
type Group struct {
	Name        string            `yaml:"name" json:"name"`
	Interval    model.Duration    `yaml:"interval,omitempty" json:"interval,omitempty"`
	QueryOffset model.Duration    `yaml:"query_offset,omitempty" json:"query_offset,omitempty"`
	Limit       int               `yaml:"limit,omitempty" json:"limit,omitempty"`
	Labels      map[string]string `yaml:"labels,omitempty" json:"labels,omitempty"`
	Rules       []*Rule           `yaml:"rules" json:"rules"`

	line    int
	encoded string
}

// Rule records a series or raises alerts, from PromQL or from a JSON query.
type Rule struct {
	Record        string            `yaml:"record,omitempty" json:"record,omitempty"`
	Alert         string            `yaml:"alert,omitempty" json:"alert,omitempty"`
	Expr          string            `yaml:"expr,omitempty" json:"expr,omitempty"`
	Query         QueryBody         `yaml:"query,omitempty" json:"query,omitempty"`
	Above         *float64          `yaml:"above,omitempty" json:"above,omitempty"`
	Below         *float64          `yaml:"below,omitempty" json:"below,omitempty"`
	For           model.Duration    `yaml:"for,omitempty" json:"for,omitempty"`
	KeepFiringFor model.Duration    `yaml:"keep_firing_for,omitempty" json:"keep_firing_for,omitempty"`
	Labels        map[string]string `yaml:"labels,omitempty" json:"labels,omitempty"`
	Annotations   map[string]string `yaml:"annotations,omitempty" json:"annotations,omitempty"`

	Compiled `yaml:"-" json:"-"`
	line     int
}

// Compiled is what follows from a rule and its group.
type Compiled struct {
	// Text is the query as the APIs show it.
	Text string
	// JSON is nil in a PromQL rule.
	JSON *JSONQuery
	// AllLabels includes the group's.
	AllLabels labels.Labels
	// These are for alerting rules only.
	LabelTemplates, AnnotationTemplates expand.Templates
}

// Name is that of the recorded series or of the alert.
func (r *Rule) Name() string { return cmp.Or(r.Record, r.Alert) }

// Every returns the time between evaluations.
func (g *Group) Every() time.Duration { return cmp.Or(time.Duration(g.Interval), defaultInterval) }

// Encoded returns the stored form, which is JSON. Equal groups have the same.
func (g *Group) Encoded() string { return g.encoded }

// Decode reads the stored form.
func Decode(encoded string) (*Group, error) {
	g := &Group{}
	if err := json.Unmarshal([]byte(encoded), g); err != nil {
		return nil, err
	}
	return g, g.compile()
}

func (g *Group) compile() error {
	if err := g.check(); err != nil {
		return atLine(g.line, "group %.100q: %w", g.Name, err)
	}
	var faults []error
	for _, r := range g.Rules {
		if err := r.compile(g); err != nil && len(faults) < maxFaults {
			faults = append(faults, atLine(r.line, "group %.100q, rule %.100q: %w", g.Name, r.Name(), err))
		}
	}
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	encoded, err := json.Marshal(g)
	g.encoded = string(encoded)
	return err
}

func (g *Group) check() error {
	labelBytes := 0
	for name, value := range g.Labels {
		labelBytes += len(name) + len(value)
	}
	switch {
	case g.Every() < minInterval:
		return fmt.Errorf("the interval is %v, and must be at least %v", g.Interval, minInterval)
	case g.Limit < 0:
		return errors.New("the limit must not be negative")
	case len(g.Rules) > maxGroupRules:
		return fmt.Errorf("it has %d rules, over the limit of %d", len(g.Rules), maxGroupRules)
	case labelBytes > maxGroupLabelBytes:
		return fmt.Errorf("its labels are over the limit of %d bytes", maxGroupLabelBytes)
	}
	return CheckName(g.Name)
}

// CheckName checks the name of a group or a namespace.
func CheckName(name string) error {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) {
		return fmt.Errorf("it needs a name of 1 to %d bytes of UTF-8", maxNameBytes)
	}
	return nil
}

var promQL = parser.NewParser(parser.Options{})

func (r *Rule) compile(g *Group) (err error) {
	all := map[string]string{}
	maps.Copy(all, g.Labels)
	maps.Copy(all, r.Labels)
	r.AllLabels = labels.FromMap(all)
	switch {
	case (r.Expr == "") == (r.Query == nil):
		return errors.New("it needs either expr, with PromQL, or query, with a JSON query")
	case r.Query == nil:
		err = r.compilePromQL()
	default:
		err = r.compileJSON(g.Every())
	}
	if err == nil && r.Alert != "" {
		if r.LabelTemplates, err = expand.Compile("label", all); err == nil {
			r.AnnotationTemplates, err = expand.Compile("annotation", r.Annotations)
		}
	}
	if err != nil {
		return err
	}
	// The query is checked by now, so any valid expression will do.
	standard := rulefmt.Rule{
		Record: r.Record, Alert: r.Alert, Expr: "1", For: r.For, KeepFiringFor: r.KeepFiringFor, Labels: all, Annotations: r.Annotations,
	}
	if faults := standard.Validate(rulefmt.RuleNode{}, model.UTF8Validation, promQL); len(faults) > 0 {
		return faults[0].Unwrap()
	}
	return nil
}

func (r *Rule) compilePromQL() error {
	if r.Above != nil || r.Below != nil {
		return errors.New("above and below go with a JSON query: in PromQL, write the comparison in expr")
	}
	if err := promapi.CheckSize(r.Expr); err != nil {
		return fmt.Errorf("expr: %w", err)
	}
	expression, err := promQL.ParseExpr(r.Expr)
	if err != nil {
		return fmt.Errorf("expr: %w", err)
	}
	if kind := expression.Type(); kind != parser.ValueTypeVector && kind != parser.ValueTypeScalar {
		return fmt.Errorf("expr gives a %s, and must give an instant vector or a scalar", parser.DocumentedType(kind))
	}
	r.Text = expression.String()
	return nil
}

// atLine leaves out line 0, which is that of a stored group.
func atLine(line int, format string, arguments ...any) error {
	err := fmt.Errorf(format, arguments...)
	if line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", line, err)
}
