package search

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// body is a request as it is sent: GitLab's short form or a whole SearchContext.
// Fields that may have several JSON types are left as they came.
type body struct {
	queriesBody
	QueryContext *queriesBody   `json:"queryContext"`
	Start        any            `json:"start"`
	End          any            `json:"end"`
	Step         any            `json:"step"`
	Variables    map[string]any `json:"variables"`

	// The server decides these.
	AuthContext        json.RawMessage `json:"authContext"`
	BackendContext     json.RawMessage `json:"backendContext"`
	CorrelationContext json.RawMessage `json:"correlationContext"`
}

type queriesBody struct {
	Queries    map[string]json.RawMessage `json:"queries"`
	Expression string                     `json:"expression"`
}

type queryBody struct {
	Type    string `json:"type"`
	Filters []struct {
		Key      string `json:"key"`
		Operator string `json:"operator"`
		Value    any    `json:"value"`
	} `json:"filters"`
	Aggregation struct {
		Function string `json:"function"`
		Interval any    `json:"interval"`
		Per      any    `json:"per"`
	} `json:"aggregation"`
	GroupBy struct {
		Attribute []string `json:"attribute"`
		Function  string   `json:"function"`
	} `json:"groupBy"`
	SortBy struct{} `json:"sortBy"`
	Legend struct{} `json:"legend"`
}

func readBody(raw []byte) (*body, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	b := &body{}
	return b, decode(text, "", b)
}

// decode reads exactly one JSON value, with errors that name the field below path.
func decode(text []byte, path string, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(into)
	if err == nil {
		if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
			return fieldError(path, "there is more after the JSON object")
		}
		return nil
	}
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		field := strings.Trim(path+"."+strings.TrimPrefix(wrong.Field, "queriesBody."), ".")
		return fieldError(field, "expected %s, not a JSON %s", describe(wrong.Type), wrong.Value)
	}
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		return fieldError(path, "not JSON at byte %d: %v", syntax.Offset, err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fieldError(path, "the JSON is empty or cut short")
	}
	return fieldError(path, "%s", strings.TrimPrefix(err.Error(), "json: "))
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}

func fieldError(path, format string, arguments ...any) error {
	if path == "" {
		path = "the body"
	}
	return fmt.Errorf("%s: %s", path, fmt.Sprintf(format, arguments...))
}
