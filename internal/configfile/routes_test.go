package configfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBadRoutesNameTheLineAndTheCause(t *testing.T) {
	t.Parallel()
	for route, want := range map[string]string{
		"{metrics: [a]}":                   "a route needs an action",
		"{drop: false}":                    "a route needs an action",
		"{drop: true, to: a/b}":            "a route that drops cannot also",
		"{drop: [pod]}":                    "drop needs true or false here",
		"{metrics: [], drop: true}":        "metrics and match cannot be empty",
		"{metrics: , drop: true}":          "metrics and match cannot be empty",
		"{match: [], drop: true}":          "metrics and match cannot be empty",
		"{to: 'a/b#raw'}":                  `to: "b#raw" is not a valid`,
		"{to: a/*}":                        `to: "*" is not a valid`,
		"{to: [a/b, a/c]}":                 "to needs GROUP/PROJECT",
		"{window: 30m}":                    "window says how long points stay hot, and is one of short, long",
		"{match: [env], window: short}":    `match: "env": expected a key`,
		"{metric: [a], to: b}":             `"metric" is not a key of a route; there are metrics, match, to, drop, window`,
		"{match: ['a=~\"(\"'], to: other}": "match: ",
	} {
		for _, section := range []string{"#\n#\nroutes:", "tenants:\n a:\n  routes:", "projects:\n a/b:\n  routes:"} {
			_, err := parse([]byte(section+"\n  - "+route), nil)
			assert.ErrorContains(t, err, "line 4: "+want, route)
		}
	}
}
