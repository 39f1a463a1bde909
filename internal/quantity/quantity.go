// Package quantity reads numbers and sizes as people type them, and refuses
// those that people would read in different ways.
package quantity

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

var (
	spelling = regexp.MustCompile(`^\+?([0-9.][0-9_.,]*(?:[eE][+-]?[0-9]+)?) ?([A-Za-z]*)$`)
	// One separator before three digits makes thousands in some countries, and a fraction in others.
	ambiguous = regexp.MustCompile(`^[1-9][0-9]{0,2}[.,][0-9]{3}$`)
	grouped   = regexp.MustCompile(`^[1-9][0-9]{0,2}(,[0-9]{3}){2,}$`)
	octal     = regexp.MustCompile(`^0[0-9_]`)

	multiples = map[string]float64{"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
)

// Count reads a whole number such as 1000000, 1_000_000, 1e6 or 1M.
func Count(text string) (int64, error) {
	return parse(text, "a whole number such as 5000, 1_000_000, 1e6 or 2.5M", func(number float64, unit string) (float64, bool) {
		count := number * multiples[unit]
		return math.Round(count), multiples[unit] > 0 && math.Abs(count-math.Round(count)) <= 1e-12*count
	})
}

// Bytes reads a size such as 512MiB, 1.5GB or 1e6.
func Bytes(text string) (int64, error) {
	return parse(text, "a size such as 512MiB or 1.5GiB", func(number float64, unit string) (float64, bool) {
		each, err := humanize.ParseBytes("1" + unit)
		size := number * float64(each)
		// Less than a byte must not become 0, which often means no limit.
		return size, err == nil && (size == 0 || size >= 1) && (each > 1 || size == math.Trunc(size))
	})
}

func parse(text, wanted string, scale func(number float64, unit string) (float64, bool)) (int64, error) {
	if parts := spelling.FindStringSubmatch(strings.TrimSpace(text)); parts != nil {
		digits := parts[1]
		switch {
		case ambiguous.MatchString(digits):
			return 0, fmt.Errorf("%q could be thousands or a fraction: write thousands as 1000 or 1_000, and a fraction as 1.5", text)
		case octal.MatchString(digits):
			return 0, fmt.Errorf("%.100q could be octal: leave out the leading 0", text)
		case grouped.MatchString(digits):
			digits = strings.ReplaceAll(digits, ",", "")
		}
		if number, err := strconv.ParseFloat(digits, 64); err == nil {
			if value, valid := scale(number, parts[2]); valid && value >= math.MaxInt64 {
				return math.MaxInt64, nil
			} else if valid {
				return int64(value), nil
			}
		}
	}
	return 0, fmt.Errorf("%.100q is not %s", text, wanted)
}
