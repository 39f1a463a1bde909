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
	// ofTarget holds its resource's, unless it shares the last resource.
	sharesResource          bool
	ofTarget                []schema.Attribute
	name, cluster, replica  []byte
	numbered, hasHistograms bool
	resource, attributes    uint32
}

var errNoName = accept.Reject("a series has no %s label", model.MetricNameLabel)

// namesTarget reports whether a label, by the conventions of Prometheus and of
// OpenTelemetry, tells where a series comes from. Such labels make its resource,
// and so are stored once for all that share them. The choice changes no label,
// but is part of a series' identity: it must never change.
func namesTarget(label []byte) bool {
	end := 0
	for end < len(label) && label[end] != '_' {
		end++
	}
	switch string(label[:end]) {
	case "job", "instance", "prometheus", "cluster", "namespace", "node", "pod", "container", "k8s", "kubernetes", "app", "service",
		"deployment", "env", "environment", "cloud", "region", "zone", "datacenter", "host", "hostname", "os", "process", "telemetry":
		return true
	}
	return false
}

func (s *series) reset() {
	*s = series{labelList: labelList{labels: s.labels[:0]}, ofTarget: s.ofTarget[:0]}
}

// split is called once the labels are all there. It takes those of the last resource, which most series share.
func (s *series) split(last []schema.Attribute) {
	s.sort()
	own, shared := s.labels[:0], 0
	for i := range s.labels {
		l := &s.labels[i]
		switch string(l.Key) {
		case model.MetricNameLabel:
			s.name = l.Value
			continue
		case clusterLabel:
			s.cluster = l.Value
		case replicaLabel:
			s.replica = l.Value
		}
		switch {
		case len(s.ofTarget) == 0 && shared < len(last) && bytes.Equal(l.Key, last[shared].Key) && bytes.Equal(l.Value, last[shared].Value):
			shared++
		case len(l.Value) == 0:
		case namesTarget(l.Key):
			s.ofTarget = append(s.ofTarget, *l)
		default:
			own = append(own, *l)
		}
	}
	if s.sharesResource = len(s.ofTarget) == 0 && shared == len(last); !s.sharesResource {
		s.ofTarget = slices.Insert(s.ofTarget, 0, last[:shared]...)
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
		number = w.builder.AddIdentifiedMetric(id, descriptor)
		w.metrics[id] = number
	}
	w.lastMetric, w.metricNumber = append(w.lastMetric[:0], descriptor...), number
	return number, nil
}

func (w *writer) numberResource() error {
	s := &w.series
	if !w.hasResource || !s.sharesResource {
		set := w.setOf(s.ofTarget)
		number, err := w.numberSet(set, s.ofTarget)
		if err != nil {
			return err
		}
		w.lastResource, w.lastTarget = append(w.lastResource[:0], set...), w.lastTarget[:0]
		for key, value := range w.lastResource.All() {
			w.lastTarget = append(w.lastTarget, schema.Attribute{Key: key, Value: value})
		}
		w.resourceNumber, w.hasResource = number, true
	}
	s.resource, w.work = w.resourceNumber, w.work+len(w.lastResource)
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
