package eval

import (
	"math"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Folder computes a JSON query's function for one series after another, from their runs.
type Folder struct {
	Grid Grid
	// CountsWhole says whether the first point of a chain does, or that it cannot tell.
	CountsWhole func(Head) (bool, error)
	// Hold comes before histograms take more memory, and may refuse it.
	Hold func(bytes int64) error

	flat     Flat
	appliers map[Function]*Applier
	// placed is the version of the samples whose buckets are in places.
	placed uint64
	values []float64
	// earlier has the values of a series' chains before the current one.
	earlier []float64

	chains           chainReader
	places           []int32
	buckets, windows []Cell

	terms    []term
	postings []posting
	counts   []float64
	// own is the spread of a series that is not pooled.
	own    spread
	merger merger
}

// Forget must follow anything that overwrites the runs that were folded.
func (f *Folder) Forget() { f.flat.Forget() }

// Fold adds a series to some others. It changes the runs.
func (f *Folder) Fold(into *Folded, runs []series.Run, apart, monotonic bool) error {
	reading := into.Reading
	if runs = f.needed(runs, reading); len(runs) == 0 {
		return nil
	}
	var flags schema.Flags
	for i := range runs {
		flags, into.Points = flags|runs[i].Flags, into.Points+int64(len(runs[i].Offsets)-runs[i].Before(f.Grid.From()+1))
	}
	if flags&schema.Float != 0 {
		into.Traits |= schema.HasFloats
	}
	areIntegers := flags&schema.Float == 0
	switch {
	case reading.Buckets:
		return f.foldHistograms(into, runs, apart, areIntegers)
	case reading.Function.IsTally():
		f.foldTally(into, runs, apart, areIntegers)
		return nil
	case apart && isPlain(runs, reading, areIntegers):
		if done, err := f.foldPlainChains(runs, reading, monotonic); done || err != nil {
			into.addValues(f.values)
			return err
		}
	}
	f.buckets = resized(f.buckets, f.Grid.Buckets())
	clear(f.buckets)
	for c := range f.chains.all(runs, apart, reading, areIntegers) {
		if reading.Increments {
			whole, err := f.CountsWhole(c.Head)
			if err != nil {
				return err
			}
			c.takeIncrements(reading, monotonic, whole)
		}
		first, _ := slices.BinarySearch(c.times, f.Grid.From()+1)
		f.places, f.placed = f.Grid.appendBuckets(f.places[:0], c.times[first:]), 0
		reading.Function.Fold().scatter(f.buckets, f.places, c.cells[first:])
	}
	f.windows = reading.Function.OverWindows(f.windows[:0], f.buckets, f.Grid)
	into.Add(f.windows)
	return nil
}

// needed leaves the points that have the field and lie in the grid, and for increments each run's last before it.
func (f *Folder) needed(runs []series.Run, reading Reading) []series.Run {
	kept := 0
	for i := range runs {
		r := &runs[i]
		first := r.Before(f.Grid.From() + 1)
		if reading.Increments && r.Flags&schema.OwnIncrement == 0 {
			first = max(first-1, 0)
		}
		if r.Keep(first, len(r.Offsets)); len(r.Offsets) == 0 || reading.lane(r) == nil {
			continue
		}
		if kept++; kept <= i {
			runs[kept-1] = *r
		}
	}
	return runs[:kept]
}

// isPlain reports whether runs are of one field, one chain after another, and floats lose nothing that counts.
func isPlain(runs []series.Run, reading Reading, areIntegers bool) bool {
	if reading.Increments && reading.Field != Value {
		return false
	}
	var earlier, size float64
	for i := range runs {
		r := &runs[i]
		if reading.Increments && i > 0 {
			if order := compareChains(runs[i-1], *r); order > 0 {
				return false
			} else if order < 0 {
				earlier, size = earlier+size, 0
			}
		}
		if reading.Function == Sum || r.Flags&schema.OwnIncrement != 0 {
			size += r.Value.Bound() * float64(len(r.Offsets))
		} else {
			size = max(size, 2*r.Value.Bound())
		}
	}
	return !areIntegers || reading.Field != Value || earlier+size < schema.MaxExactInteger
}

var overTime = map[Function]string{
	Sum: "sum_over_time", Avg: "avg_over_time", Min: "min_over_time", Max: "max_over_time", Count: "count_over_time", Last: "last_over_time",
}

// applier also readies the values.
func (f *Folder) applier(function Function) *Applier {
	a := f.appliers[function]
	switch {
	case a != nil:
		return a
	case function.IsPercentile():
		a = NewApplier(RangeFunctions["quantile_over_time"], function.level(), f.Grid, 0)
	case function == CountDistinct:
		a = NewApplier(plain((*Applier).distinct), 0, f.Grid, 0)
	default:
		a = NewApplier(RangeFunctions[overTime[function]], 0, f.Grid, 0)
	}
	if f.appliers == nil {
		f.appliers, f.values = map[Function]*Applier{}, make([]float64, f.Grid.Windows)
	}
	f.appliers[function] = a
	return a
}

// foldTally passes over NaN. One series' points are all at hand, so its own values are exact.
func (f *Folder) foldTally(into *Folded, runs []series.Run, apart, areIntegers bool) {
	flat := &f.flat
	if !apart || !flat.Join(runs, into.lane, false) || slices.ContainsFunc(flat.Values, math.IsNaN) {
		flat.Clear()
		for c := range f.chains.all(runs, apart, into.Reading, areIntegers) {
			for i, cell := range c.cells {
				if !cell.Value.isNaN() {
					flat.Times, flat.Values = append(flat.Times, c.times[i]), append(flat.Values, cell.Value.Float)
				}
			}
		}
	}
	if !into.Pooled {
		a := f.applier(into.Function)
		a.Apply(f.values, &flat.Samples)
		into.addValues(f.values)
		return
	}
	if f.placed != flat.Version {
		f.places, f.placed = f.Grid.appendBuckets(f.places[:0], flat.Times), flat.Version
	}
	tallies, distinct := into.talliesOf(f.Grid.Buckets()), into.Function == CountDistinct
	for i, v := range flat.Values {
		tallies[f.places[i]].add(v, distinct)
	}
}

// foldPlainChains fills the values with the sum of each chain's, unless it reports false.
func (f *Folder) foldPlainChains(runs []series.Run, reading Reading, monotonic bool) (done bool, err error) {
	for f.earlier = f.earlier[:0]; ; f.earlier = append(f.earlier[:0], f.values...) {
		end := len(runs)
		if reading.Increments && compareChains(runs[0], runs[end-1]) != 0 {
			end = slices.IndexFunc(runs, func(r series.Run) bool { return compareChains(runs[0], r) != 0 })
		}
		if !f.flat.Join(runs[:end], reading.lane, false) {
			return false, nil
		}
		if done, err = f.foldPlain(runs[:end], reading, monotonic); !done || err != nil {
			return done, err
		}
		for i, before := range f.earlier {
			if IsAbsent(f.values[i]) {
				f.values[i] = before
			} else if !IsAbsent(before) {
				f.values[i] += before
			}
		}
		if runs = runs[end:]; len(runs) == 0 {
			return true, nil
		}
	}
}

// foldPlain fills the values from the flat samples, unless it reports false.
func (f *Folder) foldPlain(runs []series.Run, reading Reading, monotonic bool) (done bool, err error) {
	function := reading.Function
	if reading.Increments {
		function = Sum
	}
	a := f.applier(function)
	head := headOf(runs)
	if !reading.Increments || head.IsDelta {
		a.Apply(f.values, &f.flat.Samples)
		return true, nil
	}
	// While a chain never falls, its increments add up to the difference of their ends.
	values := f.flat.Values
	for i := 0; !f.flat.Rise && i < len(values); i++ {
		if !(math.Abs(values[i]) <= math.MaxFloat64) || monotonic && i > 0 && values[i] < values[i-1] {
			return false, nil
		}
	}
	whole, err := f.CountsWhole(head)
	base := values[0]
	if whole {
		base = 0
	}
	a.place(&f.flat.Samples)
	for i, w := range a.windows {
		switch w.first {
		case w.end:
			f.values[i] = Absent
		case 0:
			f.values[i] = values[w.end-1] - base
		default:
			f.values[i] = values[w.end-1] - values[w.first-1]
		}
	}
	return true, err
}
