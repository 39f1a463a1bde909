package admission

import (
	"slices"
	"time"
)

const (
	// A queue stands once its oldest has waited for codelTarget throughout codelInterval, and more keep coming.
	codelTarget   = time.Second
	codelInterval = 2 * time.Second
	// burst is how many may wait for any time, as the panels of a dashboard do.
	burst = 64
	// maxQueue bounds a queue's rules, and its other queries. Past maxWaiting in all, a burst does.
	maxQueue   = 1024
	maxWaiting = 16 << 10
)

// queue is one tenant's queries of one class.
type queue struct {
	// rules and others are those that wait, the oldest first.
	rules, others []*Turn
	running       int
	// served is the cost that it has been given, on its lane's clock.
	served                 time.Duration
	lastStart, lastArrival time.Duration
	// slowSince is 0 unless the delay is over the target.
	slowSince  time.Duration
	isStanding bool
}

func (q *queue) len() int { return len(q.rules) + len(q.others) }

func (q *queue) listOf(t *Turn) *[]*Turn {
	if t.query.IsRule {
		return &q.rules
	}
	return &q.others
}

// next returns the one to run next, of a queue that has any.
func (q *queue) next() *Turn {
	switch {
	case len(q.rules) > 0:
		return q.rules[0]
	case q.isStanding:
		return q.others[len(q.others)-1] // Its caller is the likeliest to be there still.
	}
	return q.others[0]
}

// judge is CoDel. It returns how many of the oldest to shed, which are never rules.
func (q *queue) judge(now time.Duration) (shed int) {
	switch isSlow := len(q.others) > 0 && now-q.others[0].since > codelTarget; {
	case !isSlow, !q.isStanding && len(q.others) <= burst:
		q.slowSince, q.isStanding = 0, false
	case q.slowSince == 0:
		q.slowSince = now
	case now-q.slowSince >= codelInterval && q.lastArrival > q.slowSince:
		q.isStanding = true
	}
	for q.isStanding && shed < len(q.others) && now-q.others[shed].since > codelInterval {
		shed++
	}
	return shed
}

func without[T comparable](list []T, one T) []T {
	if at := slices.Index(list, one); at >= 0 {
		return slices.Delete(list, at, at+1)
	}
	return list
}
