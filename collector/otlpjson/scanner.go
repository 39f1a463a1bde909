package otlpjson

import (
	"bytes"
	"fmt"
)

// maxDepth leaves room for attribute values nested over a hundred deep.
const maxDepth = 512

// scanner checks the structure of JSON, several times faster than json.Valid.
// It leaves the spelling of numbers and escapes to the decoder. A member that is
// null counts as absent, so the scanner overwrites it with spaces.
type scanner struct {
	text    []byte
	at      int
	objects int
}

// more skips white space and reports whether anything follows.
func (s *scanner) more() bool {
	s.peek()
	return s.at < len(s.text)
}

// document returns the object that starts here, and the number of objects in it.
func (s *scanner) document() (text []byte, objects int, err error) {
	if s.peek() != '{' {
		return nil, 0, s.expected(`an object such as {"resourceMetrics":[...]}`)
	}
	start := s.at
	s.objects = 0
	err = s.object(1)
	return s.text[start:s.at], s.objects, err
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) value(depth int) error {
	if depth > maxDepth {
		return s.fail(fmt.Sprintf("nested more than %d deep", maxDepth))
	}
	switch s.peek() {
	case '"':
		return s.quoted()
	case '{':
		return s.object(depth)
	case '[':
		return s.array(depth)
	case '-', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return s.number()
	case 'N', 'I':
		return s.expected(nonFinite)
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if bytes.HasPrefix(s.text[s.at:], []byte(word)) {
			s.at += len(word)
			return nil
		}
	}
	return s.expected("a value")
}

// Python's json module writes these without quotes.
const nonFinite = `a value (JSON has "NaN", "Infinity" and "-Infinity" only in quotes)`

// number blanks a fraction of zeros: protobuf's JSON allows 3.0 for an integer, and the decoder does not.
func (s *scanner) number() error {
	start := s.at
	for s.at < len(s.text) && inNumber(s.text[s.at]) {
		s.at++
	}
	switch number := s.text[start:s.at]; number[len(number)-1] {
	case '0':
		if whole, found := bytes.CutSuffix(bytes.TrimRight(number, "0"), []byte(".")); found && !bytes.ContainsAny(whole, ".eE") {
			s.blank(start+len(whole), s.at)
		}
	case '-':
		s.at = start
		return s.expected(nonFinite)
	}
	return nil
}

func inNumber(c byte) bool {
	return '0' <= c && c <= '9' || c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E'
}

func (s *scanner) quoted() error {
	text := s.text
	for at := s.at + 1; at < len(text); at++ {
		switch text[at] {
		case '"':
			s.at = at + 1
			return nil
		case '\\':
			at++
		}
	}
	s.at = len(text)
	return s.expected("a closing quote")
}

func (s *scanner) array(depth int) error {
	s.at++
	if s.peek() != ']' {
		for {
			if err := s.value(depth + 1); err != nil {
				return err
			}
			if s.peek() != ',' {
				break
			}
			s.at++
		}
	}
	return s.skip(']', "',' or ']'")
}

func (s *scanner) object(depth int) error {
	s.objects++
	s.at++
	if s.peek() != '}' {
		for start, keptAny := s.at, false; ; s.at++ {
			keep, err := s.member(depth)
			if err != nil {
				return err
			}
			if !keep {
				s.blank(start, s.at) // with the comma before it
			}
			if s.peek() != ',' {
				break
			}
			start = s.at
			if keptAny = keptAny || keep; !keptAny {
				s.text[s.at] = ' '
			}
		}
	}
	return s.skip('}', "',' or '}'")
}

func (s *scanner) member(depth int) (keep bool, err error) {
	if s.peek() != '"' {
		return false, s.expected("a quoted name")
	}
	start := s.at
	if err := s.quoted(); err != nil {
		return false, err
	}
	if s.at-start == len(`""`) {
		return false, s.fail("a field has an empty name")
	}
	if err := s.skip(':', "':'"); err != nil {
		return false, err
	}
	keep = s.peek() != 'n'
	return keep, s.value(depth + 1)
}

func (s *scanner) skip(c byte, description string) error {
	if s.peek() != c {
		return s.expected(description)
	}
	s.at++
	return nil
}

// blank keeps line breaks, so that later errors name the right line.
func (s *scanner) blank(from, to int) {
	for at := from; at < to; at++ {
		if s.text[at] != '\n' {
			s.text[at] = ' '
		}
	}
}

func (s *scanner) expected(what string) error {
	rest := s.text[s.at:]
	if len(rest) == 0 {
		return s.fail("expected " + what + ", but the body ends")
	}
	return s.fail(fmt.Sprintf("expected %s, found %.20q", what, rest))
}

func (s *scanner) fail(problem string) error {
	before := s.text[:s.at]
	line, column := 1+bytes.Count(before, []byte{'\n'}), s.at-bytes.LastIndexByte(before, '\n')
	return fmt.Errorf("invalid JSON at line %d, column %d: %s", line, column, problem)
}
