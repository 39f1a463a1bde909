package workload

import (
	"bytes"
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"golang.org/x/sync/errgroup"
)

const (
	podsPerRequest = 25
	// podsPerRemoteWrite makes 2,000 samples, which is Prometheus's default batch.
	podsPerRemoteWrite = 10
	// A streamed request has 60,000 points of the plain fleet.
	podsPerStreamed, exportsPerStreamed = 5, 60
)

// encoder adds one export of the slots in [from, to) to dst, as protobuf.
type encoder interface {
	appendRequest(dst []byte, from, to, export int) []byte
}

// Encoding says how request bodies are written. The zero value is plain OTLP protobuf.
type Encoding struct {
	JSON     bool
	Gzip     bool
	Shuffled bool // every request has its attributes in a new order
	// RemoteWrite is Prometheus remote write 1.0, of a fleet without histograms. It goes with no other field.
	RemoteWrite bool
}

// Request is one export of a batch of pods.
type Request struct {
	Body    []byte
	Project string
	Due     time.Time // of its newest point
	// Write, if set, stands in for Body, which it appends to a buffer.
	Write func(dst []byte) []byte
}

// Requests encodes the whole run, indexed by export and then by batch of pods.
func (f *Fleet) Requests(ctx context.Context, encoding Encoding) ([][]Request, error) {
	size := podsPerRequest
	if encoding.RemoteWrite {
		size = podsPerRemoteWrite
	}
	if f.Tenants {
		size = 1
	}
	requests := make([][]Request, f.Exports)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for export := range requests {
		group.Go(func() error {
			encoder := f.encoder(encoding, export)
			var protobuf []byte
			for from := 0; from < f.Pods && ctx.Err() == nil; from += size {
				to := min(from+size, f.Pods)
				protobuf = encoder.appendRequest(protobuf[:0], from, to, export)
				body, err := encoding.body(protobuf)
				if err != nil {
					return err
				}
				last := f.podAt(to-1, export)
				due := time.Unix(0, last.times[export-last.firstExport])
				requests[export] = append(requests[export], Request{Body: body, Project: f.Project(from), Due: due})
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return requests, nil
}

// Stream returns the exports from first on as large requests of plain protobuf, to be written as they
// are sent. They are indexed by time and then by batch of pods, which must share a project.
func (f *Fleet) Stream(first int) (requests [][]Request) {
	encoders := &sync.Pool{New: func() any { return &protobufEncoder{fleet: f} }}
	for begin := first; begin < f.Exports; begin += exportsPerStreamed {
		var batches []Request
		for from := 0; from < f.Pods; from += podsPerStreamed {
			batches = append(batches, Request{Project: f.Project(from), Write: func(dst []byte) []byte {
				encoder := encoders.Get().(*protobufEncoder)
				defer encoders.Put(encoder)
				// Protobuf messages that follow each other are one message.
				for export := begin; export < min(begin+exportsPerStreamed, f.Exports); export++ {
					dst = encoder.appendRequest(dst, from, min(from+podsPerStreamed, f.Pods), export)
				}
				return dst
			}})
		}
		requests = append(requests, batches)
	}
	return requests
}

func (f *Fleet) encoder(encoding Encoding, export int) encoder {
	switch {
	case encoding.RemoteWrite:
		return &remoteWriteEncoder{fleet: f}
	case encoding.Shuffled:
		return &protobufEncoder{fleet: f, shuffle: rand.New(rand.NewPCG(^f.Seed, uint64(export)))}
	}
	return &protobufEncoder{fleet: f}
}

// Empty returns a request without points.
func (e Encoding) Empty() (Request, error) {
	body, err := e.body(nil)
	return Request{Body: body, Project: DefaultProject}, err
}

// body keeps no reference to protobuf, and wastes no capacity: a run holds gigabytes of bodies.
func (e Encoding) body(protobuf []byte) ([]byte, error) {
	body := protobuf
	if e.JSON {
		metrics, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(body)
		if err != nil {
			return nil, err
		}
		if body, err = new(pmetric.JSONMarshaler).MarshalMetrics(metrics); err != nil {
			return nil, err
		}
	}
	if e.Gzip {
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		if _, err := w.Write(body); err != nil {
			return nil, err
		}
		if err := w.Close(); err != nil {
			return nil, err
		}
		body = compressed.Bytes()
	}
	if e.RemoteWrite {
		body = snappy.Encode(nil, body)
	}
	return bytes.Clone(body), nil
}
