package eval

import (
	"fmt"
	"regexp/syntax"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
)

// Operator compares an attribute's text. A missing attribute is the empty text.
type Operator string

// The operators. A regular expression is RE2's, and must match the whole text.
const (
	Equal      Operator = "eq"
	NotEqual   Operator = "neq"
	Matches    Operator = "re"
	NotMatches Operator = "nre"
)

// Operators lists them all.
var Operators = []Operator{Equal, NotEqual, Matches, NotMatches}

// Matcher is an operator with its operand.
type Matcher struct {
	Operator Operator
	// operand is the text to equal, or the anchored expression.
	operand string
	pattern *labels.FastRegexMatcher
}

// NewMatcher fails if a regular expression is not valid.
func NewMatcher(operator Operator, operand string) (Matcher, error) {
	if operator == Equal || operator == NotEqual {
		return Matcher{Operator: operator, operand: operand}, nil
	}
	// Parsing it alone keeps a stray parenthesis from escaping the anchors.
	if _, err := syntax.Parse(operand, syntax.Perl); err != nil {
		return Matcher{}, err
	}
	if strings.Contains(operand, `\Q`) {
		// Only a quotation that is still open may be closed.
		if _, err := syntax.Parse(operand+`\E`, syntax.Perl); err == nil {
			operand += `\E`
		}
	}
	pattern, err := labels.NewFastRegexMatcher(operand)
	// The last branch never matches. It keeps ClickHouse from first looking for
	// a substring that it takes to be required, which it gets wrong for "café?".
	return Matcher{operator, `^(?s:` + operand + `)$|^\b\B`, pattern}, err
}

// Accepts reports whether a text passes.
func (m Matcher) Accepts(text string) bool {
	if m.pattern != nil {
		return m.pattern.MatchString(text) != m.Negated()
	}
	return (text == m.operand) != m.Negated()
}

// Values returns all the texts that pass, or nil if they cannot be listed.
func (m Matcher) Values() []string {
	switch m.Operator {
	case Equal:
		return []string{m.operand}
	case Matches:
		return m.pattern.SetMatches()
	}
	return nil
}

// Exactly returns the one text that the matcher accepts, if it is Equal.
func (m Matcher) Exactly() (string, bool) { return m.operand, m.Operator == Equal }

// Negated reports whether the matcher accepts what its operand does not describe.
func (m Matcher) Negated() bool { return m.Operator == NotEqual || m.Operator == NotMatches }

// SQL returns the condition on a text. bind makes a parameter of a string.
func (m Matcher) SQL(text string, bind func(string) string) string {
	format := map[Operator]string{Equal: "%s = %s", NotEqual: "%s != %s", Matches: "match(%s, %s)", NotMatches: "NOT match(%s, %s)"}
	return "(" + fmt.Sprintf(format[m.Operator], text, bind(m.operand)) + ")"
}
