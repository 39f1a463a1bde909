package server_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func (f tree) holds(labels map[string]string) bool {
	switch {
	case f.Or != nil:
		return slices.ContainsFunc(f.Or, func(choice tree) bool { return choice.holds(labels) })
	case f.Key == "":
		return !slices.ContainsFunc(f.And, func(part tree) bool { return !part.holds(labels) })
	}
	return f.accepts(labels[f.Key])
}

func (f tree) accepts(text string) bool {
	operand := fmt.Sprint(f.Value)
	switch f.Operator {
	case "=", "eq":
		return text == operand
	case "!=":
		return text != operand
	case "in":
		return slices.Contains(f.Value.([]string), text)
	case "re":
		return filter{Operator: "re", Value: operand}.accepts(text)
	case "regex":
		return regexp.MustCompile(`(?s)` + operand).MatchString(text)
	case "like":
		return isLike([]rune(text), []rune(operand))
	case "contains":
		return strings.Contains(text, operand)
	case "exists":
		return text != ""
	case ">", ">=", "<", "<=":
		order := strings.Compare(text, operand)
		if limit, isNumber := decimal(operand); isNumber {
			value, isNumber := decimal(text)
			if order = cmp.Compare(value, limit); !isNumber {
				return false
			}
		}
		return text != "" && strings.Contains(f.Operator, []string{"<", "=", ">"}[order+1])
	}
	f.Operator = strings.TrimPrefix(f.Operator, "n")
	return !f.accepts(text)
}

func decimal(text string) (value float64, is bool) {
	is = json.Unmarshal([]byte(text), &value) == nil && !strings.ContainsRune(text, ' ')
	return value, is
}

func isLike(text, pattern []rune) bool {
	switch {
	case len(pattern) == 0:
		return len(text) == 0
	case pattern[0] == '%':
		return isLike(text, pattern[1:]) || len(text) > 0 && isLike(text[1:], pattern)
	case len(text) == 0:
		return false
	case pattern[0] == '\\' && strings.ContainsRune(`%_\`, pattern[1]):
		return text[0] == pattern[1] && isLike(text[1:], pattern[2:])
	}
	return (pattern[0] == '_' || text[0] == pattern[0]) && isLike(text[1:], pattern[1:])
}

var historyLeaves = []tree{
	{Key: "k", Operator: "=", Value: "a"}, {Key: "k", Operator: "!=", Value: "r"}, {Key: "k", Operator: "in", Value: []string{"r", "b"}},
	{Key: "k", Operator: "nin", Value: []string{"", "a"}}, {Key: "k", Operator: "exists"}, {Key: "k", Operator: "nexists"}, {Key: "k", Operator: ">", Value: "a"},
	{Key: "zone", Operator: "like", Value: "_a%"}, {Key: "zone", Operator: "nlike", Value: "%ast"}, {Key: "zone", Operator: "contains", Value: "we"},
	{Key: "pod", Operator: "regex", Value: "[13]"}, {Key: "pod", Operator: "nregex", Value: "^2|4$"}, {Key: "pod", Operator: "<=", Value: "p2"},
	{Key: "own", Operator: "ncontains", Value: "b"}, {Key: "own", Operator: "nre", Value: "n"}, {Key: "absent", Operator: "<", Value: "z"},
	{Key: "size", Operator: ">=", Value: 10}, {Key: "size", Operator: "<", Value: "9.5"}, {Key: "otel_scope_name", Operator: "exists"},
	{Key: nameKey, Operator: "in", Value: []string{"g", "c", "ph"}}, {Key: nameKey, Operator: "nlike", Value: "c%"}, {Key: nameKey, Operator: "contains", Value: "e"},
}

func (d dice) tree(depth int) tree {
	if depth == 0 || d.oneIn(4) {
		return pick(d, historyLeaves...)
	}
	parts := []tree{d.tree(depth - 1), d.tree(depth - 1), d.tree(depth - 1)}[:pick(d, 2, 2, 3, 1)]
	if d.oneIn(3) {
		return tree{And: parts}
	}
	return tree{Or: parts}
}
