package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/rulefile"
)

// Limits on one evaluation of one rule.
const (
	maxAlerts   = 10_000
	MaxSeries   = 200_000
	ruleTimeout = 2 * time.Minute
)

var errTimeout = fmt.Errorf("the rule took more than %v", ruleTimeout)

// rule is a running rule.
type rule struct {
	*rulefile.Rule
	group *group
	// standard is Prometheus's rule. It is given its results and runs no query.
	standard  rules.Rule
	written   Written
	published atomic.Pointer[RuleStatus]
	// announced holds the alerts as they are saved and sent.
	announced []rules.Alert

	inherited, handedOver bool
}

func newRule(g *group, written *rulefile.Rule) *rule {
	r := &rule{Rule: written, group: g}
	if unused := (&parser.NumberLiteral{}); r.Alert == "" {
		r.standard = rules.NewRecordingRule(r.Record, unused, r.AllLabels)
	} else {
		// It gets no templates: see alerts.go.
		none := labels.EmptyLabels()
		r.standard = rules.NewAlertingRule(r.Alert, unused, time.Duration(r.For), time.Duration(r.KeepFiringFor), none, none, none, "", true, g.logger)
	}
	r.published.Store(&RuleStatus{Rule: written})
	return r
}

// evaluate returns the series to write and, for an alerting rule, its alerts.
// If it fails, no state has changed.
func (r *rule) evaluate(ctx context.Context, slot time.Time) (series promql.Vector, alerts []rules.Alert, err error) {
	// Rules run again at each start, so a panic would keep the server down for everyone.
	defer func() {
		if cause := recover(); cause != nil {
			r.group.logger.Error("a rule panicked", "rule", r.Name(), "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("an internal error: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeoutCause(ctx, ruleTimeout, errTimeout)
	defer cancel()
	results, err := r.query(ctx, slot.Add(-r.offset()))
	if err != nil {
		return nil, nil, err
	}
	most := MaxSeries
	if r.Alert != "" {
		most = maxAlerts
	}
	if most = min(most, cmp.Or(r.group.definition.Limit, most)); len(results) > most {
		return nil, nil, fmt.Errorf("the query has %d results, over the limit of %d", len(results), most)
	}
	if r.Alert != "" {
		return r.raise(ctx, results, slot)
	}
	series, err = r.apply(results, slot)
	return series, nil, err
}

func (r *rule) offset() time.Duration { return time.Duration(r.group.definition.QueryOffset) }

func (r *rule) apply(results promql.Vector, slot time.Time) (promql.Vector, error) {
	given := func(context.Context, string, time.Time) (promql.Vector, error) { return results, nil }
	return r.standard.Eval(context.Background(), r.offset(), slot, given, nil, 0)
}

// write stores the series. A stop does not cut it short, as the alerts that it belongs to are already published.
func (r *rule) write(series promql.Vector, slot time.Time) error {
	if len(series) == 0 && len(r.written) == 0 {
		return nil
	}
	return r.written.Write(r.group.runner.Appendable(r.group.key.Project), series, slot.Add(-r.offset()))
}
