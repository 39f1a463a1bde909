package schema

import "math"

// Form tells how the stored values of a row become numbers: the value is
// divided by ten to the power of the form, or else is the bits of a float64.
// Scaled integers compress to about half the size of their floats.
type Form uint8

// The limits of the decimal forms, and the form of all other floats.
const (
	maxScale  Form = 15
	FloatBits Form = 255
)

var powersOfTen = [maxScale + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// Float returns the number that a stored value of this form stands for.
func (f Form) Float(stored int64) float64 {
	if f == FloatBits {
		return math.Float64frombits(uint64(stored))
	}
	return float64(stored) / powersOfTen[f]
}

// Divisor is what a stored value of a decimal form is divided by.
func (f Form) Divisor() float64 { return powersOfTen[f] }

// Scale returns the stored value that gives back exactly these bits, if any does.
func (f Form) Scale(bits int64) (stored int64, exact bool) {
	if f == FloatBits {
		return bits, true
	}
	scaled := math.RoundToEven(math.Float64frombits(uint64(bits)) * powersOfTen[f])
	if !(math.Abs(scaled) <= MaxExactInteger) {
		return 0, false
	}
	stored = int64(scaled)
	return stored, math.Float64bits(f.Float(stored)) == uint64(bits)
}

// AppendScaled appends floats, given as their bits, to dst in a form that
// keeps every bit. It uses the preferred form if that does: rows of one form
// merge, and rows of two do not. dst must not overlap floats.
func AppendScaled(dst, floats []int64, preferred Form) ([]int64, Form) {
	if preferred == FloatBits {
		return append(dst, floats...), FloatBits
	}
	form := min(preferred, maxScale)
	for fromZero := form == 0; ; {
		out, misfit := dst, -1
		for i, bits := range floats {
			stored, exact := form.Scale(bits)
			if !exact {
				misfit = i
				break
			}
			out = append(out, stored)
		}
		if misfit < 0 {
			return out, form
		}
		if finer, found := finerForm(floats[misfit], form); found {
			form = finer
		} else if !fromZero {
			// The preferred form may be too fine for a large value.
			form, fromZero = 0, true
		} else {
			return append(dst, floats...), FloatBits
		}
	}
}

func finerForm(bits int64, than Form) (Form, bool) {
	for form := than + 1; form <= maxScale; form++ {
		if _, exact := form.Scale(bits); exact {
			return form, true
		}
	}
	return 0, false
}
