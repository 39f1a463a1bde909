package remotewrite

import (
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	"github.com/prometheus/prometheus/storage"
)

// V1 returns the appender under Prometheus's older interface.
func (a *Appender) V1() storage.Appender { return appenderV1{a} }

type appenderV1 struct{ *Appender }

// SetOptions has nothing to set: the only option is about order, which does not matter here.
func (appenderV1) SetOptions(*storage.AppendOptions) {}

func (a appenderV1) Append(ref storage.SeriesRef, set labels.Labels, t int64, v float64) (storage.SeriesRef, error) {
	return a.Appender.Append(ref, set, 0, t, v, nil, nil, storage.AppendV2Options{})
}

func (a appenderV1) AppendHistogram(ref storage.SeriesRef, set labels.Labels, t int64,
	h *histogram.Histogram, fh *histogram.FloatHistogram,
) (storage.SeriesRef, error) {
	return a.Appender.Append(ref, set, 0, t, 0, h, fh, storage.AppendV2Options{})
}

func (a appenderV1) AppendSTZeroSample(ref storage.SeriesRef, set labels.Labels, t, start int64) (storage.SeriesRef, error) {
	if start >= t {
		return 0, storage.ErrSTNewerThanSample
	}
	return a.Append(ref, set, start, 0)
}

func (a appenderV1) AppendHistogramSTZeroSample(ref storage.SeriesRef, set labels.Labels, t, start int64,
	h *histogram.Histogram, fh *histogram.FloatHistogram,
) (storage.SeriesRef, error) {
	if start >= t {
		return 0, storage.ErrSTNewerThanSample
	}
	if fh == nil {
		fh = h.ToFloat(nil)
	}
	return a.AppendHistogram(ref, set, start, &histogram.Histogram{Schema: fh.Schema, ZeroThreshold: fh.ZeroThreshold, CustomValues: fh.CustomValues}, nil)
}

func (a appenderV1) AppendExemplar(_ storage.SeriesRef, set labels.Labels, e exemplar.Exemplar) (storage.SeriesRef, error) {
	return a.with(set, func() error { return a.exemplar(e) })
}

func (a appenderV1) UpdateMetadata(_ storage.SeriesRef, set labels.Labels, m metadata.Metadata) (storage.SeriesRef, error) {
	return a.with(set, func() error { return a.describe(m) })
}
