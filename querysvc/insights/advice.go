package insights

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
)

// maxAdvised bounds the series that one request for advice looks at.
const maxAdvised = 10_000_000

// Saving is what a rule would do to the main store's series of a day.
type Saving struct {
	Series int64 `json:"series"`
	// SeriesAfter counts those that hold the aggregates.
	SeriesAfter int64 `json:"seriesAfter"`
	Saved       int64 `json:"saved"`
}

func (s *Saving) add(more Saving) {
	*s = Saving{s.Series + more.Series, s.SeriesAfter + more.SeriesAfter, s.Saved + more.Saved}
}

// Proposal is one rule.
type Proposal struct {
	Metrics []string `json:"metrics"`
	Drop    []string `json:"drop"`
	Saving
	// Rule is one line of YAML.
	Rule string `json:"rule"`
}

func (p *Proposal) asYAML() (string, error) {
	rule := aggregation.Rule{Drop: p.Drop}
	rule.Metrics = p.Metrics
	var node yaml.Node
	if err := cmp.Or(rule.Compile(), node.Encode(&rule)); err != nil {
		return "", err
	}
	node.Style = yaml.FlowStyle
	line, err := yaml.Marshal(&node)
	return strings.TrimSpace(string(line)), err
}

// AdviceReport lists proposals.
type AdviceReport struct {
	Heading
	// Conclusive says that usage is known for all the time that was asked.
	Conclusive bool        `json:"conclusive"`
	Proposals  []*Proposal `json:"proposals"`
	// Config is a configuration file with the rules that are listed, or empty.
	Config string `json:"config"`
}

var proposalOrders = orders[*Proposal]{
	"saved": most(func(p *Proposal) int64 { return p.Saved }),
	"name":  func(a, b *Proposal) int { return slices.Compare(a.Metrics, b.Metrics) },
}

// Advice proposes rules that drop labels which are costly and unused.
func (s *Survey) Advice(ctx context.Context) (*AdviceReport, error) {
	order, err := proposalOrders.chosen(cmp.Or(s.Sort, "saved"))
	if err != nil {
		return nil, err
	}
	all, err := s.catalog(ctx)
	if err == nil {
		err = s.countSeries(ctx, all)
	}
	if err != nil {
		return nil, err
	}
	since, err := s.findUses(ctx, catalog{})
	if err != nil {
		return nil, err
	}
	byDrop, err := s.propose(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, p := range byDrop {
		slices.Sort(p.Metrics)
		p.Metrics = slices.Compact(p.Metrics)
		if p.Rule, err = p.asYAML(); err != nil {
			return nil, err
		}
	}
	report := &AdviceReport{Conclusive: s.isConclusive(since, "labels"), Proposals: first(s.Request, slices.Collect(maps.Values(byDrop)), order, proposalOrders["name"])}
	report.Heading = s.heading(len(byDrop), since)
	for i, p := range report.Proposals {
		if i == 0 {
			report.Config = fmt.Sprintf("projects:\n  %s:\n    aggregations:\n", s.Project)
		}
		report.Config += "      - " + p.Rule + "\n"
	}
	return report, nil
}

// propose joins the metrics that should drop the same keys.
func (s *Survey) propose(ctx context.Context, all catalog) (map[string]*Proposal, error) {
	byMetric, err := s.findLabelUses(ctx, nil)
	if err != nil {
		return nil, err
	}
	// A rule takes every metric that has its name, so a use of any of those counts.
	used := map[string]labelUses{}
	for id, m := range all {
		for _, name := range [...]string{m.Name, m.PrometheusName} {
			if used[name] == nil {
				used[name] = labelUses{}
			}
			used[name].add(byMetric[id])
		}
	}
	byDrop, inForce, named := map[string]*Proposal{}, s.rulesInForce(), map[string]bool{}
	return byDrop, s.eachRoster(ctx, s.day(s.Day), s.candidates(all), func(m *Metric, r *roster) error {
		if named[m.Name] {
			return nil // Of the rules for one name, only the first would count.
		}
		rules := naming(m, inForce)
		free := slices.DeleteFunc(r.members[m.id], func(one member) bool { return r.ruleOf(one, rules) != nil })
		drop, outputs := chooseDrop(ctx, r, free, storedPerOutput(m), func(key string) bool { return !used[m.Name].of(key).IsZero() })
		saving := Saving{Series: int64(len(free)), SeriesAfter: outputs * storedPerOutput(m)}
		if saving.Saved = saving.Series - saving.SeriesAfter; len(drop) == 0 || saving.Saved < max(s.Saving, saving.SeriesAfter) {
			return nil
		}
		key := fmt.Sprintf("%q", drop)
		p := cmp.Or(byDrop[key], &Proposal{Drop: drop})
		byDrop[key], p.Metrics, named[m.Name] = p, append(p.Metrics, m.Name), true
		p.add(saving)
		return context.Cause(ctx)
	})
}

// candidates returns the metrics that could save enough, costliest first. A name with * would be a pattern in a rule.
func (s *Survey) candidates(all catalog) (chosen []*Metric) {
	var series, passed int64
	for _, m := range slices.SortedFunc(maps.Values(all), func(a, b *Metric) int { return cmp.Or(metricOrders["series"](a, b), byName(a, b)) }) {
		switch {
		case m.Series <= s.Saving || strings.Contains(m.Name, "*"):
		case len(chosen) > 0 && series+m.Series > maxAdvised:
			passed++
		default:
			chosen, series = append(chosen, m), series+m.Series
		}
	}
	if passed > 0 {
		s.Warn("%d smaller metrics were not looked at, as there are many series; ask for one metric to have its advice", passed)
	}
	return chosen
}

func (s *Survey) rulesInForce() (rules []*aggregation.Rule) {
	if book := s.Aggregates.Book(s.Project); book != nil {
		for _, r := range book.Rules {
			if r.Through == aggregation.Forever {
				rules = append(rules, &r.Rule)
			}
		}
	}
	return rules
}
