package admission

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// maxRanked is how many costly queries each tenant keeps, and maxListed how many of all are shown.
	maxRanked    = 20
	maxListed    = 100
	maxTextBytes = 4 << 10
)

// Report describes a query to an operator.
type Report struct {
	ID       string           `json:"id"`
	State    string           `json:"state"`
	Caller   string           `json:"caller"`
	Projects []schema.Project `json:"projects"`
	API      string           `json:"api"`
	Text     string           `json:"text"`
	IsRule   bool             `json:"rule"`
	Arrived  time.Time        `json:"arrived"`
	Waited   float64          `json:"waitedSeconds"`
	Ran      float64          `json:"ranSeconds"`
	// Cost is about the time of all its workers.
	Cost   float64 `json:"costSeconds"`
	Series int64   `json:"series"`
	Points int64   `json:"points"`
	// Memory is the most that it has held.
	Memory int64 `json:"memoryBytes"`
}

var stateNames = [...]string{idle: "waiting", waiting: "waiting", running: "running", flushing: "flushing", left: "ended"}

// shortened returns a copy, which keeps no request alive.
func shortened(text string) string {
	if len(text) > maxTextBytes {
		return strings.ToValidUTF8(text[:maxTextBytes], "") + "…"
	}
	return strings.Clone(text)
}

func (t *Turn) describe(now time.Duration) Report {
	q, ran := &t.query, t.runTime(now)
	return Report{
		ID: strconv.FormatUint(t.id, 16), State: stateNames[t.state], Caller: q.Caller, Projects: q.Projects,
		API: q.API, Text: shortened(q.Text), IsRule: q.IsRule, Arrived: t.of.epoch.Add(t.arrived).UTC(),
		Waited: (now - t.arrived - ran).Seconds(), Ran: ran.Seconds(), Cost: t.cost(now).Seconds(),
		Series: t.series.Load(), Points: t.points.Load(), Memory: t.mostMemory.Load(),
	}
}

// Viewer is whose queries someone may see and cancel.
type Viewer struct {
	Caller string
	Covers func(schema.Project) bool
}

// sees reports whether all the projects of a query are covered. One of none is only its caller's.
func (v Viewer) sees(caller string, projects []schema.Project) bool {
	return (len(projects) > 0 || caller == v.Caller) && !slices.ContainsFunc(projects, func(p schema.Project) bool { return !v.Covers(p) })
}

// Present returns the running and waiting queries that a viewer sees, the oldest first.
func (c *Controller) Present(v Viewer) []Report {
	reports := []Report{}
	c.mutex.Lock()
	now := c.now()
	for _, t := range c.turns {
		if v.sees(t.query.Caller, t.query.Projects) {
			reports = append(reports, t.describe(now))
		}
	}
	c.mutex.Unlock()
	slices.SortFunc(reports, func(a, b Report) int { return a.Arrived.Compare(b.Arrived) })
	return reports
}

// Cancel ends a query that a viewer sees, and returns it as it was.
func (c *Controller) Cancel(v Viewer, id string) (_ Report, found bool) {
	number, err := strconv.ParseUint(id, 16, 64)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, t := range c.turns {
		if err == nil && t.id == number && v.sees(t.query.Caller, t.query.Projects) {
			t.cancel(ErrCancelled)
			return t.describe(c.now()), true
		}
	}
	return Report{}, false
}

// Costliest returns the worst of the recent queries that a viewer sees, the worst first.
func (c *Controller) Costliest(v Viewer) []Report {
	reports := []Report{}
	c.mutex.Lock()
	now := c.now()
	for _, n := range c.tenants {
		for _, r := range n.costliest {
			if r.worth(now) >= 0 && v.sees(r.report.Caller, r.report.Projects) {
				reports = append(reports, *r.report)
			}
		}
	}
	c.mutex.Unlock()
	slices.SortFunc(reports, func(a, b Report) int { return cmp.Compare(b.Cost, a.Cost) })
	return reports[:min(len(reports), maxListed)]
}

// ranked is a query that has ended.
type ranked struct {
	key         uint64
	cost, ended time.Duration
	report      *Report
}

// worth is the cost, or negative once it is too old.
func (r *ranked) worth(now time.Duration) time.Duration {
	if now-r.ended > remembered {
		return -1
	}
	return r.cost
}

// rank keeps a turn in place of a cheaper one: that of the same text, or else the cheapest.
func (n *tenant) rank(t *Turn, now time.Duration) {
	var rival *ranked
	for i := range n.costliest {
		if r := &n.costliest[i]; r.key == t.key {
			rival = r
			break
		} else if len(n.costliest) == maxRanked && (rival == nil || r.worth(now) < rival.worth(now)) {
			rival = r
		}
	}
	switch {
	case rival == nil:
		n.costliest = append(n.costliest, ranked{t.key, t.charged, now, new(t.describe(now))})
	case t.charged > rival.worth(now):
		*rival = ranked{t.key, t.charged, now, new(t.describe(now))}
	}
}
