package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/template"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/expand"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/notify"
)

// Templates are expanded here, and Prometheus's rule sees only finished labels.
// So saved alerts can be put back exactly, and a failed query in a label cannot
// turn an alert into another one.

// raise moves the alerts on, given the results of the rule's query.
func (r *rule) raise(ctx context.Context, results promql.Vector, slot time.Time) (promql.Vector, []rules.Alert, error) {
	var failed error
	scope := expand.Scope{At: slot, ExternalURL: r.group.runner.ExternalURL, Query: r.templateQueries(&failed)}
	annotations := make(map[uint64]labels.Labels, len(results))
	for i, result := range results {
		failed = nil
		set := labels.NewBuilder(result.Metric).Del(model.MetricNameLabel)
		if r.LabelTemplates.Expand(ctx, scope, result, set); failed != nil {
			return nil, nil, fmt.Errorf("a query in a label: %w", failed)
		}
		results[i].Metric = set.Set(labels.AlertName, r.Alert).Del(notify.ProjectLabel).Labels()
		set.Reset(labels.EmptyLabels())
		r.AnnotationTemplates.Expand(ctx, scope, result, set)
		annotations[results[i].Metric.Hash()] = set.Labels()
		if ctx.Err() != nil {
			return nil, nil, context.Cause(ctx)
		}
	}
	series, err := r.apply(results, slot)
	if err != nil {
		return nil, nil, err
	}
	var alerts []rules.Alert
	r.eachAlert(func(alert *rules.Alert) {
		if fresh, found := annotations[alert.Labels.Hash()]; found {
			alert.Annotations = fresh
		}
		alerts = append(alerts, *alert)
	})
	slices.SortFunc(alerts, func(a, b rules.Alert) int { return labels.Compare(a.Labels, b.Labels) })
	return series, alerts, nil
}

// templateQueries runs each distinct query once, and notes any that fails.
func (r *rule) templateQueries(failed *error) template.QueryFunc {
	const mostKept = 100
	type answer struct {
		samples promql.Vector
		err     error
	}
	answers := map[string]answer{}
	return func(ctx context.Context, expression string, at time.Time) (promql.Vector, error) {
		a, known := answers[expression]
		if !known {
			if a.samples, a.err = r.group.runner.Queries.PromQL(ctx, r.group.key.Project, expression, at); len(a.samples) > maxAlerts {
				a = answer{err: fmt.Errorf("it has %d results, over the limit of %d", len(a.samples), maxAlerts)}
			}
			if len(answers) < mostKept {
				answers[expression] = a
			}
		}
		*failed = cmp.Or(*failed, a.err)
		return a.samples, a.err
	}
}

func (r *rule) eachAlert(visit func(*rules.Alert)) {
	r.standard.(*rules.AlertingRule).ForEachActiveAlert(visit)
}

// restore gives a rule that has not run yet its alerts. Prometheus's rule has no
// way to add one, so they are raised afresh and then overwritten.
func (r *rule) restore(alerts []rules.Alert) {
	if r.Alert == "" {
		return
	}
	saved := make(map[uint64]rules.Alert, len(alerts))
	var results promql.Vector
	for _, alert := range alerts {
		saved[alert.Labels.Hash()], results = alert, append(results, promql.Sample{Metric: alert.Labels})
		if alert.State != rules.StateInactive {
			series := labels.NewBuilder(alert.Labels)
			r.written = append(r.written,
				series.Set(model.MetricNameLabel, "ALERTS_FOR_STATE").Labels(),
				series.Set(model.MetricNameLabel, "ALERTS").Set("alertstate", alert.State.String()).Labels())
		}
	}
	if _, err := r.apply(results, time.Now()); err != nil {
		r.group.logger.Error("saved alerts could not be restored", "rule", r.Alert, "error", err)
		return
	}
	r.eachAlert(func(alert *rules.Alert) { *alert = saved[alert.Labels.Hash()] })
	r.published.Store(&RuleStatus{Rule: r.Rule, Alerts: alerts})
	r.announced = alerts
}

// sameStates compares two sorted lists, leaving out values and annotations.
func sameStates(before, after []rules.Alert) bool {
	return slices.EqualFunc(before, after, func(a, b rules.Alert) bool {
		return a.State == b.State && a.ActiveAt.Equal(b.ActiveAt) && a.KeepFiringSince.Equal(b.KeepFiringSince) && labels.Equal(a.Labels, b.Labels)
	})
}
