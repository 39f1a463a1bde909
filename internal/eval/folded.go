package eval

import (
	"context"
	"math"
	"unsafe"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// CellBytes is the memory of a Cell.
const CellBytes = int64(unsafe.Sizeof(Cell{}))

// Folded is what some series of a result add up to.
type Folded struct {
	Reading
	// Across joins the series. It is Sum for one alone.
	Across Function

	Points int64
	// Traits has HasFloats if any point was one.
	Traits schema.Traits
	// Unresolved says that some histograms had no bound in common, so that a percentile is NaN.
	Unresolved bool

	// One of these is used. Tallies are by bucket if the reading is pooled, and otherwise by window.
	cells   []Cell
	tallies []tally
	spread  spread
}

// Reset empties it for another result, and keeps some memory.
func (f *Folded) Reset(reading Reading, across Function) {
	for i := range f.tallies {
		f.tallies[i].reset()
	}
	f.spread.reset()
	*f = Folded{Reading: reading, Across: across, cells: f.cells[:0], tallies: f.tallies[:0], spread: f.spread}
}

func (f *Folded) cellsOf(n int) []Cell {
	if len(f.cells) == 0 {
		f.cells = resized(f.cells, n)
		clear(f.cells)
	}
	return f.cells
}

func (f *Folded) talliesOf(n int) []tally {
	if len(f.tallies) == 0 {
		f.tallies = resized(f.tallies, n)
	}
	return f.tallies
}

// Add takes one series' value for each window.
func (f *Folded) Add(windows []Cell) {
	if !f.Across.IsTally() {
		f.Across.Fold().Merge(f.cellsOf(len(windows)), windows)
		return
	}
	tallies, distinct := f.talliesOf(len(windows)), f.Across == CountDistinct
	for i, cell := range windows {
		if cell.Weight != 0 && !cell.Value.isNaN() {
			tallies[i].add(cell.Value.Float, distinct)
		}
	}
}

// addValues is Add for plain values, which may be Absent.
func (f *Folded) addValues(windows []float64) {
	if !f.Across.IsTally() {
		f.Across.Fold().mergeValues(f.cellsOf(len(windows)), windows)
		return
	}
	tallies, distinct := f.talliesOf(len(windows)), f.Across == CountDistinct
	for i, v := range windows {
		if !math.IsNaN(v) { // Absent is a NaN too.
			tallies[i].add(v, distinct)
		}
	}
}

// AddBuckets takes the buckets of some series whose function commutes with Across. Slide must follow the last.
func (f *Folded) AddBuckets(buckets []Cell) {
	f.Function.Fold().Merge(f.cellsOf(len(buckets)), buckets)
}

// Slide turns what AddBuckets took into windows.
func (f *Folded) Slide(g Grid) {
	if len(f.cells) > 0 {
		f.cells = f.Function.OverWindows(nil, f.cells, g)
	}
}

// Merge adds the series of another, and keeps no reference to it.
func (f *Folded) Merge(other *Folded) {
	f.Points, f.Traits, f.Unresolved = f.Points+other.Points, f.Traits|other.Traits, f.Unresolved || other.Unresolved
	if len(f.cells) == 0 {
		f.cells = append(f.cells, other.cells...)
	} else if len(other.cells) > 0 {
		f.Across.Fold().Merge(f.cells, other.cells)
	}
	for i := range other.tallies {
		f.talliesOf(len(other.tallies))[i].merge(&other.tallies[i], f.Across == CountDistinct)
	}
	f.spread.merge(&other.spread)
}

// WeighBy turns a sum of aggregates into a fold by another function, given how many series each window's sum stands for.
func (f *Folded) WeighBy(counts *Folded, across Function) {
	for i := range f.cells {
		if c := &f.cells[i]; i >= len(counts.cells) || counts.cells[i].Weight == 0 {
			*c = Cell{}
		} else if c.Weight != 0 {
			c.Weight = counts.cells[i].Value.Float
		}
	}
	f.Across = across
}

// FillFrom takes another's cells in the windows where it has none.
func (f *Folded) FillFrom(other *Folded) {
	for i := range min(len(f.cells), len(other.cells)) {
		if f.cells[i].Weight != 0 {
			other.cells[i] = Cell{}
		}
	}
	f.Merge(other)
}

// PoolBytes is about the memory of its tallies and histograms.
func (f *Folded) PoolBytes() (total int64) {
	for i := range f.tallies {
		total += f.tallies[i].bytes()
	}
	return total + f.spread.bytes()
}

// Finish returns the value of each window, with a weight of 1 where there is one, or nil if there is none. A rate
// is finished as an increase. For a heatmap, the value is how many observations there were. It ends the adding.
func (f *Folded) Finish(ctx context.Context, g Grid, hold func(bytes int64) error) ([]Cell, *Bins, error) {
	switch {
	case f.Points == 0:
		return nil, nil, nil
	case f.Function == Heatmap:
		return f.spread.heatmap(ctx, g, hold)
	case f.Buckets && f.Pooled:
		values := make([]float64, g.Windows)
		f.Unresolved = new(merger).percentiles(values, &f.spread, g, f.Level)
		Total.mergeValues(f.cellsOf(g.Windows), values)
	case len(f.tallies) > 0:
		return f.finishTallies(ctx, g)
	default:
		for i, cell := range f.cells {
			if cell.Weight != 0 {
				f.cells[i] = Cell{f.Across.Finish(cell), 1}
			}
		}
	}
	return f.cells, nil, nil
}

func (f *Folded) finishTallies(ctx context.Context, g Grid) ([]Cell, *Bins, error) {
	cells, finisher := f.cellsOf(g.Windows), newFinisher(f.Across)
	for i := range cells {
		first, end := i, i+1
		if f.Pooled {
			first, end = g.Within(i)
		}
		if value := finisher.finish(f.tallies[first:end]); !IsAbsent(value) {
			cells[i] = Cell{Number{Float: value}, 1}
		}
		if ctx.Err() != nil {
			return nil, nil, context.Cause(ctx)
		}
	}
	return cells, nil, nil
}
