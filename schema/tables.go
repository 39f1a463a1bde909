package schema

// The tables, whose columns the migrations describe.
const (
	FamiliesTable      = "families"
	MetricsTable       = "metrics"
	ResourcesTable     = "resources"
	SeriesTable        = "series"
	PointsTable        = "points"
	DistributionsTable = "distributions"
	ExemplarsTable     = "exemplars"
)

// Tables lists points before the metadata that must outlive them.
var Tables = [...]string{PointsTable, DistributionsTable, ExemplarsTable, SeriesTable, ResourcesTable, MetricsTable, FamiliesTable}
