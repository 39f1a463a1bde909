package lake

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/apache/iceberg-go"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake/columnar"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	formatVersion = 2
	// hourField is the id that Iceberg gives a table's first partition field.
	hourField       = 1000
	projectProperty = "gaugehouse.project"
	microsPerMilli  = 1000
)

func tableSchema() *iceberg.Schema {
	types := [...]iceberg.Type{
		columnar.Text: iceberg.PrimitiveTypes.String, columnar.Fixed16: iceberg.FixedTypeOf(16),
		columnar.Int: iceberg.PrimitiveTypes.Int32, columnar.Long: iceberg.PrimitiveTypes.Int64,
		columnar.Timestamp: iceberg.PrimitiveTypes.TimestampTz, columnar.Double: iceberg.PrimitiveTypes.Float64,
	}
	var all []iceberg.NestedField
	for _, f := range fields {
		field := iceberg.NestedField{ID: f.ID, Name: f.Name, Type: types[f.Kind], Required: f.Shape == columnar.Repeating || f.Shape == columnar.Required}
		if f.Shape == columnar.List {
			field.Type = &iceberg.ListType{ElementID: f.ElementID, Element: field.Type, ElementRequired: true}
		}
		all = append(all, field)
	}
	return iceberg.NewSchema(0, all...)
}

func partitionSpec() iceberg.PartitionSpec {
	return iceberg.NewPartitionSpec(iceberg.PartitionField{
		SourceIDs: []int{fields[timeColumn].ID}, FieldID: hourField, Name: "time_hour", Transform: iceberg.HourTransform{},
	})
}

// metadata is a table's metadata file. The library's type for it would bring a query engine into the binary.
// It names only the current snapshot, so that what a delete took cannot be read at an earlier one.
type metadata struct {
	FormatVersion   int                     `json:"format-version"`
	UUID            string                  `json:"table-uuid"`
	Location        string                  `json:"location"`
	LastSequence    int64                   `json:"last-sequence-number"`
	LastUpdated     int64                   `json:"last-updated-ms"`
	LastColumn      int                     `json:"last-column-id"`
	CurrentSchema   int                     `json:"current-schema-id"`
	Schemas         []*iceberg.Schema       `json:"schemas"`
	DefaultSpec     int                     `json:"default-spec-id"`
	Specs           []iceberg.PartitionSpec `json:"partition-specs"`
	LastPartition   int                     `json:"last-partition-id"`
	DefaultOrder    int                     `json:"default-sort-order-id"`
	Orders          []sortOrder             `json:"sort-orders"`
	Properties      map[string]string       `json:"properties"`
	CurrentSnapshot int64                   `json:"current-snapshot-id"`
	Refs            map[string]reference    `json:"refs"`
	Snapshots       []snapshot              `json:"snapshots"`
	SnapshotLog     []moment                `json:"snapshot-log"`
}

// sortOrder is always none: Iceberg cannot say that ids are sorted as unsigned.
type sortOrder struct {
	ID     int         `json:"order-id"`
	Fields [0]struct{} `json:"fields"`
}

type reference struct {
	Snapshot int64  `json:"snapshot-id"`
	Type     string `json:"type"`
}

type moment struct {
	ID   int64 `json:"snapshot-id"`
	Time int64 `json:"timestamp-ms"`
}

