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
	placed      uint64
	values      []float64
	plainChains []plainChain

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
		if done, err := f.foldPlain(runs, reading, monotonic); done || err != nil {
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

// plainChain is some of the flat samples, from first up to end. The first rises from base.
type plainChain struct {
	Head
	first, end int32
	base       float64
}

// foldPlain fills the values, unless it reports false.
func (f *Folder) foldPlain(runs []series.Run, reading Reading, monotonic bool) (done bool, err error) {
	if !f.flat.Join(runs, reading.lane, false) {
		return false, nil
	}
	function := reading.Function
	if reading.Increments {
		function = Sum
	}
	a := f.applier(function)
	// Deltas come after all other chains.
	if !reading.Increments || runs[0].Flags&schema.OwnIncrement != 0 {
		a.Apply(f.values, &f.flat.Samples)
		return true, nil
	}
	if runs[len(runs)-1].Flags&schema.OwnIncrement != 0 || !f.findPlainChains(runs, monotonic) {
		return false, nil
	}
	values, chains := f.flat.Values, f.plainChains
	for i := range chains {
		if whole, err := f.CountsWhole(chains[i].Head); err != nil {
			return true, err
		} else if !whole {
			chains[i].base = values[chains[i].first]
		}
	}
	// While a chain never falls, its increments add up to the difference of their ends.
	a.place(&f.flat.Samples)
	for i, w := range a.windows {
		if w.first == w.end {
			f.values[i] = Absent
			continue
		}
		for chains[0].end <= w.first {
			chains = chains[1:]
		}
		c := &chains[0]
		before := c.base
		if w.first > c.first {
			before = values[w.first-1]
		}
		sum := values[min(w.end, c.end)-1] - before
		for next := 1; c.end < w.end; next++ {
			c = &chains[next]
			sum += values[min(w.end, c.end)-1] - c.base
		}
		f.values[i] = sum
	}
	return true, nil
}

// findPlainChains divides the flat samples, and reports whether each chain is finite and has no reset.
func (f *Folder) findPlainChains(runs []series.Run, monotonic bool) bool {
	f.plainChains = f.plainChains[:0]
	for at := int32(0); len(runs) > 0; {
		first, own := at, 0
		for ; own < len(runs) && runs[own].Start == runs[0].Start; own++ {
			at += int32(len(runs[own].Offsets))
		}
		if !f.flat.Rise && !isSteady(f.flat.Values[first:at], monotonic) {
			return false
		}
		f.plainChains, runs = append(f.plainChains, plainChain{Head: headOf(runs[:own]), first: first, end: at}), runs[own:]
	}
	return true
}

func isSteady(values []float64, monotonic bool) bool {
	before := -math.MaxFloat64
	for _, v := range values {
		if !(v >= before && v <= math.MaxFloat64) {
			return false
		} else if monotonic {
			before = v
		}
	}
	return true
}
