package ingester

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/ingester/buffer"
	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// aheadMargin spares a write for each flush when a sender's clock is fast.
const aheadMargin = 10_000

// ahead remembers, on disk, how far into the future each project's flushed
// points reach. After a restart the hot store holds all that is later than
// both that and the restart, and can know so while ClickHouse is away.
type ahead struct {
	path   string
	latest map[schema.Project]schema.UnixMilli
}

func openAhead(path string) (*ahead, error) {
	a := &ahead{path: path, latest: map[schema.Project]schema.UnixMilli{}}
	content, err := os.ReadFile(path)
	var byKey map[string]schema.UnixMilli
	if err == nil {
		err = json.Unmarshal(content, &byKey)
	}
	for key, latest := range byKey {
		project, badKey := schema.ParseStored(key)
		a.latest[project], err = latest, errors.Join(err, badKey)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s, which may be deleted while ClickHouse is up: %w", path, err)
	}
	return a, nil
}

// note comes before entries leave the buffer.
func (a *ahead) note(tickets []buffer.Ticket) error {
	now := schema.UnixMilli(time.Now().UnixMilli())
	var next map[schema.Project]schema.UnixMilli
	for _, t := range tickets {
		if latest := t.Latest.Milli(); latest > max(now, a.latest[t.Project], next[t.Project]) {
			if next == nil {
				next = maps.Clone(a.latest)
				maps.DeleteFunc(next, func(_ schema.Project, t schema.UnixMilli) bool { return t < now })
			}
			next[t.Project] = latest + aheadMargin
		}
	}
	if next == nil {
		return nil
	}
	content, err := json.Marshal(next)
	if err == nil {
		err = durable.WriteFile(a.path, bytes.NewReader(content))
	}
	if err == nil {
		a.latest = next
	}
	return err
}
