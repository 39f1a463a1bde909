package retention

import (
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/control"
)

const (
	// grace is how long a server runs with a shorter retention before it frees the disk by it.
	grace = 24 * time.Hour
	// catchUpRate is how many times faster than real time expiry follows a clock that has jumped, as it also does over a stop.
	catchUpRate = 4

	clockKind control.Kind = "retention-clock"
)

// clock is the time as expiry believes it.
type clock struct {
	Trusted time.Time `json:"trusted"`
	// Uptime is summed over all runs.
	Uptime time.Duration `json:"uptime"`
}

// advance takes the system's time, and how long the process has really run since the last call.
func (c clock) advance(now time.Time, elapsed time.Duration) clock {
	if c.Uptime += elapsed; c.Trusted.IsZero() {
		c.Trusted = now
	}
	c.Trusted = c.Trusted.Add(max(0, min(now.Sub(c.Trusted), catchUpRate*elapsed)))
	return c
}

// follow takes a longer policy at once, and a shorter one once it has stood for the grace period.
func (d *onDisk) follow(policy Policy, uptime time.Duration) {
	switch d.Kept = d.Kept.atLeast(policy); {
	case d.Kept == policy, d.Next == policy && uptime-d.Since >= grace:
		d.settle(policy)
	case d.Next != policy:
		d.Next, d.Since = policy, uptime
	}
}

func (d *onDisk) settle(policy Policy) { d.Kept, d.Next, d.Since = policy, Policy{}, 0 }
