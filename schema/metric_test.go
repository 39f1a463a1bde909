package schema

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func descriptorOf(m Metric) Descriptor {
	return AppendDescriptor(nil, m.Type, []byte(m.Name), []byte(m.Unit), []byte(m.Description), m.Metadata)
}

func TestPrometheusName(t *testing.T) { // L6
	for want, m := range map[string]Metric{
		"io_read_bytes_total":    {Type: Counter, Name: "io.read", Unit: "By"},
		"req_total":              {Type: Counter, Name: "req.total", Unit: "{req}"},
		"cpu_use_ratio":          {Type: Gauge, Name: "cpu.use", Unit: "1"},
		"lag_seconds":            {Type: Gauge, Name: "lag.seconds", Unit: "s"},
		"flow_meters_per_second": {Type: Gauge, Name: "flow", Unit: "m/s"},
		"queue":                  {Type: UpDownCounter, Name: "queue"},
		"...":                    {Type: Gauge, Name: "..."},
	} {
		require.Equal(t, want, m.PrometheusName())
	}
}

func TestDescriptorRoundTrip(t *testing.T) {
	m := Metric{Type: Summary, Name: "lag", Unit: "s", Description: "How far behind", Metadata: setOf("k", "v")}
	require.Equal(t, m, descriptorOf(m).Metric())
}

// Ids and the numbers of the types are stored.
func TestMetricIDsArePinned(t *testing.T) {
	require.Equal(t, []MetricType{1, 2, 3, 4, 5, 6}, []MetricType{Gauge, Counter, UpDownCounter, Histogram, ExponentialHistogram, Summary})
	for _, c := range []struct {
		metric Metric
		want   MetricID
	}{
		{Metric{Type: Gauge, Name: "lag", Unit: "s"}, 0x24d71cee2074d61d},
		{Metric{Type: Gauge, Name: "lag", Unit: "s", Description: "any", Metadata: setOf("k", "v")}, 0x24d71cee2074d61d},
		{Metric{Type: Counter, Name: "lag", Unit: "s"}, 0x792cdd370c9037a4},
		{Metric{Type: Gauge, Name: "lags"}, 0xb778203b8065618},
	} {
		require.Equal(t, c.want, descriptorOf(c.metric).ID(), "%v", c.metric)
	}
}
