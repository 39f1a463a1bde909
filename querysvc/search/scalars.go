package search

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	maxSeconds  = float64(schema.QueryLimit / 1000)
	maxDuration = 10 * 365 * 24 * time.Hour
)

// text returns a string, number or boolean as attributes hold it.
func (n node) text() string {
	switch value := n.required().value.(type) {
	case json.Number:
		return string(value)
	case bool:
		return strconv.FormatBool(value)
	}
	return as[string](n, "a string, a number or a boolean")
}

func (n node) number() float64 {
	const longest = 400 // A variable may be read many times.
	written := n.text()
	number, err := strconv.ParseFloat(written[:min(len(written), longest)], 64)
	if err != nil || number-number != 0 || len(written) > longest {
		n.fail("%.100q is not a finite number", written)
	}
	return number
}

// count returns 0 for a value that is missing.
func (n node) count(most int) int {
	if !n.isSet() {
		return 0
	}
	number := n.number()
	if number < 0 || number > float64(most) || number != math.Trunc(number) {
		n.fail("%v is not a whole number from 0 to %d", number, most)
		return 0
	}
	return int(number)
}

func (n node) time(fallback schema.UnixMilli) schema.UnixMilli {
	if !n.isSet() {
		return fallback
	}
	written := n.text()
	seconds, err := strconv.ParseFloat(written, 64)
	if err != nil {
		t, err := time.Parse(time.RFC3339, written)
		if err != nil {
			n.fail("%.100q is neither Unix seconds nor an RFC 3339 time such as 2027-01-02T15:04:05Z", written)
		}
		seconds = float64(t.UnixMilli()) / 1000
	}
	if !(seconds >= 0 && seconds < maxSeconds) {
		n.fail("%.100s is not between 1970 and 2200: a number is Unix seconds, not milliseconds or nanoseconds", written)
		return fallback
	}
	return schema.UnixMilli(math.Round(seconds * 1000))
}

// duration returns 0 for a value that is missing, empty or zero.
func (n node) duration() time.Duration {
	if !n.isSet() || n.value == "" {
		return 0
	}
	written := n.text()
	seconds, err := strconv.ParseFloat(written, 64)
	if err != nil {
		d, err := model.ParseDuration(written)
		if err != nil {
			n.fail("%.100q is neither seconds nor a duration such as 30s, 5m or 1h30m", written)
		}
		seconds = time.Duration(d).Seconds()
	}
	if !(seconds >= 0 && seconds <= maxDuration.Seconds()) || seconds != math.Trunc(seconds) {
		n.fail("%.100s is not a whole number of seconds from 1s to 10y", written)
		return 0
	}
	return time.Duration(seconds) * time.Second
}

// synonyms are SigNoz's spellings.
var synonyms = map[string]string{
	"=": "eq", "!=": "neq", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte", "IN": "in", "NOT_IN": "nin", "latest": "last",
}

// oneOf returns "" for a value that is missing or empty. Anything else that it allows is described by more.
func oneOf[T ~string](n node, allowed []T, more string) T {
	written := n.string()
	if meant := T(synonyms[written]); meant != "" && slices.Contains(allowed, meant) {
		return meant
	} else if written == "" || slices.Contains(allowed, T(written)) {
		return T(written)
	}
	n.fail("%.100q is not one of %s%s", written, strings.Trim(fmt.Sprint(allowed), "[]"), more)
	return ""
}

func (n node) function(allowed []eval.Function) eval.Function {
	if percentile, is := eval.ParsePercentile(n.string()); is {
		return percentile
	}
	return oneOf(n, allowed, ", or a percentile such as p95 or p99.9")
}

func (n node) operator(allowed []eval.Operator) eval.Operator {
	operator := oneOf(n, allowed, "; the first six may be written = != > >= < <=")
	if operator == "" {
		n.fail("it is missing: use one of %s", strings.Trim(fmt.Sprint(allowed), "[]"))
		return allowed[0]
	}
	return operator
}

var (
	variableReference = regexp.MustCompile(`(?s)^\{\{\s*\.(.+?)\s*\}\}$`)
	plainName         = regexp.MustCompile(`^\w+$`)
)

// filled replaces a value of the form {{.name}} by that variable. What a variable holds is never a reference.
func (n node) filled(variables node) node {
	written, _ := n.value.(string)
	if !strings.HasPrefix(written, "{{") {
		return n
	}
	if reference := variableReference.FindStringSubmatch(written); reference != nil {
		if variable := variables.field(reference[1]); variable.isSet() || plainName.MatchString(reference[1]) {
			return variable.required()
		}
	}
	return n
}
