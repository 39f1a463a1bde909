package schema

// Family is what a Prometheus sender says about the verbatim metrics of one
// name. It is only shown, and is no part of any series.
type Family struct {
	// Type is Prometheus's word for it, such as "counter" or "gaugehistogram".
	Name, Type, Unit, Help []byte
	// Seen is when it was said.
	Seen UnixMilli
}
