package promstore

import (
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/otlptranslator"
	"github.com/prometheus/prometheus/model/labels"
)

// The resource attributes that make job and instance.
const (
	serviceNamespace = "service.namespace"
	serviceName      = "service.name"
	serviceInstance  = "service.instance.id"
)

// set is some attributes as labels.
type set struct {
	labels, asSent []labels.Label
	// For a resource, target holds its job and instance, which win over all other
	// labels. info holds the rest of its target_info, and is empty if it has none.
	target, info []labels.Label
}

// LabelName returns the label that an attribute key becomes, or "" if there is none.
func LabelName(key string) string {
	//nolint:staticcheck // Deprecated, but still what Prometheus does by default.
	namer := otlptranslator.LabelNamer{UnderscoreLabelSanitization: true, PreserveMultipleUnderscores: true}
	name, _ := namer.Build(key)
	return name
}

// AskedName returns the label that a caller means, who may use an attribute's own key.
func AskedName(name string) string {
	if model.LegacyValidation.IsValidLabelName(name) {
		return name
	}
	return LabelName(name)
}

// translate takes keys in order. The values of those that become one label are joined.
func translate(keys, values []string, skip ...string) (out []labels.Label) {
	for i, key := range keys {
		name := LabelName(key)
		if name == "" || slices.Contains(skip, key) {
			continue
		}
		if at := slices.IndexFunc(out, func(l labels.Label) bool { return l.Name == name }); at >= 0 {
			out[at].Value += ";" + values[i]
		} else {
			out = append(out, labels.Label{Name: name, Value: values[i]})
		}
	}
	return out
}

func newPointSet(keys, values []string) *set {
	s := &set{labels: translate(keys, values)}
	for i, key := range keys {
		s.asSent = append(s.asSent, labels.Label{Name: key, Value: values[i]})
	}
	if slices.Equal(s.asSent, s.labels) {
		s.asSent = s.labels
	}
	return s
}

func newResourceSet(keys, values []string) *set {
	s := newPointSet(keys, values)
	value := func(key string) string {
		if i := slices.Index(keys, key); i >= 0 {
			return values[i]
		}
		return ""
	}
	if job := value(serviceName); job != "" {
		if namespace := value(serviceNamespace); namespace != "" {
			job = namespace + "/" + job
		}
		s.target = append(s.target, labels.Label{Name: model.JobLabel, Value: job})
	}
	if instance := value(serviceInstance); instance != "" {
		s.target = append(s.target, labels.Label{Name: model.InstanceLabel, Value: instance})
	}
	// A verbatim metric's resource has nothing else, and so no target_info.
	if !slices.ContainsFunc(keys, func(key string) bool { return key != model.JobLabel && key != model.InstanceLabel }) {
		return s
	}
	if len(s.target) > 0 || value(model.JobLabel) != "" || value(model.InstanceLabel) != "" {
		s.info = translate(keys, values, serviceNamespace, serviceName, serviceInstance)
	}
	return s
}

// layers are the labels of one series. Where two have a name, the earlier wins.
type layers [5][]labels.Label

func (all *layers) get(name string) string {
	for _, layer := range all {
		for i := range layer {
			if layer[i].Name == name {
				return layer[i].Value
			}
		}
	}
	return ""
}

func (all *layers) match(matchers []*labels.Matcher) bool {
	return !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return !m.Matches(all.get(m.Name)) })
}

func (all *layers) flatten() labels.Labels {
	flat := slices.Concat(all[:]...)
	slices.SortStableFunc(flat, func(a, b labels.Label) int { return strings.Compare(a.Name, b.Name) })
	return labels.New(slices.CompactFunc(flat, func(a, b labels.Label) bool { return a.Name == b.Name })...)
}
