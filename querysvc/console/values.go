package console

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/chcol"
	"github.com/shopspring/decimal"
)

// NonFinite is NaN, +Inf or -Inf: a number that JSON holds as text.
type NonFinite string

// plain returns nil, a bool, a json.Number, a NonFinite, a string, a []any or a map[string]any.
func plain(v reflect.Value) any {
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	switch known := v.Interface().(type) {
	case time.Time:
		return known.UTC().Format(time.RFC3339Nano)
	case big.Int:
		return json.Number(known.String())
	case decimal.Decimal:
		return json.Number(known.String())
	case chcol.Variant:
		return plain(reflect.ValueOf(known.Any()))
	case chcol.JSON:
		return plain(reflect.ValueOf(known.NestedMap()))
	case fmt.Stringer:
		if v.Kind() != reflect.Pointer && v.Kind() != reflect.Interface {
			return known.String()
		}
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer, kind == reflect.Interface:
		return plain(v.Elem())
	case kind == reflect.Bool:
		return v.Bool()
	case v.CanInt(), v.CanUint():
		return json.Number(fmt.Sprint(v))
	case v.CanFloat():
		return number(v.Float(), v.Type().Bits())
	case kind == reflect.Slice, kind == reflect.Array:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = plain(v.Index(i))
		}
		return list
	case kind == reflect.Map:
		pairs := make(map[string]any, v.Len())
		for key, value := range v.Seq2() {
			pairs[Text(plain(key))] = plain(value)
		}
		return pairs
	}
	return fmt.Sprint(v)
}

func number(v float64, bits int) any {
	format := byte('f')
	if size := math.Abs(v); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'g'
	}
	text := strconv.FormatFloat(v, format, -1, bits)
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return NonFinite(text)
	}
	return json.Number(text)
}

// Text writes a value of a row for a cell or a label. NULL is empty, and a list or a map is JSON.
func Text(value any) string {
	switch value.(type) {
	case nil:
		return ""
	case []any, map[string]any:
		return string(appendJSON(nil, value))
	}
	return fmt.Sprint(value)
}
