package search

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// node is a value in a request's body, which is nil if it is missing or null. Reading it wrongly gives a zero
// value and records a fault, of which the first is the request's.
type node struct {
	value any
	path  string
	fault *error
}

func readBody(raw []byte, fault *error) node {
	root := node{fault: fault}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.UseNumber(); err == nil {
		err = decoder.Decode(&root.value)
	}
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		root.fail("not JSON at byte %d: %v", syntax.Offset, err)
	} else if err != nil {
		root.fail("the JSON is empty or cut short")
	} else if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		root.fail("there is more after the JSON object")
	}
	return root
}

func (n node) fail(format string, arguments ...any) {
	if *n.fault != nil {
		return
	}
	if n.path == "" {
		n.path = "the body"
	}
	*n.fault = fmt.Errorf("%s: %s", n.path, fmt.Sprintf(format, arguments...))
}

func (n node) failed() bool { return *n.fault != nil }

func (n node) isSet() bool { return n.value != nil }

func (n node) required() node {
	if !n.isSet() {
		n.fail("it is missing")
	}
	return n
}

func as[T any](n node, expected string) T {
	value, is := n.value.(T)
	if !is && n.isSet() {
		kind := "an object"
		switch n.value.(type) {
		case string:
			kind = "a string"
		case json.Number:
			kind = "a number"
		case bool:
			kind = "a boolean"
		case []any:
			kind = "a list"
		}
		n.fail("expected %s, not %s", expected, kind)
	}
	return value
}

// keys returns an object's, in order.
func (n node) keys() []string { return slices.Sorted(maps.Keys(as[map[string]any](n, "an object"))) }

// object refuses any field but some.
func (n node) object(allowed ...string) node {
	var unknown []string
	for key := range as[map[string]any](n, "an object") {
		if !slices.Contains(allowed, key) {
			unknown = append(unknown, key)
		}
	}
	if unknown != nil {
		n.fail("unknown field %.100q: the fields are %s", slices.Min(unknown), strings.Join(allowed, ", "))
	}
	return n
}

func (n node) field(key string) node {
	fields, _ := n.value.(map[string]any)
	value := fields[key]
	const longest = 100
	if key = key[:min(len(key), longest)]; n.path != "" {
		key = n.path + "." + key
	}
	return node{value, key, n.fault}
}

func (n node) list(most int) (elements []node) {
	values := as[[]any](n, "a list")
	if len(values) > most {
		n.fail("it has %d elements, over the limit of %d", len(values), most)
		return nil
	}
	for i, value := range values {
		elements = append(elements, node{value, n.path + "[" + strconv.Itoa(i) + "]", n.fault})
	}
	return elements
}

// oneOrMore takes a value that is no list as a list of itself.
func (n node) oneOrMore(most int) []node {
	if _, isList := n.value.([]any); isList || !n.isSet() {
		return n.list(most)
	}
	return []node{n}
}

func (n node) string() string { return as[string](n, "a string") }

func (n node) boolean() bool { return as[bool](n, "true or false") }
