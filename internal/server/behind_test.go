package server_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

func TestAFailedRepairKeepsOnlyItsProjectStagedAndIsMadeAfterARestart(t *testing.T) {
	t.Parallel()
	const rule = "{aggregations: [{metrics: [heap], drop: [worker]}]}"
	h := start(t, withConfigText(t, "projects: {bank/web: "+rule+", shop/web: "+rule+"}"))
	db, a, b := h.connect(t), attribute{"worker", "a"}, attribute{"worker", "b"}
	alter := func(change string) {
		require.NoError(t, db.Run(t.Context(), storage.Statement{SQL: "ALTER TABLE staged_points " + change, EachShard: true}, nil, nil))
	}
	alter("ADD CONSTRAINT refuse CHECK NOT has(values, 100)")
	h.write(t, "bank/web", gaugeAt("heap", 10, 100, a))
	// After a restart these are late, and their repair ends at the hour of the point that is set aside.
	h.restart(t)
	h.write(t, "bank/web", gaugeAt("heap", 20, 1, b))
	h.write(t, "bank/web", gaugeAt("heap", 7210, 7, b))
	h.write(t, "shop/web", gaugeAt("heap", 7210, 8, b))
	reply := post(t, h.Addresses().HTTP+"/-/lake", nil)
	require.Equal(t, http.StatusServiceUnavailable, reply.status)
	require.Contains(t, reply.body, "aggregates of bank/web")
	require.Empty(t, selectRows(t, db, "SELECT project FROM staged_points WHERE project != 'bank/web#raw'", nil))

	h.stop(t)
	alter("DROP CONSTRAINT refuse")
	h.restart(t)
	highest := query{function: "max", across: "max", filters: []filter{named("heap")}, end: 7260, step: 60}
	require.Equal(t, []string{"heap 60:100 7260:7"}, h.lines(t, "bank/web", highest))
	h.operate(t, "lake")
	require.Empty(t, selectRows(t, db, "SELECT project FROM staged_points", nil))
}
