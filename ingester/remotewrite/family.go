package remotewrite

import (
	"cmp"
	"encoding/binary"

	"github.com/prometheus/common/model"
	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var errNoFamily = accept.Reject("it names no metric")

// addFamily adds what was said of a family, once an entry.
func (w *writer) addFamily(name []byte, kind model.MetricType, unit, help []byte) error {
	w.scratch = append(w.scratch[:0], kind...)
	for _, text := range [...][]byte{name, unit, help} {
		w.scratch = append(binary.LittleEndian.AppendUint32(w.scratch, uint32(len(text))), text...)
	}
	w.work += len(w.scratch)
	key := xxh3.Hash128(w.scratch)
	if _, found := w.families[key]; found {
		return nil
	}
	if len(name) == 0 {
		return errNoFamily
	}
	if err := cmp.Or(checkName(name), accept.CheckText("its unit", unit, accept.MaxNameBytes),
		accept.CheckText("its help", help, accept.MaxValueBytes)); err != nil {
		return err
	}
	w.families[key] = struct{}{}
	w.builder.AddFamily(&schema.Family{Name: name, Type: w.scratch[:len(kind)], Unit: unit, Help: help, Seen: w.now})
	return w.checkSize()
}

// describeSeries adds what came with the current series, unless that is nothing.
func (w *writer) describeSeries(kind model.MetricType, unit, help []byte) error {
	if w.series.fault != nil || kind == model.MetricTypeUnknown && len(unit)+len(help) == 0 {
		return nil
	}
	name := w.series.name
	// The float series of a histogram or a summary are named for their part of it.
	if !w.series.hasHistograms && (kind == model.MetricTypeHistogram || kind == model.MetricTypeGaugeHistogram || kind == model.MetricTypeSummary) {
		switch end := suffix(name); string(end) {
		case "_bucket", "_count", "_sum", "_gcount", "_gsum", "_created":
			name = name[:len(name)-len(end)]
		}
	}
	return w.addFamily(name, kind, unit, help)
}
