package retention

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
)

const day = 24 * time.Hour

func days(points, rollups int) Policy {
	return Policy{model.Duration(time.Duration(points) * day), model.Duration(time.Duration(rollups) * day)}
}

func TestAShorteningWaitsForTheGracePeriod(t *testing.T) {
	state := onDisk{Kept: days(30, 30)}
	for i, c := range []struct {
		hours        int
		policy, kept Policy
	}{
		{0, days(7, 90), days(30, 90)}, {23, days(7, 90), days(30, 90)},
		{24, days(1, 90), days(30, 90)}, {47, days(1, 90), days(30, 90)},
		{48, days(30, 90), days(30, 90)},
		{49, days(1, 90), days(30, 90)}, {73, days(1, 90), days(1, 90)},
	} {
		state.follow(c.policy, time.Duration(c.hours)*time.Hour)
		assert.Equal(t, c.kept, state.Kept, i)
	}
}

func TestExpiryFollowsAJumpOfTheClockSlowly(t *testing.T) {
	start := time.Unix(1e9, 0)
	c := clock{}.advance(start, 0).advance(start.Add(time.Hour), time.Hour)
	assert.Equal(t, start.Add(time.Hour), c.Trusted)
	c = c.advance(start.AddDate(500, 0, 0), time.Hour)
	assert.Equal(t, clock{start.Add(5 * time.Hour), 2 * time.Hour}, c)
	assert.Equal(t, c.Trusted, c.advance(time.Unix(0, 0), time.Hour).Trusted, "a clock that is behind is not remembered")
}
