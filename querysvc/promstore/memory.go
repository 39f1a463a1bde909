package promstore

import (
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
)

// About how many bytes each of these takes, as a turn counts them.
const (
	// streamBytes includes a stream's place in groups and batches.
	streamBytes = 32
	// keyBytes is a series of ClickHouse, with its place in an index.
	keyBytes      = 128
	standInBytes  = 48
	sampleBytes   = 32
	exemplarBytes = 192
	// seriesBytes is what holds the labels of a series that is shown.
	seriesBytes = 96
)

// tab counts many small takings of memory on a turn, some way ahead of them. One goroutine may use it.
type tab struct {
	turn        *admission.Turn
	used, taken int64
}

func (t *tab) add(bytes int64) error {
	if t.used += bytes; t.used <= t.taken {
		return nil
	}
	more := t.used - t.taken
	if ahead := more + t.used/8; t.turn.TryMemory(ahead) {
		more = ahead
	} else if err := t.turn.Memory(more); err != nil {
		return err
	}
	t.taken += more
	return nil
}

// reach raises the tab to a total.
func (t *tab) reach(bytes int64) error { return t.add(max(bytes-t.used, 0)) }

func (t *tab) giveBack() {
	t.turn.TryMemory(-t.taken)
	t.used, t.taken = 0, 0
}

// ShownBytes is about the memory of a series that has its labels written out.
func ShownBytes(set labels.Labels) int64 { return seriesBytes + int64(set.ByteSize()) }
