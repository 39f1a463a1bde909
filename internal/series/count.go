package series

// Points counts those of all the batch's runs.
func (b *Batch) Points() (count int64) {
	for i := range b.runs {
		count += int64(len(b.runs[i].Offsets))
	}
	return count
}
