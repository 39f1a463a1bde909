package remotewrite

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/wire"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Version is a version of remote write, named by its message.
type Version string

// The versions.
const (
	V1 Version = "prometheus.WriteRequest"
	V2 Version = "io.prometheus.write.v2.Request"
)

// Fields that both versions have. Only 2.0 has a start.
const (
	seriesSample = 2*wire.Field | wire.AsBytes

	sampleValue = 1*wire.Field | wire.AsFixed64
	sampleTime  = 2*wire.Field | wire.AsVarint
	sampleStart = 3*wire.Field | wire.AsVarint

	exemplarValue = 2*wire.Field | wire.AsFixed64
	exemplarTime  = 3*wire.Field | wire.AsVarint
)

// maxHistogramBytes is more than a histogram within the limit on buckets can take.
const maxHistogramBytes = 64 * accept.MaxBuckets

var errTooManyExemplars = accept.Reject("a series has more than %d exemplars", accept.MaxExemplars)

// Result is what a request came to.
type Result struct {
	accept.Result
	// Standby counts what was left out because another replica is kept.
	Written, Standby Written
}

// Decoder converts one request at a time, without building its messages.
type Decoder struct {
	writer
	tracker *Tracker
	reading
	// symbols holds where each lies in the request.
	symbols [][2]uint32
}

// reading is the state of one request.
type reading struct {
	request []byte
	version Version
	arrived time.Time
	faults  accept.Faults
	standby Written
	// The tracker's last answer, since most requests are of one replica.
	cluster, replica []byte
	kept             bool
	untracked        error
}

// NewDecoder returns a decoder that shares a tracker with others.
func NewDecoder(tracker *Tracker) *Decoder { return &Decoder{tracker: tracker} }

// Decode appends a request's entry to dst. An error means that its bytes are
// broken or that it is too large; bad samples are only counted. It keeps no
// reference to the request.
func (d *Decoder) Decode(dst, request []byte, version Version, target accept.Target, now time.Time) ([]byte, Result, error) {
	d.begin(target, schema.UnixMilli(now.UnixMilli()))
	d.reading = reading{request: request, version: version, arrived: now}
	defer d.release()
	read := d.readV1
	if version == V2 {
		read = d.readV2
	}
	if err := read(); err != nil {
		return dst, Result{}, fmt.Errorf("as a %s: %w", version, err)
	}
	dst, header := d.builder.Finish(dst)
	return dst, Result{d.faults.Result(header, d.builder.Keys()), d.written, d.standby}, nil
}

func (d *Decoder) release() {
	if len(d.request) > accept.KeptBytes || d.outsized() {
		*d = Decoder{tracker: d.tracker}
	}
	d.reading = reading{}
	d.series.reset()
	clear(d.series.labels[:cap(d.series.labels)])
	clear(d.series.ofTarget[:cap(d.series.ofTarget)])
	clear(d.beginExemplar().labels[:cap(d.exemplarLabels.labels)])
}

func errOtherVersion(is Version) error {
	return fmt.Errorf("it has the fields of a %s: say so with proto= in its Content-Type", is)
}

// isStandby is asked once a series has its labels.
func (d *Decoder) isStandby() bool {
	s := &d.series
	if s.split(d.lastTarget); s.fault != nil || len(s.replica) == 0 || len(s.cluster) == 0 {
		return false
	}
	if !bytes.Equal(s.cluster, d.cluster) || !bytes.Equal(s.replica, d.replica) {
		d.cluster, d.replica, d.work = s.cluster, s.replica, d.work+len(s.cluster)+len(s.replica)
		d.kept, d.untracked = d.tracker.keeps(d.target.Project, s.cluster, s.replica, d.arrived)
	}
	s.dropReplica()
	s.fault = d.untracked
	return !d.kept && s.fault == nil
}

