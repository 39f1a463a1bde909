package sqlrules

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"gitlab.com/gaugehouse/gaugehouse/internal/sqltext"
)

// health has metrics for each rule. Only operators write those, so they are few.
type health struct {
	healthy, series, seconds     *prometheus.GaugeVec
	evaluations, failures, skips *prometheus.CounterVec
}

func newHealth(registerer prometheus.Registerer) *health {
	const prefix = "gaugehouse_sql_rule_"
	with, by := promauto.With(registerer), []string{"project", "rule"}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, by)
	}
	counter := func(name, help string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, by)
	}
	return &health{
		healthy:     gauge("healthy", "1 if the last evaluation of an SQL rule succeeded."),
		series:      gauge("series", "Series that its last good evaluation gave."),
		seconds:     gauge("last_duration_seconds", "Time that its last evaluation took."),
		evaluations: counter("evaluations_total", "Evaluations of an SQL rule."),
		failures:    counter("failures_total", "Those that failed."),
		skips:       counter("intervals_missed_total", "Intervals that were skipped because an earlier evaluation ran on."),
	}
}

func labelsFor(r sqltext.Rule) prometheus.Labels {
	return prometheus.Labels{"project": r.Project.String(), "rule": r.Record}
}

// add shows the counters from 0.
func (h *health) add(r sqltext.Rule) {
	for _, counter := range []*prometheus.CounterVec{h.evaluations, h.failures, h.skips} {
		counter.With(labelsFor(r))
	}
}

func (h *health) remove(r sqltext.Rule) {
	for _, all := range []*prometheus.MetricVec{
		h.healthy.MetricVec, h.series.MetricVec, h.seconds.MetricVec, h.evaluations.MetricVec, h.failures.MetricVec, h.skips.MetricVec,
	} {
		all.Delete(labelsFor(r))
	}
}

func (h *health) missed(r sqltext.Rule, intervals int) {
	h.skips.With(labelsFor(r)).Add(float64(intervals))
}

func (h *health) observe(r sqltext.Rule, took time.Duration, series int, err error) {
	of := labelsFor(r)
	h.seconds.With(of).Set(took.Seconds())
	if h.evaluations.With(of).Inc(); err != nil {
		h.failures.With(of).Inc()
		h.healthy.With(of).Set(0)
		return
	}
	h.series.With(of).Set(float64(series))
	h.healthy.With(of).Set(1)
}
