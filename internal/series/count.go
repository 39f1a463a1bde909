package series

import "iter"

// Points counts those of all the batch's runs.
func (b *Batch) Points() (count int64) {
	for i := range b.runs {
		count += int64(len(b.runs[i].Offsets))
	}
	return count
}

// All yields each run with its place, before the batch is sorted.
func (b *Batch) All() iter.Seq2[int, *Run] {
	return func(yield func(int, *Run) bool) {
		for i := 0; i < len(b.runs) && yield(int(b.places[i]), &b.runs[i]); {
			i++
		}
	}
}
