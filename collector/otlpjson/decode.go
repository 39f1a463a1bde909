// Package otlpjson reads OTLP/JSON with pdata, and closes the gaps in that
// decoder: it recurses without limit, accepts some broken JSON, ignores all
// after the first document or an empty key, and lets `"sum": null` erase a gauge.
package otlpjson

import (
	"fmt"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// bytesPerObject is about what pdata allocates for a JSON object, strings aside.
const bytesPerObject = 96

// Decode reads any number of export requests, such as JSON lines, as one. It
// may overwrite text. Before it builds pdata it calls reserve with an estimate
// of the memory needed, and gives up if that fails.
func Decode(text []byte, reserve func(size int) error) (pmetric.Metrics, error) {
	if len(text) > 0 && text[0] >= utf8.RuneSelf { // only a byte order mark can be valid here
		var err error
		if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
			return pmetric.Metrics{}, fmt.Errorf("invalid JSON: %w", err)
		}
	}
	all := pmetric.NewMetrics()
	s := scanner{text: text}
	for s.more() {
		document, objects, err := s.document()
		if err != nil {
			return pmetric.Metrics{}, err
		}
		if err := reserve(len(document) + objects*bytesPerObject); err != nil {
			return pmetric.Metrics{}, err
		}
		metrics, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics(document)
		if err != nil {
			return pmetric.Metrics{}, fmt.Errorf("the JSON is not an OTLP metrics request: %w", err)
		}
		metrics.ResourceMetrics().MoveAndAppendTo(all.ResourceMetrics())
	}
	return all, nil
}
