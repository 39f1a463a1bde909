package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"gitlab.com/gaugehouse/gaugehouse/internal/cluster"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/calls"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/peer"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Manner says how many of a partition's replicas are asked. One that is down is asked only when the others cannot do.
type Manner struct {
	// Sparing asks only as many as it must, in their order.
	Sparing bool
	// Grace is how long to wait for the rest once a quorum has answered.
	Grace time.Duration
	// Lane, unless it is zero, is the project in whose turn each call waits, with a weight of Bytes.
	Lane  schema.Project
	Bytes int
}

// Answer is one replica's.
type Answer[Out any] struct {
	From *peer.Peer
	Out  Out
	err  error
}

const (
	// stragglerLife is how long a call may go on once it is not waited for. Ending it would cost its connection.
	stragglerLife = time.Minute
	// stragglerPatience is how long it may still wait its turn. A write behind it that needs this replica has time left.
	stragglerPatience = calls.WriteTimeout / 2
)

// AskQuorum returns the answers of at least a quorum. Other calls of ask may outlast it.
func AskQuorum[Out any](ctx context.Context, l *Link, of cluster.Partition, manner Manner, ask func(context.Context, *peer.Peer) (Out, error)) ([]Answer[Out], error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var up, down []*peer.Peer
	for _, address := range of {
		if p := l.Network.Peer(address); p.IsDown() {
			down = append(down, p)
		} else {
			up = append(up, p)
		}
	}
	unasked, first := slices.Concat(up, down), max(len(up), of.Quorum())
	if manner.Sparing {
		first = of.Quorum()
	}
	asking, cancel := context.WithCancel(context.WithoutCancel(ctx))
	waiting, stopWaiting := context.WithCancel(asking)
	results, open := make(chan Answer[Out], len(of)), 0
	askNext := func() {
		p := unasked[0]
		unasked, open = unasked[1:], open+1
		go func() {
			if manner.Lane != (schema.Project{}) {
				done, err := p.InTurn(waiting, manner.Lane, manner.Bytes)
				if err != nil {
					results <- Answer[Out]{From: p, err: err}
					return
				}
				defer done()
			}
			out, err := ask(asking, p)
			results <- Answer[Out]{p, out, err}
		}()
	}
	defer func() {
		if open == 0 || ctx.Err() != nil {
			cancel()
			return
		}
		go func() {
			defer cancel()
			defer time.AfterFunc(stragglerLife, cancel).Stop()
			defer time.AfterFunc(stragglerPatience, stopWaiting).Stop()
			for range open {
				<-results
			}
		}()
	}()
	for range first {
		askNext()
	}

	var (
		answers  []Answer[Out]
		failures []error
		enough   <-chan time.Time
	)
	for open > 0 {
		select {
		case <-ctx.Done():
			return nil, noQuorum(of, append(failures, context.Cause(ctx)))
		case <-enough:
			return answers, nil
		case result := <-results:
			if open--; result.err != nil {
				failures = append(failures, result.err)
			} else {
				answers = append(answers, result)
			}
		}
		switch {
		case len(failures) > len(of)-of.Quorum():
			return nil, noQuorum(of, failures)
		case len(answers)+open < of.Quorum():
			askNext()
		case len(answers) < of.Quorum() || enough != nil:
		case manner.Grace == 0:
			return answers, nil
		default:
			enough = time.After(manner.Grace)
		}
	}
	return answers, nil
}

type failures []error

func (f failures) Unwrap() []error { return f }

func (f failures) Error() string { return strings.ReplaceAll(errors.Join(f...).Error(), "\n", "; ") }

func noQuorum(of cluster.Partition, all failures) error {
	if len(of) == 1 {
		return peer.Unavailable{Cause: fmt.Errorf("the ingester failed: %w", all)}
	}
	return peer.Unavailable{Cause: fmt.Errorf("%d of %d ingesters are needed: %w", of.Quorum(), len(of), all)}
}

// Each does something for all of some partitions at once, and returns the first failure once all have ended.
func Each(all []cluster.Partition, do func(place int, of cluster.Partition) error) error {
	if len(all) == 1 {
		return do(0, all[0])
	}
	var group errgroup.Group
	for place, of := range all {
		group.Go(func() error { return do(place, of) })
	}
	return group.Wait()
}

// AskAll makes one call of a quorum of each of some partitions.
func AskAll[In, Out any](ctx context.Context, l *Link, all []cluster.Partition, manner Manner, call peer.Call[In, Out], in In) ([][]Answer[Out], error) {
	answers := make([][]Answer[Out], len(all))
	return answers, Each(all, func(place int, of cluster.Partition) (err error) {
		answers[place], err = AskQuorum(ctx, l, of, manner, func(ctx context.Context, p *peer.Peer) (Out, error) { return call.Ask(ctx, p, in) })
		return err
	})
}