// readSamples reads the rest of a series whose labels have been read. The
// versions differ in the tags of its histograms and exemplars.
func (d *Decoder) readSamples(message []byte, histogramTag, exemplarTag wire.Tag) error {
	standby, exemplars := d.isStandby(), 0
	f := wire.Fields{Message: message}
	for f.Next() {
		var err error
		switch {
		case standby && f.Tag == seriesSample:
			d.standby.Samples++
		case standby && f.Tag == histogramTag:
			d.standby.Histograms++
		case standby && f.Tag == exemplarTag:
			d.standby.Exemplars++
		case f.Tag == seriesSample:
			err = d.readSample(f.Bytes)
		case f.Tag == histogramTag:
			err = d.readHistogram(f.Bytes)
		case f.Tag == exemplarTag:
			if exemplars++; exemplars > accept.MaxExemplars {
				err = errTooManyExemplars
			} else {
				err = d.readExemplar(f.Bytes)
			}
		default:
			f.RefuseMistyped(seriesSample, histogramTag, exemplarTag)
		}
		if err == nil {
			continue
		}
		switch err = d.unlessTooLarge(err); {
		case !accept.IsRejection(err):
			return fmt.Errorf("a series of metric %.100q: %w", d.series.name, err)
		case f.Tag == exemplarTag:
			d.faults.DropExemplar(d.series.name, err)
		default:
			d.faults.RejectPoint(d.series.name, err)
		}
	}
	return d.unlessTooLarge(f.Err)
}

// unlessTooLarge is for work that was done though it added nothing.
func (d *Decoder) unlessTooLarge(err error) error { return cmp.Or(d.checkSize(), err) }

func (d *Decoder) readSample(message []byte) error {
	var (
		start, t int64
		v        float64
	)
	f := wire.Fields{Message: message}
	for f.Next() {
		switch {
		case f.Tag == sampleValue:
			v = f.Float()
		case f.Tag == sampleTime:
			t = int64(f.Number)
		case f.Tag == sampleStart && d.version == V2:
			start = int64(f.Number)
		default:
			f.RefuseMistyped(sampleValue, sampleTime)
		}
	}
	if f.Err != nil {
		return f.Err
	}
	return d.addFloat(start, t, v)
}

// readHistogram takes one of 1.0 too, which has the same fields but for the start.
func (d *Decoder) readHistogram(message []byte) error {
	if len(message) > maxHistogramBytes {
		return errTooManyBuckets
	}
	var h writev2.Histogram
	if err := h.Unmarshal(message); err != nil {
		return fmt.Errorf("a histogram: %w", err)
	}
	if d.version == V1 {
		h.StartTimestamp = 0
	}
	if h.IsFloatHistogram() {
		return d.addHistogram(h.StartTimestamp, h.Timestamp, nil, h.ToFloatHistogram())
	}
	return d.addHistogram(h.StartTimestamp, h.Timestamp, h.ToIntHistogram(), nil)
}

func (d *Decoder) readExemplar(message []byte) error {
	var (
		t int64
		v float64
	)
	f := wire.Fields{Message: message}
	for f.Next() {
		switch f.Tag {
		case exemplarValue:
			v = f.Float()
		case exemplarTime:
			t = int64(f.Number)
		default:
			f.RefuseMistyped(exemplarValue, exemplarTime)
		}
	}
	readLabels := readPairs
	if d.version == V2 {
		readLabels = d.readReferences
	}
	if _, err := readLabels(d.beginExemplar(), message); err != nil || f.Err != nil {
		return cmp.Or(f.Err, err)
	}
	return d.addExemplar(t, v)
}

// metricTypes is by the number that both versions give each.
var metricTypes = [...]model.MetricType{
	model.MetricTypeUnknown, model.MetricTypeCounter, model.MetricTypeGauge, model.MetricTypeHistogram,
	model.MetricTypeGaugeHistogram, model.MetricTypeSummary, model.MetricTypeInfo, model.MetricTypeStateset,
}

func metricType(number uint64) model.MetricType {
	if number >= uint64(len(metricTypes)) {
		return model.MetricTypeUnknown
	}
	return metricTypes[number]
}

// noteMetadata tells the sender of a rejection, and passes on any other error.
func (d *Decoder) noteMetadata(name []byte, err error) error {
	if err = d.unlessTooLarge(err); err != nil && accept.IsRejection(err) {
		d.faults.DropMetadata(name, err)
		return nil
	}
	return err
}
