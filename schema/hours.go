package schema

import (
	"cmp"
	"slices"
)

// HourSpan is the hours from First up to End, which is not one of them.
type HourSpan struct{ First, End Hour }

// Hours is a set of them, as spans in order that neither overlap nor touch. No method changes one.
type Hours []HourSpan

// HoursBetween returns those that have a part of the time from one millisecond to another, both included.
func HoursBetween(from, to UnixMilli) Hours {
	if from > to {
		return nil
	}
	return Hours{{from.Hour(), to.Hour() + 1}}
}

// NewHours takes any spans, and reuses their memory.
func NewHours(spans ...HourSpan) Hours {
	slices.SortFunc(spans, func(a, b HourSpan) int { return cmp.Compare(a.First, b.First) })
	joined := spans[:0]
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.First <= joined[last].End {
			joined[last].End = max(joined[last].End, s.End)
		} else if s.First < s.End {
			joined = append(joined, s)
		}
	}
	return joined
}

// Union returns the hours of either.
func (h Hours) Union(other Hours) Hours { return NewHours(slices.Concat(h, other)...) }

// Without returns the hours that another set lacks.
func (h Hours) Without(other Hours) (rest Hours) {
	for _, s := range h {
		for ; len(other) > 0 && other[0].First < s.End; other = other[1:] {
			if other[0].First > s.First {
				rest = append(rest, HourSpan{s.First, other[0].First})
			}
			if s.First = max(s.First, other[0].End); s.First > s.End {
				break
			}
		}
		if s.First < s.End {
			rest = append(rest, s)
		}
	}
	return rest
}

// Within returns the hours that another set also has.
func (h Hours) Within(other Hours) Hours { return h.Without(h.Without(other)) }

// WholeDays returns all the hours of the set's days.
func (h Hours) WholeDays() Hours {
	days := make([]HourSpan, len(h))
	for i, span := range h {
		days[i] = HourSpan{span.First.Day().FirstHour(), ((span.End - 1).Day() + 1).FirstHour()}
	}
	return NewHours(days...)
}

// Count counts the hours.
func (h Hours) Count() (count int) {
	for _, s := range h {
		count += int(s.End - s.First)
	}
	return count
}

// After returns the spans from the first that ends later than an hour begins.
func (h Hours) After(hour Hour) Hours {
	at, _ := slices.BinarySearchFunc(h, hour+1, func(s HourSpan, end Hour) int { return cmp.Compare(s.End, end) })
	return h[at:]
}

// DayMask has a bit for each hour of a day.
type DayMask uint32

// WholeDay has them all.
const WholeDay DayMask = 1<<HoursPerDay - 1

// Of returns the set's hours of a day.
func (h Hours) Of(day Day) (mask DayMask) {
	first := day.FirstHour()
	for _, s := range h.After(first) {
		if s.First >= first+HoursPerDay {
			break
		}
		mask |= 1<<min(s.End-first, HoursPerDay) - 1<<max(s.First-first, 0)
	}
	return mask
}

// Has reports whether the mask has an hour, counted from the day's first.
func (m DayMask) Has(hour int) bool { return m>>hour&1 != 0 }

// AppendSpans appends the hours of the mask on a day.
func (m DayMask) AppendSpans(dst []HourSpan, day Day) []HourSpan {
	for first := 0; m>>first != 0; {
		end := first
		for m.Has(end) {
			end++
		}
		if end > first {
			dst = append(dst, HourSpan{day.FirstHour() + Hour(first), day.FirstHour() + Hour(end)})
		}
		first = end + 1
	}
	return dst
}

// From is the span's first millisecond.
func (s HourSpan) From() UnixMilli { return s.First.Start() }

// To is its last.
func (s HourSpan) To() UnixMilli { return s.End.Start() - 1 }

// Horizons are the first milliseconds that a project's retention keeps.
type Horizons struct{ Points, Rollups UnixMilli }

// Earliest is the first that can be read in either form. A rollup is kept whole or not at all.
func (h Horizons) Earliest() UnixMilli {
	return min(h.Points, (h.Rollups + MillisPerHour - 1).Hour().Start())
}
