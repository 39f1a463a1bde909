// Package sqltext judges the SQL that operators write, as far as its text allows.
package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// token matches a comment, a text, a placeholder, or a name with any parenthesis that makes it a call.
// That is exact for what ClickHouse has formatted, and near enough to find mistakes in anything else.
var token = regexp.MustCompile(`(?s)--[^\n]*|//[^\n]*|#[ !][^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)*'|\{\s*(\w+)\s*:[^{}']*(?:'[^'{}]*'[^{}']*)*\}|` +
	"(`(?:[^`\\\\]|\\\\.)*`" + `|"(?:[^"\\]|\\.)*"|\w+)(\()?`)

// Statement is the words of one.
type Statement struct {
	// Names has its keywords and names in order, without their quotes, and Calls those that it calls.
	Names, Calls []string
	// Parameters are the names of its placeholders.
	Parameters []string
	// hidesNames says that a placeholder stands for a name.
	hidesNames bool
}

// Scan passes over comments and texts.
func Scan(sql string) (s Statement) {
	for _, match := range token.FindAllStringSubmatch(sql, -1) {
		parameter, name, isCall := match[1], strings.Trim(match[2], "`\""), match[3] != ""
		switch {
		case parameter != "":
			s.Parameters, s.hidesNames = append(s.Parameters, parameter), s.hidesNames || strings.Contains(match[0], "Identifier")
		case isCall:
			s.Calls = append(s.Calls, name)
			fallthrough
		case name != "":
			s.Names = append(s.Names, name)
		}
	}
	return s
}

func has(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// beginsWith reports whether the first word is one of some.
func (s Statement) beginsWith(keywords ...string) bool {
	return len(s.Names) > 0 && has(keywords, s.Names[0])
}

var (
	// makesRows are the table functions that reach nothing, and evaluate no text as SQL.
	makesRows = []string{"numbers", "numbers_mt", "zeros", "generate_series", "generateSeries", "view", "SQLStandardValues"}
	// reachesOut matches the other functions that read files or call services.
	reachesOut = regexp.MustCompile(`^(ai[A-Z]\w*|catboostEvaluate)$`)

	// A function may be passed by its name alone, so the name is refused wherever it stands.
	errFile = errors.New("the name file is not allowed, as that function reads any file of the server; in a text, such as attributes['file'], it is")
)

// CheckReads refuses what ClickHouse's read-only mode lets through. It takes a statement
// that ClickHouse has formatted, and the names of all its table functions.
func (s Statement) CheckReads(tableFunctions []string) error {
	if !s.beginsWith("SELECT", "WITH", "SHOW", "DESCRIBE", "EXPLAIN", "EXISTS") {
		return errors.New("only SELECT, SHOW, DESCRIBE, EXISTS and EXPLAIN are run")
	}
	if s.hidesNames {
		return errors.New("a parameter must be a value, and not an Identifier")
	}
	for _, name := range s.Names {
		switch {
		case name == "INSERT":
			return errors.New("INSERT is not allowed: statements only read")
		case name == "SETTINGS":
			return errors.New("SETTINGS is not allowed: the server sets a statement's limits")
		case name == "FORMAT", name == "OUTFILE":
			return fmt.Errorf("%s is not allowed: choose a format with --format, and redirect the output", name)
		case strings.EqualFold(name, "file"):
			return errFile
		case reachesOut.MatchString(name):
			return fmt.Errorf("the function %s is not allowed, as it reaches outside the database", name)
		}
	}
	for _, name := range s.Calls {
		if has(tableFunctions, name) && !has(makesRows, name) {
			return fmt.Errorf("%s is not allowed: of table functions there are only %s", name, strings.Join(makesRows, ", "))
		}
	}
	return nil
}
