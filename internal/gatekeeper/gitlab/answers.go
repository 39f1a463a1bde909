// Package gitlab asks GitLab who a caller is: by its API for an access token, and by its keys for a JWT.
package gitlab

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

const (
	// trustFor is how long a token still works after GitLab has withdrawn it.
	trustFor  = time.Minute
	refuseFor = 10 * time.Second
	// awayFor spares a GitLab that is failing.
	awayFor = time.Second

	cacheSize  = 10_000
	askTimeout = 5 * time.Second
	// Of maxPending questions, maxAsking are put to GitLab at once.
	maxAsking  = 64
	maxPending = 1024
	retryAfter = 5 * time.Second
)

// Error is a caller's refusal. It holds nothing of the token, and nothing that GitLab said.
type Error struct {
	// Status is 401, 403 or 503.
	Status     int
	RetryAfter time.Duration
	Message    string
}

func (e *Error) Error() string { return e.Message }

var errAway = &Error{http.StatusServiceUnavailable, retryAfter, "GitLab could not be asked about the token: try again"}

type question struct {
	token [sha256.Size]byte
	about string
}

type answer[T any] struct {
	value T
	err   error
	until time.Time
}

// answers remembers what GitLab said. Refusals are kept apart, so that made-up tokens push out no good one.
type answers[T any] struct {
	good, bad       *lru.Cache[question, answer[T]]
	asking          singleflight.Group
	pending, places chan struct{}
	logger          *slog.Logger
}

func newAnswers[T any](logger *slog.Logger) *answers[T] {
	good, _ := lru.New[question, answer[T]](cacheSize) // Only a size below 1 fails.
	bad, _ := lru.New[question, answer[T]](cacheSize)
	return &answers[T]{good: good, bad: bad, pending: make(chan struct{}, maxPending), places: make(chan struct{}, maxAsking), logger: logger}
}

func (a *answers[T]) recall(q question) (answer[T], bool) {
	now := time.Now()
	if known, ok := a.good.Get(q); ok && now.Before(known.until) {
		return known, true
	}
	known, ok := a.bad.Get(q)
	return known, ok && now.Before(known.until)
}

// get asks once for all who want to know. An error of ask that is no *Error means that GitLab is away.
func (a *answers[T]) get(ctx context.Context, token, about string, ask func(context.Context) (T, error)) (T, error) {
	q := question{sha256.Sum256([]byte(token)), about}
	if known, ok := a.recall(q); ok {
		return known.value, known.err
	}
	select {
	case result := <-a.asking.DoChan(string(q.token[:])+about, func() (any, error) { return a.learn(q, ask), nil }):
		learnt := result.Val.(answer[T])
		return learnt.value, learnt.err
	case <-ctx.Done():
		return *new(T), errAway
	}
}

func (a *answers[T]) learn(q question, ask func(context.Context) (T, error)) answer[T] {
	if known, ok := a.recall(q); ok {
		return known
	}
	select {
	case a.pending <- struct{}{}:
		defer func() { <-a.pending }()
	default:
		return answer[T]{err: errAway}
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	select {
	case a.places <- struct{}{}:
		defer func() { <-a.places }()
	case <-ctx.Done():
		return answer[T]{err: errAway}
	}
	value, err := ask(ctx)
	cache, keep := a.bad, refuseFor
	switch refused, known := errors.AsType[*Error](err); {
	case err == nil:
		cache, keep = a.good, trustFor
	case !known:
		a.logger.Warn("GitLab could not be asked about a token", "error", err)
		err, keep = errAway, awayFor
	case refused.RetryAfter > 0:
		err, keep = refused, min(refused.RetryAfter, refuseFor)
	}
	learnt := answer[T]{value, err, time.Now().Add(keep)}
	cache.Add(q, learnt)
	return learnt
}
