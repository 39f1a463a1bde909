package promstore

import (
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// iterator implements chunkenc.Iterator.
type iterator struct {
	samples
	at  int
	err error
}

func (it *iterator) kind() chunkenc.ValueType {
	switch {
	case it.at >= len(it.all):
		return chunkenc.ValNone
	case it.all[it.at].histogram != 0:
		return chunkenc.ValFloatHistogram
	}
	return chunkenc.ValFloat
}

func (it *iterator) Next() chunkenc.ValueType {
	it.at = min(it.at+1, len(it.all))
	return it.kind()
}

// millis names the unit, which also tells go vet that Seek is not that of io.Seeker.
type millis = int64

func (it *iterator) Seek(t millis) chunkenc.ValueType {
	for it.at = max(it.at, 0); it.at < len(it.all) && int64(it.all[it.at].time) < t; {
		it.at++
	}
	return it.kind()
}

func (it *iterator) At() (int64, float64) { return it.AtT(), it.all[it.at].value }

func (it *iterator) AtT() int64 { return int64(it.all[it.at].time) }

func (it *iterator) AtST() int64 { return int64(it.all[it.at].start.Milli()) }

func (it *iterator) Err() error { return it.err }

func (*iterator) AtHistogram(*histogram.Histogram) (int64, *histogram.Histogram) {
	panic("the iterator yields only float histograms")
}

func (it *iterator) AtFloatHistogram(into *histogram.FloatHistogram) (int64, *histogram.FloatHistogram) {
	if into == nil {
		into = &histogram.FloatHistogram{}
	}
	it.histograms[it.all[it.at].histogram-1].CopyTo(into)
	if into.CounterResetHint == histogram.UnknownCounterReset && it.continues(into) {
		into.CounterResetHint = histogram.NotCounterReset
	}
	return it.AtT(), into
}

// continues reports whether the present histogram is no reset of a sample
// before it in the read. That spares the engine a comparison in each window.
func (it *iterator) continues(h *histogram.FloatHistogram) bool {
	if it.at == 0 {
		return true
	}
	number := it.all[it.at-1].histogram
	return number != 0 && it.histograms[number-1].CounterResetHint != histogram.GaugeType && !h.DetectReset(it.histograms[number-1])
}
