package remotewrite

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestTrackerFailsOverAfterSilence(t *testing.T) {
	var tracker Tracker
	for _, step := range []struct {
		second  int
		replica string
		kept    bool
	}{
		{0, "a", true}, {1, "b", false}, {25, "a", true}, {31, "b", false}, {55, "b", false},
		{56, "b", true}, {57, "a", false}, {80, "b", true}, {100, "a", false}, {1000, "a", true},
	} {
		kept, err := tracker.keeps(target.Project, []byte("east"), []byte(step.replica), now.Add(time.Duration(step.second)*time.Second))
		require.NoError(t, err)
		require.Equal(t, step.kept, kept, "%+v", step)
	}
}

func TestTrackerIsBounded(t *testing.T) {
	var tracker Tracker
	hear := func(project, cluster int, at time.Time) error {
		_, err := tracker.keeps(schema.Project{Name: strconv.Itoa(project)}, []byte(strconv.Itoa(cluster)), []byte("a"), at)
		return err
	}
	for i := range maxClusters {
		if i == maxProjectClusters {
			require.Equal(t, errProjectClusters, hear(0, -1, now))
		}
		require.NoError(t, hear(i/maxProjectClusters, i, now))
	}
	require.Equal(t, errClusters, hear(-1, 0, now))
	require.NoError(t, hear(0, 0, now), "a known cluster is still heard")
	require.NoError(t, hear(-1, 0, now.Add(Failover+time.Second)))
	require.Len(t, tracker.projects, 1)
}
