package control

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

// Event is an entry of the audit log.
type Event struct {
	Time   time.Time `json:"time"`
	Caller string    `json:"caller"`
	Action string    `json:"action"`
	// Scopes say what it concerns. Each is group/project, group/* or *.
	Scopes []string `json:"scopes"`
	Detail string   `json:"detail"`
}

// Record adds an event, and gives it a time that is later than the last one's. It is on disk as a change of Set is.
func (s *Store) Record(e Event) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.lastTime = max(s.lastTime+1, time.Now().UnixNano())
	e.Time = time.Unix(0, s.lastTime).UTC()
	s.events, s.unsavedEvents = append(s.events, e), append(s.unsavedEvents, e)
	wake(s.toSave)
	wake(s.toSend)
}

// sendEvents may send one twice after a crash. The table keeps it once.
func (s *Store) sendEvents(ctx context.Context) error {
	s.mutex.Lock()
	events := s.events
	s.mutex.Unlock()
	if len(events) == 0 {
		return nil
	}
	var times proto.ColInt64
	var callers, details proto.ColStr
	actions, scopes := new(proto.ColStr).LowCardinality(), new(proto.ColStr).Array()
	for _, e := range events {
		times.Append(e.Time.UnixNano())
		callers.Append(e.Caller)
		actions.Append(e.Action)
		scopes.Append(e.Scopes)
		details.Append(e.Detail)
	}
	err := s.db.Insert(ctx, storage.Block{Table: "audit", Columns: proto.Input{
		{Name: "time", Data: &times}, {Name: "caller", Data: &callers}, {Name: "action", Data: actions},
		{Name: "scopes", Data: scopes}, {Name: "detail", Data: &details},
	}})
	if err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.events = slices.Clone(s.events[len(events):])
	wake(s.toSave)
	return nil
}

// Events returns the latest events whose scopes all lie within some scopes, newest first.
// Unless before is zero, they are earlier than it. It needs ClickHouse.
func (s *Store) Events(ctx context.Context, within []string, before time.Time, limit int) ([]Event, error) {
	end := int64(math.MaxInt64)
	if !before.IsZero() {
		end = int64(before.Sub(time.Unix(0, 0))) // Unlike UnixNano, this saturates.
	}
	statement := storage.Statement{
		SQL: `WITH splitByChar('|', {within:String}) AS within
			SELECT time, caller, CAST(action AS String), scopes, detail FROM audit FINAL
			WHERE time < {end:Int64} AND arrayAll(s -> hasAny(within, ['*', s, concat(splitByChar('/', s)[1], '/*')]), scopes)
			ORDER BY time DESC LIMIT {limit:UInt32}`,
		Parameters: map[string]any{"within": strings.Join(within, "|"), "end": end, "limit": limit},
	}
	if err := s.inTurn(ctx, s.sendEvents); err != nil {
		return nil, err
	}
	var times proto.ColInt64
	var callers, actions, details proto.ColStr
	scopes := new(proto.ColStr).Array()
	events := []Event{}
	err := storage.EachRow(ctx, s.db, statement, func(i int) error {
		events = append(events, Event{time.Unix(0, times[i]).UTC(), callers.Row(i), actions.Row(i), scopes.Row(i), details.Row(i)})
		return nil
	}, &times, &callers, &actions, scopes, &details)
	return events, err
}
