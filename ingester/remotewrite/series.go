package remotewrite

import (
	"bytes"
	"cmp"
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

// maxLabels leaves room for those that are not the point's attributes.
const maxLabels = accept.MaxAttributes + 4

// series is the one whose samples are being added. It is checked and gets its
// numbers at its first good sample, so one without any costs the entry nothing.
type series struct {
	// labels holds the point's attributes, once split has taken the others out.
	labels               []schema.Attribute
	name, job, instance  []byte
	cluster, replica     []byte
	numbered, hasFloats  bool
	resource, attributes uint32
	// fault rejects all its samples.
	fault error
}

var (
	errNoName        = accept.Reject("a series has no %s label", model.MetricNameLabel)
	errEmptyLabel    = accept.Reject("a label has no name")
	errTooManyLabels = accept.Reject("it has more than %d labels", accept.MaxAttributes)

	jobKey, instanceKey = []byte(model.JobLabel), []byte(model.InstanceLabel)
)

func (s *series) reset() { *s = series{labels: s.labels[:0]} }

// appendLabel stops one past the limit, which is enough to reject them.
func appendLabel(labels []schema.Attribute, name, value []byte) []schema.Attribute {
	if len(labels) > maxLabels {
		return labels
	}
	return append(labels, schema.Attribute{Key: name, Value: value})
}

// sortLabels also rejects a name that comes twice.
func sortLabels(labels []schema.Attribute) error {
	if len(labels) > maxLabels {
		return errTooManyLabels
	}
	for i := 1; i < len(labels); i++ {
		order := bytes.Compare(labels[i-1].Key, labels[i].Key)
		if order == 0 {
			return accept.Reject("label %.100q is given twice", string(labels[i].Key))
		}
		if order > 0 {
			slices.SortFunc(labels, func(a, b schema.Attribute) int { return bytes.Compare(a.Key, b.Key) })
			i = 0
		}
	}
	return nil
}

// split is called once the labels are all there.
func (s *series) split() {
	s.fault = cmp.Or(s.fault, sortLabels(s.labels))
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
	if s.labels = own; len(s.name) == 0 && s.fault == nil {
		s.fault = errNoName
	}
}

func (s *series) dropReplica() {
	s.labels = slices.DeleteFunc(s.labels, func(l schema.Attribute) bool { return string(l.Key) == replicaLabel })
}

func checkLabels(labels []schema.Attribute) error {
	if len(labels) > accept.MaxAttributes {
		return errTooManyLabels
	}
	for _, l := range labels {
		if len(l.Key) == 0 {
			return errEmptyLabel
		}
		if err := accept.CheckText("a label's name", l.Key, accept.MaxNameBytes); err != nil {
			return err
		}
		if err := accept.CheckText("its value", l.Value, accept.MaxValueBytes); err != nil {
			return accept.Reject("label %.100q: %v", string(l.Key), err)
		}
	}
	return nil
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
		if s.fault = accept.CheckText("its name", s.name, accept.MaxNameBytes); s.fault != nil {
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
		// Symbols can make a set vast. A text over its limit is cut, and still fails its check.
		if len(l.Value) > 0 {
			l.Key, l.Value = l.Key[:min(len(l.Key), accept.MaxNameBytes+1)], l.Value[:min(len(l.Value), accept.MaxValueBytes+1)]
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
