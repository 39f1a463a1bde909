package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

// Each must be refused for its size, long before it would be for its time.
func TestOverLargePromQLIsRefused(t *testing.T) {
	t.Parallel()
	h := start(t, hotSince(epoch-20*day))
	const project = "large/a"
	var points []point
	for i := range 5000 {
		points = append(points, gaugeAt("x", 0, 1, attribute{"i", fmt.Sprint(i)}))
	}
	h.write(t, project, points...)
	for _, query := range []string{
		"last_over_time(x[1d])",
		"max_over_time(x[10y:1ms])",
		"max_over_time(vector(1)[10y:1ms] @ 0)",
		"max_over_time(max_over_time(x[10y:1m])[1m:1ms])",
		"max_over_time(max_over_time(x[1m:1ms])[10y:1d])",
	} {
		t.Run(query, func(t *testing.T) {
			reply := h.call(t, project, "query_range", url.Values{
				"query": {query}, "start": {unixSeconds(t, "0")}, "end": {unixSeconds(t, "10999")}, "step": {"1"}, "timeout": {"10"},
			})
			var got struct{ Status, ErrorType, Error string }
			require.NoError(t, json.Unmarshal([]byte(reply.body), &got))
			assert.Equal(t, []any{http.StatusUnprocessableEntity, "error", "execution"}, []any{reply.status, got.Status, got.ErrorType}, got.Error)
			assert.Regexp(t, "too large|query_memory", got.Error)
		})
	}
}

func TestAClientThatGoesAwayStopsItsPromQLInClickHouse(t *testing.T) {
	t.Parallel()
	h := start(t)
	db := h.connect(t)
	const project = "gone/a"
	h.write(t, project, gaugeAt("x", 0, 1))
	h.operate(t, "flush")
	// With this setting a read of points never ends.
	endless := url.Values{"additional_table_filters": {"{'points':'hour IN (SELECT toInt32(number % 2 + sleep(0.01)) FROM system.numbers)'}"}}
	h.restart(t, func(cfg *server.Config) { cfg.ClickHouse += "?" + endless.Encode() })
	isReading := func() bool {
		return selectRows(t, db, `SELECT 1 FROM system.processes
			WHERE current_database = currentDatabase() AND query_id != queryID() AND match(query, 'FROM points\\b') AND elapsed > 0.1`, nil) != nil
	}
	// The second is for Prometheus's engine.
	for _, query := range []string{"sum(x)", "timestamp(x)"} {
		ctx, leave := context.WithCancel(t.Context())
		form := url.Values{"query": {query}, "time": {unixSeconds(t, "0")}}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+h.Addresses().HTTP+"/api/v1/query?"+form.Encode(), nil)
		require.NoError(t, err)
		request.Header.Set("X-Scope-OrgID", project)
		ended := make(chan error, 1)
		go func() {
			reply, err := http.DefaultClient.Do(request)
			if err == nil {
				text, _ := io.ReadAll(reply.Body)
				err = errors.Join(fmt.Errorf("it was answered: %s", text), reply.Body.Close())
			}
			ended <- err
		}()
		require.Eventually(t, func() bool { return len(ended) > 0 || isReading() }, time.Minute, 10*time.Millisecond, query)
		leave()
		require.ErrorIs(t, <-ended, context.Canceled)
		// The query's own timeout is longer.
		require.Eventually(t, func() bool { return !isReading() }, time.Minute, 10*time.Millisecond, query)
	}
}
