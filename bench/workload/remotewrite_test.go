package workload

import (
	"testing"

	"github.com/VictoriaMetrics/easyproto"
	"github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"
)

// fields returns each occurrence of a field that holds a message or a string.
func fields(t *testing.T, message []byte, number uint32) (found [][]byte) {
	t.Helper()
	for len(message) > 0 {
		var field easyproto.FieldContext
		var err error
		message, err = field.NextField(message)
		require.NoError(t, err)
		if data, ok := field.Bytes(); ok && field.FieldNum == number {
			found = append(found, data)
		}
	}
	return found
}

func TestRemoteWriteIsBatchedAndLabelledAsByPrometheus(t *testing.T) {
	batches := encode(t, Spec{Start: small.Start, Pods: 20, Exports: 1}, Encoding{RemoteWrite: true})[0]
	require.Len(t, batches, 2)
	request, err := snappy.Decode(nil, batches[1].Body)
	require.NoError(t, err)
	series := fields(t, request, 1)
	require.Len(t, series, 2000)

	var names []string
	labels := map[string]string{}
	for _, label := range fields(t, series[0], 1) {
		name := string(fields(t, label, 1)[0])
		names, labels[name] = append(names, name), string(fields(t, label, 2)[0])
	}
	require.Len(t, names, 17)
	require.IsIncreasing(t, names)
	require.Subset(t, labels, map[string]string{"__name__": "cpu_seconds_total", "state": "user",
		"service_name": "service-10", "job": "team-2/service-10", "instance": labels["service_instance_id"]})
	require.Len(t, fields(t, series[0], 2), 1)
}
