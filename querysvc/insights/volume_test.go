package insights

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestOnlyALargeProjectIsSampled(t *testing.T) {
	const hour = schema.MillisPerHour
	hours, _ := sample(0, 24*hour-1, 100_000)
	assert.Nil(t, hours)
	hours, scale := sample(0, 24*hour-1, 1_000_000)
	assert.Equal(t, []schema.Hour{4, 12, 20}, hours)
	assert.Equal(t, 8.0, scale)
	hours, scale = sample(hour/2, 6*hour+hour/2-1, 9_000_000)
	assert.Equal(t, []schema.Hour{2, 4}, hours)
	assert.Equal(t, 3.0, scale)
}
