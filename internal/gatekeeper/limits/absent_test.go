package limits

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestMadeUpProjectsCostOthersNothing(t *testing.T) {
	k, quiet := NewKeeper(Settings{}, nil), schema.Project{Tenant: "quiet", Name: "web"}
	k.Exists = func(p schema.Project) bool { return p == quiet }
	k.Note(quiet, Refusal{Limit: Malformed})
	for i := range maxRefusedProjects + 10 {
		project := schema.Project{Tenant: "loud", Name: strconv.Itoa(i)}
		require.NoError(t, k.AdmitQuery([]schema.Project{project}))
		k.Note(project, Refusal{Limit: Malformed})
	}
	require.Len(t, k.projects, 1)
	require.Len(t, k.Refusals(quiet), 1)
}
