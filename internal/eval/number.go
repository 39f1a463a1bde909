// Package eval says what matchers and functions mean, in Go and in SQL.
package eval

import (
	"cmp"
	"math"
	"math/big"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Number is a float64 and what rounding took from it. The pair holds every
// integer up to 2^106, so sums of int64 values stay exact.
type Number struct{ Float, Rest float64 }

func numberOf(integer int64) Number {
	if -schema.MaxExactInteger <= integer && integer <= schema.MaxExactInteger {
		return Number{Float: float64(integer)}
	}
	return Number{Float: float64(integer >> 32 << 32)}.add(Number{Float: float64(uint32(integer))})
}

// plus returns the sum. While that is small, integers lose nothing and floats lose only what they always do.
func (a Number) plus(b Number) Number {
	if sum := a.Float + b.Float; a.Rest == 0 && b.Rest == 0 && math.Abs(sum) < schema.MaxExactInteger {
		return Number{Float: sum}
	}
	return a.add(b)
}

// add returns the sum with all its rest. NaN and the infinities behave as in a float64.
func (a Number) add(b Number) Number {
	sum := a.Float + b.Float
	if math.IsNaN(sum) || math.IsInf(sum, 0) {
		return Number{Float: sum}
	}
	fromB := sum - a.Float
	rest := (a.Float - (sum - fromB)) + (b.Float - fromB) + (a.Rest + b.Rest)
	rounded := sum + rest
	return Number{rounded, rest - (rounded - sum)}
}

func (a Number) less(b Number) bool {
	return a.Float < b.Float || a.Float == b.Float && a.Rest < b.Rest
}

// compare puts NaN last, as ClickHouse sorts it.
func (a Number) compare(b Number) int {
	return cmp.Or(cmp.Compare(-b.Float, -a.Float), cmp.Compare(a.Rest, b.Rest))
}

func (a Number) isNaN() bool { return math.IsNaN(a.Float) }

// AppendInteger appends all the digits of a number that is known to be an integer.
func (a Number) AppendInteger(dst []byte) []byte {
	whole, _ := big.NewFloat(a.Float).Int(nil)
	rest, _ := big.NewFloat(a.Rest).Int(nil)
	return whole.Add(whole, rest).Append(dst, 10)
}
