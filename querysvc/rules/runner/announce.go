package runner

import (
	"context"
	"time"

	"github.com/prometheus/prometheus/notifier"
	"github.com/prometheus/prometheus/rules"
)

const (
	resendEvery = time.Minute
	// lifetimes is how many intervals, or repeats, an Alertmanager waits for
	// news of a firing alert before it takes it as resolved.
	lifetimes = 4
)

// announce publishes a rule's alerts, and sends those that fired or resolved.
// They are saved first, so that a restart can resolve whatever was sent.
func (g *group) announce(r *rule, next *RuleStatus) {
	g.sending.Lock()
	defer g.sending.Unlock()
	before := map[uint64]rules.AlertState{}
	for _, alert := range r.published.Swap(next).Alerts {
		before[alert.Labels.Hash()] = alert.State
	}
	g.save()
	var changed []*rules.Alert
	for _, alert := range next.Alerts {
		if alert.State != before[alert.Labels.Hash()] {
			changed = append(changed, &alert)
		}
	}
	g.send(r, changed)
}

// resendOnTime does not depend on evaluations, so alerts stay firing in
// Alertmanager while their queries fail or hang.
func (g *group) resendOnTime(ctx context.Context) {
	for {
		g.resend()
		select {
		case <-ctx.Done():
			return
		case <-time.After(resendEvery):
		}
	}
}

// resend repeats the alerts that are firing or were lately resolved.
func (g *group) resend() {
	g.sending.Lock()
	defer g.sending.Unlock()
	for _, r := range g.rules {
		var alerts []*rules.Alert
		for _, alert := range r.published.Load().Alerts {
			alerts = append(alerts, &alert)
		}
		g.send(r, alerts)
	}
}

// send leaves out pending alerts.
func (g *group) send(r *rule, alerts []*rules.Alert) {
	validUntil := time.Now().Add(lifetimes * max(g.definition.Every(), resendEvery))
	var due []*rules.Alert
	for _, alert := range alerts {
		if alert.ValidUntil = validUntil; alert.State != rules.StatePending {
			due = append(due, alert)
		}
	}
	rules.SendAlerts(sender{g}, g.runner.ExternalURL.String())(context.Background(), r.Text, due...)
}

// sender implements rules.Sender.
type sender struct{ *group }

func (s sender) Send(alerts ...*notifier.Alert) { s.runner.Notify(s.key.Project, alerts...) }
