package remotewrite

import (
	"bytes"
	"slices"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// The labels that tell the senders of a highly available pair apart.
const (
	clusterLabel = "cluster"
	replicaLabel = "__replica__"
)

// series is the one whose samples are being added. It is checked and gets its
// numbers at its first good sample, so one without any costs the entry nothing.
type series struct {
	// The list holds the point's attributes, once split has taken the others out. Its fault rejects every sample.
	labelList
	name, job, instance     []byte
	cluster, replica        []byte
	numbered, hasHistograms bool
	resource, attributes    uint32
}

var (
	errNoName = accept.Reject("a series has no %s label", model.MetricNameLabel)

	jobKey, instanceKey = []byte(model.JobLabel), []byte(model.InstanceLabel)
)

func (s *series) reset() { *s = series{labelList: labelList{labels: s.labels[:0]}} }

// split is called once the labels are all there.
func (s *series) split() {
	s.sort()
	own := s.labels[:0]
	for _, l := range s.labels {
		switch string(l.Key) {
		case model.MetricNameLabel:
			s.name = l.Value
			continue
		case model.JobLabel:
			s.job = l.Value
			continue
		case model.InstanceLabel:
			s.instance = l.Value
			continue
		case clusterLabel:
			s.cluster = l.Value
		case replicaLabel:
			s.replica = l.Value
		}
		if len(l.Value) > 0 {
			own = append(own, l)
		}
	}
	switch s.labels = own; {
	case len(s.name) == 0:
		s.reject(errNoName)
	case len(s.name) > accept.MaxNameBytes:
		s.reject(checkName(s.name))
	}
}

func checkName(name []byte) error { return accept.CheckText("its name", name, accept.MaxNameBytes) }

func (s *series) dropReplica() {
	s.labels = slices.DeleteFunc(s.labels, func(l schema.Attribute) bool { return string(l.Key) == replicaLabel })
}

// number puts the current series in the entry, and returns the number of its metric of a type.
func (w *writer) number(kind schema.MetricType) (uint32, error) {
	s := &w.series
	if !s.numbered && s.fault == nil {
		if s.numbered, s.fault = true, w.numberResource(); s.fault == nil {
			s.attributes, s.fault = w.numberSet(w.setOf(s.labels), s.labels)
		}
	}
	if s.fault != nil {
		return 0, s.fault
	}
	w.scratch = schema.AppendVerbatimDescriptor(w.scratch[:0], kind, s.name)
	descriptor := schema.Descriptor(w.scratch)
	if bytes.Equal(descriptor, w.lastMetric) {
		return w.metricNumber, nil
	}
	id := descriptor.ID()
	number, found := w.metrics[id]
	if !found {
		if s.fault = checkName(s.name); s.fault != nil {
			return 0, s.fault
		}
		number = w.builder.AddMetric(descriptor)
		w.metrics[id] = number
	}
	w.lastMetric, w.metricNumber = append(w.lastMetric[:0], descriptor...), number
	return number, nil
}

func (w *writer) numberResource() error {
	s := &w.series
	labels := [...]schema.Attribute{{Key: instanceKey, Value: s.instance}, {Key: jobKey, Value: s.job}}
	if set := w.setOf(labels[:]); !w.hasResource || !bytes.Equal(set, w.lastResource) {
		number, err := w.numberSet(set, labels[:])
		if err != nil {
			return err
		}
		w.lastResource, w.resourceNumber, w.hasResource = append(w.lastResource[:0], set...), number, true
	}
	s.resource = w.resourceNumber
	return nil
}

// setOf returns the set of sorted labels, in the scratch.
func (w *writer) setOf(labels []schema.Attribute) schema.Set {
	set := schema.Set(w.scratch[:0])
	for _, l := range labels {
		if len(l.Value) > 0 {
			set = set.With(l)
		}
	}
	w.scratch, w.work = set, w.work+len(set)
	return set
}

func (w *writer) numberSet(set schema.Set, labels []schema.Attribute) (uint32, error) {
	id := set.ID()
	number, found := w.sets[id]
	if !found {
		if err := checkLabels(labels); err != nil {
			return 0, err
		}
		number = w.builder.AddSet(id, set)
		w.sets[id] = number
	}
	return number, nil
}