type snapshot struct {
	moment
	Sequence     int64             `json:"sequence-number"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	Schema       int               `json:"schema-id"`
}

func (l *Lake) metadataOf(project schema.Project, s *state, operation string) metadata {
	var rows, size int64
	for _, f := range s.files {
		rows, size = rows+f.Rows, size+f.Bytes
	}
	columns, now := tableSchema(), moment{s.snapshot, s.updated.UnixMilli()}
	return metadata{
		FormatVersion: formatVersion, UUID: s.uuid, Location: l.Location(project), LastSequence: s.sequence, LastUpdated: now.Time,
		LastColumn: columns.HighestFieldID(), Schemas: []*iceberg.Schema{columns},
		Specs: []iceberg.PartitionSpec{partitionSpec()}, LastPartition: hourField, Orders: []sortOrder{{}},
		// Iceberg's vectorised reader for Spark lacks some of Parquet's encodings.
		Properties:      map[string]string{projectProperty: project.String(), "read.parquet.vectorization.enabled": "false"},
		CurrentSnapshot: s.snapshot, Refs: map[string]reference{"main": {s.snapshot, "branch"}}, SnapshotLog: []moment{now},
		Snapshots: []snapshot{{moment: now, Sequence: s.sequence, ManifestList: l.Root + "/" + s.manifestList, Summary: map[string]string{
			"operation": operation, "total-records": fmt.Sprint(rows), "total-files-size": fmt.Sprint(size), "total-data-files": fmt.Sprint(len(s.files)),
			"total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0",
		}}},
	}
}

func bound(n int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }

// encodeManifest lists files for a state's commit.
func (l *Lake) encodeManifest(key string, s *state, files []File) (iceberg.ManifestFile, []byte, error) {
	spec, time, metric := partitionSpec(), fields[timeColumn].ID, fields[metricIDColumn].ID
	var entries []iceberg.ManifestEntry
	for _, f := range files {
		builder, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, l.Root+"/"+f.Key, iceberg.ParquetFile,
			map[int]any{hourField: int32(f.hour())}, nil, nil, f.Rows, f.Bytes)
		if err != nil {
			return nil, nil, err
		}
		builder.ValueCounts(map[int]int64{time: f.Rows, metric: f.Rows}).NullValueCounts(map[int]int64{time: 0, metric: 0}).
			LowerBoundValues(map[int][]byte{time: bound(int64(f.From) * microsPerMilli), metric: bound(f.leastMetric)}).
			UpperBoundValues(map[int][]byte{time: bound(int64(f.To+1)*microsPerMilli - 1), metric: bound(f.mostMetric)})
		status := iceberg.EntryStatusEXISTING
		if f.snapshot == s.snapshot {
			status = iceberg.EntryStatusADDED
		}
		entries = append(entries, iceberg.NewManifestEntry(status, &f.snapshot, &f.sequence, &f.sequence, builder.Build()))
	}
	var content bytes.Buffer
	manifest, err := iceberg.WriteManifest(l.Root+"/"+key, &content, formatVersion, spec, tableSchema(), s.snapshot, entries)
	return manifest, content.Bytes(), err
}

// decodeManifest takes the files to be in the table's folder, wherever that was when they were written.
func decodeManifest(t *table, manifest iceberg.ManifestFile, content []byte) (files []File, err error) {
	entries, err := iceberg.ReadManifest(manifest, bytes.NewReader(content), true)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		data := entry.DataFile()
		lower, upper, time, metric := data.LowerBoundValues(), data.UpperBoundValues(), fields[timeColumn].ID, fields[metricIDColumn].ID
		var bounds []int64
		for _, stored := range [...][]byte{lower[time], upper[time], lower[metric], upper[metric]} {
			if len(stored) != 8 || data.ContentType() != iceberg.EntryContentData {
				return nil, columnar.ErrDamaged
			}
			bounds = append(bounds, int64(binary.LittleEndian.Uint64(stored)))
		}
		files = append(files, File{
			Key: t.keyIn(dataFolder, data.FilePath()), Rows: data.Count(), Bytes: data.FileSizeBytes(),
			From: schema.UnixMilli(schema.FloorDiv(bounds[0], microsPerMilli)), To: schema.UnixMilli(schema.FloorDiv(bounds[1], microsPerMilli)),
			leastMetric: bounds[2], mostMetric: bounds[3], snapshot: entry.SnapshotID(), sequence: entry.SequenceNum(),
		})
	}
	return files, nil
}
