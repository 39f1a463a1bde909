package limits

import (
	"math"
	"time"
)

// useWindow is the time over which the use of a rate is averaged.
const useWindow = time.Minute

// bucket is a token bucket that can run into debt, so that no request is too
// large for it. It counts what is spent, so the zero one is full.
type bucket struct {
	spent float64
	// used is what was taken, fading over useWindow.
	used float64
	at   time.Time
}

// advance pays back at a rate, of which 0 is no limit.
func (b *bucket) advance(now time.Time, rate int64) {
	if elapsed := now.Sub(b.at).Seconds(); elapsed > 0 {
		b.spent = max(b.spent-elapsed*float64(rate), 0)
		b.used *= math.Exp(-elapsed / useWindow.Seconds())
		b.at = now
	}
	if rate == 0 {
		b.spent = 0
	}
}

func (b *bucket) take(amount int64) {
	b.spent += float64(amount)
	b.used += float64(amount)
}

// debt is positive while more is spent than the burst holds.
func (b *bucket) debt(rate int64, burst float64) float64 {
	if rate == 0 {
		return 0
	}
	return b.spent - float64(rate)*burst
}

func (b *bucket) perSecond() float64 { return b.used / useWindow.Seconds() }
