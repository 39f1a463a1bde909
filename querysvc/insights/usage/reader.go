package usage

import (
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// LabelID identifies a label by its name in PromQL. The numbers are stored.
type LabelID uint64

const (
	// NoLabel stands for a metric itself.
	NoLabel LabelID = iota
	// EveryLabel stands for a use that may have needed any of a metric's labels.
	EveryLabel
)

// LabelOf takes a label's name or an attribute's key.
func LabelOf(name string) LabelID { return LabelID(xxh3.HashString(index.AskedName(name))) }

// Labels is those that a query filters or groups by, each once.
type Labels []LabelID

// maxLabels bounds what a query records of each metric.
const maxLabels = 32

// With adds one.
func (l Labels) With(id LabelID) Labels {
	if len(l) >= maxLabels {
		id = EveryLabel
	}
	if slices.Contains(l, id) {
		return l
	}
	return append(l, id)
}

// Reader records for one request. The zero value records nothing.
type Reader struct {
	Recorder *Recorder
	IsRule   bool
	// Grouped has the labels that the request groups or joins by, whatever it selects.
	Grouped Labels
}

// Note records that a metric was read just now, by some labels.
func (r *Reader) Note(project schema.Project, metric schema.MetricID, labels Labels) {
	if r.Recorder == nil || metric == index.TargetInfo.ID {
		return
	}
	p, now := r.Recorder.of(project.Owner()), time.Now().Unix()
	for _, some := range [...]Labels{{NoLabel}, labels, r.Grouped} {
		for _, label := range some {
			r.Recorder.touch(p, Key{metric, label, r.IsRule}, now)
		}
	}
}
