package remotewrite

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	"github.com/prometheus/prometheus/storage"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Store takes the entry of a commit, and keeps no reference to it.
type Store func(header entry.Header, encoded []byte, keys []entry.SeriesKey) error

// Appender is a storage.AppenderV2 that commits one entry. Samples may come in
// any order, and one that is refused costs no other. It gives out no references.
type Appender struct {
	*workspace // nil once it has ended
	store      Store
}

type workspace struct {
	writer
	texts, encoded []byte
}

var (
	workspaces = sync.Pool{New: func() any { return new(workspace) }}
	errEnded   = errors.New("the appender has already been committed or rolled back")
)

// NewAppender returns an empty appender.
func NewAppender(target accept.Target, store Store) *Appender {
	a := &Appender{workspaces.Get().(*workspace), store}
	a.begin(target, schema.UnixMilli(time.Now().UnixMilli()))
	return a
}

// copyLabels keeps their text until the next series.
func (a *Appender) copyLabels(to *labelList, from labels.Labels) {
	from.Range(func(l labels.Label) {
		at := len(a.texts)
		a.texts = append(append(a.texts, l.Name...), l.Value...)
		to.add(a.texts[at:at+len(l.Name)], a.texts[at+len(l.Name):])
	})
}

// with runs add with a series as the current one.
func (a *Appender) with(set labels.Labels, add func() error) (storage.SeriesRef, error) {
	if a.workspace == nil {
		return 0, errEnded
	}
	if err := a.checkSize(); err != nil {
		return 0, err
	}
	a.series.reset()
	a.texts = a.texts[:0]
	a.copyLabels(&a.series.labelList, set)
	a.series.split(a.lastTarget)
	if err := add(); err != nil {
		return 0, fmt.Errorf("metric %.100q: %w", a.series.name, err)
	}
	return 0, nil
}

// Append implements storage.AppenderV2. A time outside the target is storage.ErrOutOfBounds.
func (a *Appender) Append(_ storage.SeriesRef, set labels.Labels, start, t int64, v float64,
	h *histogram.Histogram, fh *histogram.FloatHistogram, options storage.AppendV2Options,
) (storage.SeriesRef, error) {
	var failed []storage.ExemplarError
	_, err := a.with(set, func() (err error) {
		if h != nil || fh != nil {
			err = a.addHistogram(start, t, h, fh)
		} else {
			err = a.addFloat(start, t, v)
		}
		if err != nil && !a.target.Holds(nanos(t)) {
			return fmt.Errorf("%w: %w", storage.ErrOutOfBounds, err)
		} else if err != nil {
			return err
		}
		for i, e := range options.Exemplars {
			if err := a.exemplar(e); err != nil {
				failed = append(failed, storage.ExemplarError{Index: i, Err: err})
			}
		}
		_ = a.describe(options.Metadata) // The interface has no way to say that only this failed.
		return nil
	})
	if err == nil && failed != nil {
		return 0, &storage.AppendPartialError{ExemplarErrors: failed}
	}
	return 0, err
}

func (a *Appender) exemplar(e exemplar.Exemplar) error {
	a.copyLabels(a.beginExemplar(), e.Labels)
	return a.addExemplar(e.Ts, e.Value)
}

func (a *Appender) describe(m metadata.Metadata) error {
	return a.describeSeries(cmp.Or(m.Type, model.MetricTypeUnknown), []byte(m.Unit), []byte(m.Help))
}

// Commit returns once the samples are on disk.
func (a *Appender) Commit() error {
	if a.workspace == nil {
		return errEnded
	}
	defer a.end()
	if err := a.checkSize(); err != nil {
		return err
	}
	var header entry.Header
	a.encoded, header = a.builder.Finish(a.encoded[:0])
	return a.store(header, a.encoded, a.builder.Keys())
}

// Rollback drops the samples.
func (a *Appender) Rollback() error {
	if a.workspace == nil {
		return errEnded
	}
	a.end()
	return nil
}

func (a *Appender) end() {
	if !a.outsized() && cap(a.texts) <= accept.KeptBytes {
		workspaces.Put(a.workspace)
	}
	a.workspace = nil
}
