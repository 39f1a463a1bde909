package otlpreceiver

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"gitlab.com/gaugehouse/gaugehouse/collector/payload"
)

// rawStream is the part of grpc-go's transport stream that RecvMsg is built on.
// RecvMsg buffers and decompresses a whole message before any codec sees it,
// outside our budget. These methods are not in grpc-go's stable API; every gRPC
// test fails if they change.
type rawStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
}

// openMessage returns the call's one message, still compressed and unread.
func openMessage(ctx context.Context) (request, error) {
	stream, ok := grpc.ServerTransportStreamFromContext(ctx).(rawStream)
	if !ok {
		return request{}, unavailable.because(errors.New("this server was built with an unsupported version of grpc-go"))
	}
	m := &message{stream: stream}
	if err := stream.ReadMessageHeader(m.header[:]); err != nil {
		return request{}, interrupted(err)
	}
	m.left = int64(binary.BigEndian.Uint32(m.header[1:]))
	req := request{body: m, length: m.left}
	if compressed := m.header[0] != 0; compressed {
		var err error
		if req.compression, err = payload.ParseCompression(stream.RecvCompress()); err != nil {
			return request{}, unsupported.because(err)
		}
	}
	return req, nil
}

// message reads the bytes of one gRPC message.
type message struct {
	stream rawStream
	header [5]byte // a flag for compression, then the length
	left   int64
}

func (m *message) Read(p []byte) (int, error) {
	if m.left == 0 {
		switch err := m.stream.ReadMessageHeader(m.header[:]); {
		case errors.Is(err, io.EOF):
			return 0, io.EOF
		case err == nil:
			return 0, errors.New("the call has more than one message")
		default:
			return 0, interrupted(err)
		}
	}
	// The stream gathers all that is asked of it, and widens its window to match.
	frames, err := m.stream.Read(int(min(int64(len(p)), m.left, streamWindow/4)))
	if err != nil {
		return 0, interrupted(err)
	}
	defer frames.Free()
	n := frames.CopyTo(p)
	m.left -= int64(n)
	return n, nil
}

func interrupted(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the call ends before its message does")
	}
	return unavailable.because(err)
}
