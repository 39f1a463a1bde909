package otlpjson

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"golang.org/x/text/encoding/unicode"
)

const sample = `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"é\"}","sum":{"aggregationTemporality":2,"isMonotonic":true,` +
	`"dataPoints":[{"timeUnixNano":"1798761600000000001","asInt":"12","exemplars":[{"spanId":"00000000000000ab","asDouble":1.5}]}]}}]}]}]}`

func decode(text string) (pmetric.Metrics, error) {
	return Decode([]byte(text), func(int) error { return nil })
}

func edited(old, replacement string) string { return strings.Replace(sample, old, replacement, 1) }

func TestSpellingsOfOneRequest(t *testing.T) {
	want, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics([]byte(sample))
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"as is":          sample,
		"white space":    "\r\n\t " + strings.ReplaceAll(sample, ",", " ,\r\n") + "\n",
		"UTF-8 mark":     "\uFEFF" + sample,
		"UTF-16":         utf16,
		"bare integer":   edited(`"12"`, `12`),
		"whole number":   strings.NewReplacer(`"12"`, `12.00`, `:2`, `:2.0`).Replace(sample),
		"bare time":      edited(`"1798761600000000001"`, `1798761600000000001`),
		"upper-case id":  edited(`00ab`, `00AB`),
		"enum name":      edited(`:2`, `:"AGGREGATION_TEMPORALITY_CUMULATIVE"`),
		"snake case":     strings.NewReplacer("resourceMetrics", "resource_metrics", "dataPoints", "data_points", "asInt", "as_int").Replace(sample),
		"unknown field":  edited(`"sum"`, `"extra":{"a":[1,null,{"b":null}]},"sum"`),
		"nulls first":    edited(`"timeUnixNano"`, `"flags":null, "attributes":null ,"timeUnixNano"`),
		"null in oneof":  edited(`"exemplars"`, `"asDouble":null,"exemplars"`),
		"nulls last":     edited(`}]}]}}`, `}]}]},"gauge":null,"histogram":null}`),
		"only nulls":     edited(`"scopeMetrics"`, `"resource":{"attributes":null,"droppedAttributesCount":null},"scopeMetrics"`),
		"empty document": "{}" + sample,
	} {
		got, err := decode(text)
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestSpecialDoubles(t *testing.T) {
	for text, want := range map[string]float64{
		`"NaN"`: math.NaN(), `"Infinity"`: math.Inf(1), `"-Infinity"`: math.Inf(-1), "-0.0": math.Copysign(0, -1), "100.0": 100, "1.0e10": 1e10,
	} {
		got, err := decode(edited(`"asInt":"12"`, `"asDouble":`+text))
		require.NoError(t, err)
		point := got.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).Sum().DataPoints().At(0)
		require.Equal(t, math.Float64bits(want), math.Float64bits(point.DoubleValue()))
	}
}

func TestEveryDocumentCounts(t *testing.T) {
	for text, points := range map[string]int{"": 0, " \n": 0, sample + sample: 2, strings.Repeat(sample+"\r\n", 3): 3} {
		got, err := decode(text)
		require.NoError(t, err)
		require.Equal(t, points, got.DataPointCount())
	}
}

func TestRefusals(t *testing.T) {
	const attribute = `{"resourceMetrics":[{"resource":{"attributes":[{"value":`
	for text, cause := range map[string]string{
		sample + "\ngarbage":        `line 2, column 1: expected an object`,
		sample + "\x00":             "expected an object",
		"[" + sample + "]":          "expected an object",
		"null":                      "expected an object",
		`{"a":1,}`:                  "expected a quoted name",
		`{"a":null,}`:               "expected a quoted name",
		`{"a":[1,]}`:                "expected a value",
		`{"a":NaN}`:                 "only in quotes",
		`{"a":-Infinity}`:           "only in quotes",
		edited(`1.5`, `1.5.0`):      "not an OTLP metrics request",
		`{"":1,` + sample[1:]:       "empty name",
		`{"resourceMetrics":7}`:     "not an OTLP metrics request",
		edited(`:2`, `:"SOMETIME"`): "SOMETIME",
		edited(`"12"`, `"twelve"`):  "twelve",
		edited(`00ab`, `ab`):        "length mismatch",
		attribute + strings.Repeat(`{"arrayValue":{"values":[`, 100000): "nested more than 512 deep",
		attribute + strings.Repeat(`,"arrayValue":,"values":,`, 100000): "expected a value",
	} {
		_, err := decode(text)
		require.ErrorContains(t, err, cause, "%.80s", text)
	}
	for n := 1; n < len(sample); n++ {
		_, err := decode(sample[:n])
		require.ErrorContains(t, err, "invalid JSON", sample[:n])
	}
}

func TestMemoryIsReservedFirst(t *testing.T) {
	full := errors.New("full")
	_, err := Decode([]byte(sample), func(int) error { return full })
	require.ErrorIs(t, err, full)
}

// The scanner takes any valid object, and leaves it valid.
func FuzzScanner(f *testing.F) {
	f.Add(sample)
	f.Add(`{"a":null,"b":[null,{"c":1e-3,"d":null}],"e":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		s := scanner{text: []byte(text)}
		document, _, err := s.document()
		if !json.Valid([]byte(text)) || !strings.HasPrefix(text, "{") || strings.Contains(text, `""`) || len(text) > 2*maxDepth {
			return
		}
		require.NoError(t, err)
		require.True(t, json.Valid(document), "%s", document)
		require.False(t, s.more())
	})
}
