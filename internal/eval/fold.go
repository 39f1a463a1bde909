package eval

// Cell is a fold of some values. With a Weight of 0 it is empty.
type Cell struct {
	Value Number
	// Weight counts the values, and is what a mean divides by.
	Weight float64
}

// Fold is a way to make one value of many that gives the same result in any
// grouping, so that ClickHouse can fold buckets and Go can fold those.
type Fold uint8

// The folds. Least and Greatest pass over NaN unless there is nothing else.
const (
	Total Fold = iota
	Least
	Greatest
	Latest
)

// Merge folds a cell with one that comes after it.
func (f Fold) Merge(a, b Cell) Cell {
	switch {
	case b.Weight == 0:
		return a
	case a.Weight == 0:
		return b
	case f == Total:
		a.Value = a.Value.Add(b.Value)
	case f == Latest, a.Value.isNaN(), f == Least && b.Value.less(a.Value), f == Greatest && a.Value.less(b.Value):
		a.Value = b.Value
	}
	a.Weight += b.Weight
	return a
}

// SQL returns the aggregate function that does the same. That of Latest needs
// its values in order.
func (f Fold) SQL() string {
	return [...]string{Total: "sum", Least: "min", Greatest: "max", Latest: "anyLast"}[f]
}
