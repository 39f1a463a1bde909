package usage

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

type sink struct {
	rows int
	err  error
}

func (s *sink) Insert(_ context.Context, block storage.Block) error {
	if s.err == nil {
		s.rows += block.Columns[0].Data.Rows()
	}
	return s.err
}

func TestUsesOutlastAnOutageAndThenLeaveMemory(t *testing.T) {
	r, db := Reader{Recorder: new(Recorder)}, &sink{err: errors.New("away")}
	labels := Labels{LabelOf("a.b")}
	assert.Zero(t, testing.AllocsPerRun(10, func() { r.Note(schema.DefaultProject, 7, labels) }))
	for range 3 {
		require.Error(t, r.Recorder.Save(t.Context(), db))
	}
	db.err = nil
	for range 2 {
		require.NoError(t, r.Recorder.Save(t.Context(), db))
	}
	assert.Equal(t, 2, db.rows)
	assert.Empty(t, maps.Collect(r.Recorder.Recent(schema.DefaultProject)))
	assert.Zero(t, r.Recorder.size.Load())
}

func TestAFullRecorderSaysWhatItMissed(t *testing.T) {
	r := Reader{Recorder: new(Recorder)}
	for id := range schema.MetricID(maxProjectEntries) {
		r.Note(schema.DefaultProject, id+1, Labels{LabelOf("a")})
	}
	recent := maps.Collect(r.Recorder.Recent(schema.DefaultProject))
	assert.Equal(t, maxProjectEntries+1, len(recent))
	for _, key := range []Key{Gap, {Metric: 1, Label: LabelOf("a")}, {Metric: maxProjectEntries/2 - 1, Label: EveryLabel}} {
		assert.NotZero(t, recent[key], key)
	}
}
