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

// announceOnTime runs beside the evaluations, so alerts stay firing in Alertmanager
// while their queries fail or hang, and rules that change together share a save.
func (g *group) announceOnTime(ctx context.Context) {
	g.resend()
	for repeat := time.Tick(resendEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-g.changed:
			g.announce(false)
		case <-repeat:
			g.resend()
		}
	}
}

// resend repeats the alerts that are firing or were lately resolved.
func (g *group) resend() { g.announce(true) }

// announce sends the alerts that have fired or resolved since its last call, or
// all. They are saved first, so that a restart can resolve whatever was sent.
func (g *group) announce(all bool) {
	g.sending.Lock()
	defer g.sending.Unlock()
	due := make([][]*rules.Alert, len(g.rules))
	for i, r := range g.rules {
		before, after := r.announced, r.published.Load().Alerts
		same := sameStates(before, after)
		if r.announced, g.unsaved = after, g.unsaved || !same; same && !all {
			continue
		}
		states := map[uint64]rules.AlertState{}
		for _, alert := range before {
			states[alert.Labels.Hash()] = alert.State
		}
		for _, alert := range after {
			if all || alert.State != states[alert.Labels.Hash()] {
				due[i] = append(due[i], &alert)
			}
		}
	}
	g.save()
	for i, r := range g.rules {
		g.send(r, due[i])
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
