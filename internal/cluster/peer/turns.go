package peer

import (
	"context"
	"fmt"

	"golang.org/x/sync/semaphore"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// laneBytes is how much of one project's calls a peer has at a time.
	laneBytes = 512 << 10
	// tenantCalls is one tenant's share of maxCalls.
	tenantCalls = maxCalls / 8
)

type lane struct {
	room  *semaphore.Weighted
	users int
}

var errBusy = fmt.Errorf("%d calls are waiting for it", maxCalls)

// InTurn waits until a project's earlier calls leave room for some bytes, and its tenant's for one more call. So a
// peer that falls behind still gets them nearly in order, and a tenant that it holds up does not hold up the others.
func (p *Peer) InTurn(ctx context.Context, project schema.Project, bytes int) (done func(), err error) {
	ofProject, err := p.inLane(ctx, project, int64(min(bytes, laneBytes)), laneBytes)
	if err != nil {
		return nil, err
	}
	ofTenant, err := p.inLane(ctx, project.Tenant, 1, tenantCalls)
	if err != nil {
		ofProject()
		return nil, err
	}
	return func() {
		ofTenant()
		ofProject()
	}, nil
}

// inLane refuses a call once its own lane has maxCalls.
func (p *Peer) inLane(ctx context.Context, name any, weight, room int64) (done func(), err error) {
	p.mutex.Lock()
	l := p.lanes[name]
	if l == nil {
		l = &lane{room: semaphore.NewWeighted(room)}
		p.lanes[name] = l
	}
	l.users++
	isFull := l.users > maxCalls
	p.mutex.Unlock()
	leave := func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if l.users--; l.users == 0 {
			delete(p.lanes, name)
		}
	}
	if err = errBusy; !isFull {
		err = l.room.Acquire(ctx, weight)
	}
	if err != nil {
		leave()
		return nil, Unavailable{fmt.Errorf("%s %w: %w", p.Address, ErrNoAnswer, err)}
	}
	return func() {
		l.room.Release(weight)
		leave()
	}, nil
}
