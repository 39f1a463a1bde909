package server_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

const lateEvery = 7

// lateAmong picks some of a history's points in every seventh hour. Those on either side of a histogram's reset
// come on time: without them its count might not fall, and then nobody could tell what it observed.
func lateAmong(all []point, phase int64) func(point) bool {
	type moment struct {
		*series
		time int64
	}
	showsReset := map[moment]bool{}
	for i := 1; i < len(all); i++ {
		if before, p := all[i-1], all[i]; p.series == before.series && len(p.observed) < len(before.observed) {
			showsReset[moment{p.series, before.time}], showsReset[moment{p.series, p.time}] = true, true
		}
	}
	return func(p point) bool {
		return (p.time-epoch+7*day)/hour%lateEvery == phase && p.time/second%3 == 0 && !showsReset[moment{p.series, p.time}]
	}
}

func TestLatePointsHideNoReset(t *testing.T) {
	t.Parallel()
	hidden := func(all []point, isLate func(point) bool) (count int) {
		early := slices.DeleteFunc(slices.Clone(all), isLate)
		for i := 1; i < len(early); i++ {
			if hidesReset(early[i-1], early[i]) {
				count++
			}
		}
		return count
	}
	byCarelessPicks := 0
	for stream := range uint64(10) {
		all := dice{Rand: rand.New(rand.NewPCG(1, stream)), dense: true}.histogramHistory()
		for phase := range int64(lateEvery) {
			assert.Zero(t, hidden(all, lateAmong(all, phase)), "stream %d, phase %d", stream, phase)
		}
		byCarelessPicks += hidden(all, func(p point) bool { return p.time/second%3 == 0 })
	}
	assert.Positive(t, byCarelessPicks)
}
