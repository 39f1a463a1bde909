package ingester

import "time"

// ClickHouse's cost is mostly for each row, and a row is one series in one
// insert. So the more series are being written, the longer it pays to wait.
const (
	// A buffer waits minDelay, and delayPerPoint for each point in it, up to maxDelay.
	// So it goes within seconds below about 1,000 points a second.
	minDelay      = 2 * time.Second
	delayPerPoint = time.Millisecond
	maxDelay      = 5 * time.Minute

	// A batch is full at pointsPerRow for each row of the batch before, within bounds.
	pointsPerRow   = 24
	minBatchPoints = 2 << 20
	maxBatchPoints = 8 << 20
	// maxBatchEntryBytes is a full batch of large points, such as histograms.
	maxBatchEntryBytes = 192 << 20
	// maxBatchMemory ends a batch, however much is waiting.
	maxBatchMemory = 512 << 20
)

// due returns how long the next flush can wait, and false if there is nothing to flush.
func (b *backlog) due(now time.Time) (time.Duration, bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch {
	case b.newest <= b.releasedThrough:
		return 0, false
	case b.wanted > b.releasedThrough, b.points >= b.fullAt, b.bytes >= maxBatchEntryBytes:
		return 0, true
	}
	return b.since.Add(min(minDelay+time.Duration(b.points)*delayPerPoint, maxDelay)).Sub(now), true
}

// sizeFor sets the size of a full batch from the rows of the last one.
func (b *backlog) sizeFor(rows int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.fullAt = min(max(int64(rows)*pointsPerRow, minBatchPoints), maxBatchPoints)
}

// mostPoints ends a batch that is past full, where more would save less than its memory costs.
func (b *backlog) mostPoints() int64 {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return min(b.fullAt*3/2, maxBatchPoints)
}
