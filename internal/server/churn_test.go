package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAShortRangeSelectsNoPodsOfOtherHours(t *testing.T) {
	t.Parallel()
	const project, noon = "shop/web", 12 * 3600
	h := start(t, withCache, withConfigText(t, "limits: {query_series: 5}"))
	db := h.connect(t)
	h.write(t, project, pods(60, 0, 20)...)
	requirePods := func(want string) {
		t.Helper()
		assert.Equal(t, []string{"{} " + want}, h.instant(t, project, "43260", "sum(up)"))
		assert.Equal(t, []string{"up 43260:" + want}, h.run(t, db, project, "query max up across:sum start:43200 end:43260"))
	}
	h.write(t, project, pods(noon+30, 20, 23)...)
	requirePods("3")
	// This describes nothing new.
	h.write(t, project, pods(noon+30, 0, 1)...)
	requirePods("4")
}
