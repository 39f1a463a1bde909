package remotewrite

import (
	"bytes"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// maxLabels leaves room for those of a series that are not its point's attributes.
const maxLabels = accept.MaxAttributes + 4

var (
	errEmptyLabel    = accept.Reject("a label has no name")
	errTooManyLabels = accept.Reject("it has more than %d labels", accept.MaxAttributes)
)

// labelList gathers the labels of a series or an exemplar, which point into their request.
type labelList struct {
	labels []schema.Attribute
	// fault is the first reason to reject them.
	fault error
}

func (l *labelList) reject(why error) {
	if l.fault == nil {
		l.fault = why
	}
}

// add checks only sizes, which bound all later work.
func (l *labelList) add(name, value []byte) {
	switch {
	case len(l.labels) == maxLabels:
		l.reject(errTooManyLabels)
	case len(name) == 0, len(name) > accept.MaxNameBytes, len(value) > accept.MaxValueBytes:
		if l.fault == nil {
			l.fault = checkLabel(schema.Attribute{Key: name, Value: value})
		}
	default:
		// Filled in place: a literal goes through the stack, at a tenth of a sample's cost.
		l.labels = append(l.labels, schema.Attribute{})
		last := &l.labels[len(l.labels)-1]
		last.Key, last.Value = name, value
	}
}

// sort also rejects a name that comes twice.
func (l *labelList) sort() {
	for i := 1; i < len(l.labels); i++ {
		switch bytes.Compare(l.labels[i-1].Key, l.labels[i].Key) {
		case 0:
			l.reject(accept.Reject("label %.100q is given twice", l.labels[i].Key))
			return
		case 1:
			slices.SortFunc(l.labels, func(a, b schema.Attribute) int { return bytes.Compare(a.Key, b.Key) })
			i = 0
		}
	}
}

func checkLabels(labels []schema.Attribute) error {
	if len(labels) > accept.MaxAttributes {
		return errTooManyLabels
	}
	for _, l := range labels {
		if err := checkLabel(l); err != nil {
			return err
		}
	}
	return nil
}

func checkLabel(l schema.Attribute) error {
	if len(l.Key) == 0 {
		return errEmptyLabel
	}
	if err := accept.CheckText("a label's name", l.Key, accept.MaxNameBytes); err != nil {
		return err
	}
	if err := accept.CheckText("its value", l.Value, accept.MaxValueBytes); err != nil {
		return accept.Reject("label %.100q: %v", l.Key, err)
	}
	return nil
}
