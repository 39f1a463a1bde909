package eval

import (
	"fmt"
	"regexp/syntax"
	"strings"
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
}

// NewMatcher fails if a regular expression is not valid.
func NewMatcher(operator Operator, operand string) (Matcher, error) {
	if operator == Equal || operator == NotEqual {
		return Matcher{operator, operand}, nil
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
	// The last branch never matches. It keeps ClickHouse from first looking for
	// a substring that it takes to be required, which it gets wrong for "café?".
	return Matcher{operator, `^(?s:` + operand + `)$|^\b\B`}, nil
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
