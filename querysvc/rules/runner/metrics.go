package runner

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/prometheus/rules"
)

// metrics are totals over all projects.
type metrics struct {
	duration                  prometheus.Histogram
	failures, missed, unsaved prometheus.Counter
}

func newMetrics(r *Runner) *metrics {
	with := promauto.With(r.Registerer)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	total := func(name, help string, labels prometheus.Labels, count func(*RuleStatus) int) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() (sum float64) {
			for _, g := range r.all() {
				for _, rule := range g.rules {
					sum += float64(count(rule.published.Load()))
				}
			}
			return sum
		})
	}
	total("gaugehouse_rules", "Rules that are running.", nil, func(*RuleStatus) int { return 1 })
	for _, state := range []rules.AlertState{rules.StatePending, rules.StateFiring} {
		total("gaugehouse_alerts", "Alerts, by state.", prometheus.Labels{"state": state.String()}, func(s *RuleStatus) (count int) {
			for i := range s.Alerts {
				if s.Alerts[i].State == state {
					count++
				}
			}
			return count
		})
	}
	return &metrics{
		duration: with.NewHistogram(prometheus.HistogramOpts{
			Name: "gaugehouse_rule_evaluation_duration_seconds", Help: "Time to evaluate a rule and write its results.",
		}),
		failures: counter("gaugehouse_rule_evaluation_failures_total", "Evaluations of a rule that failed."),
		missed:   counter("gaugehouse_rule_group_iterations_missed_total", "Evaluations of a group that were skipped because an earlier one ran on."),
		unsaved:  counter("gaugehouse_rule_state_failures_total", "Times that the state of a group could not be saved."),
	}
}

func (m *metrics) observe(s *RuleStatus) {
	if m.duration.Observe(s.Took.Seconds()); s.Err != nil {
		m.failures.Inc()
	}
}
