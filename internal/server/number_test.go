package server_test

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// number is the model's value: exact for as long as only integers went into it.
type number struct {
	exact *big.Int
	float float64
}

func integer(i *big.Int) number {
	float, _ := new(big.Float).SetInt(i).Float64()
	return number{i, float}
}

func numberOf(value any) number {
	switch value := value.(type) {
	case int64:
		return integer(big.NewInt(value))
	case int:
		return integer(big.NewInt(int64(value)))
	}
	return number{float: value.(float64)}
}

func (a number) plus(b number) number {
	if a.exact != nil && b.exact != nil {
		return integer(new(big.Int).Add(a.exact, b.exact))
	}
	return number{float: a.float + b.float}
}

func (a number) minus(b number) number {
	if a.exact != nil && b.exact != nil {
		return integer(new(big.Int).Sub(a.exact, b.exact))
	}
	return number{float: a.float - b.float}
}

func (a number) isNaN() bool { return math.IsNaN(a.float) }

// compare puts NaN last.
func (a number) compare(b number) int {
	switch {
	case a.exact != nil && b.exact != nil:
		return a.exact.Cmp(b.exact)
	case a.isNaN() || b.isNaN():
		return cmp.Compare(b.float, a.float)
	}
	return cmp.Compare(a.float, b.float)
}

func (a number) below(b number) bool { return !a.isNaN() && !b.isNaN() && a.compare(b) < 0 }

func (a number) String() string {
	if a.exact != nil {
		return a.exact.String()
	}
	return strconv.FormatFloat(a.float, 'g', -1, 64)
}

// matches allows rounding only where a float went into the number.
func (a number) matches(written string) bool {
	if written = strings.Trim(written, `"`); written == a.String() {
		return true
	}
	got, err := strconv.ParseFloat(written, 64)
	return err == nil && a.exact == nil && !math.IsInf(a.float, 0) && math.Abs(got-a.float) <= 1e-9*max(1, math.Abs(a.float))
}
