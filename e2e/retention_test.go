package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRetentionCommands(t *testing.T) {
	t.Parallel()
	s := serveShared(t, "--rollup-retention", "60d", "--config", writeYAML(t, "tenants: {shop: {retention: 90d}}\n"))
	run := func(code int, arguments ...string) string {
		p := launch(t, binary, append(arguments, "--url", s.http)...)
		require.Equal(t, code, p.exitCode(t), p.output("stderr"))
		return p.output("stdout") + p.output("stderr")
	}
	run(0, "project", "create", "shop/web")
	require.Regexp(t, `(?s)\* +30d +60d .*shop/\* +90d +90d .*shop/web +90d +90d `, run(0, "retention", "list"))
	require.Regexp(t, `shop/web +3d +1y `, run(0, "retention", "set", "shop/web", "--points", "3d", "--rollups", "1y"))
	require.Contains(t, run(1, "retention", "set", "shop/*", "--points", "30m"), "m is minutes")
	require.Regexp(t, `shop/web +90d +90d `, run(0, "retention", "reset", "shop/web"))
	require.Contains(t, run(0, "retention", "expire"), "freed")
}
