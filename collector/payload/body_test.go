package payload

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestLargeBodiesLeaveRoomForOrdinaryOnes(t *testing.T) {
	budget := NewBudget()
	large := make([]byte, MaxSize)
	var held []*Body
	fill := func(content []byte) error {
		body := budget.NewBody("shop")
		held = append(held, body)
		return body.Fill(bytes.NewReader(content), int64(len(content)))
	}
	var err error
	for err == nil {
		err = fill(large)
		require.LessOrEqual(t, budget.used.Load(), int64(largeShare))
	}
	require.ErrorIs(t, err, ErrBusy)
	for range 50 {
		require.NoError(t, fill(large[:500<<10]))
	}
	for _, body := range held {
		body.Release()
	}
	require.Zero(t, budget.used.Load())
}

func TestOneTenantLeavesRoomForAnother(t *testing.T) {
	budget := NewBudget()
	for _, size := range []int{MaxSize, 1 << 20, 1 << 12} {
		for budget.NewBody("greedy").Reserve(size) == nil {
		}
	}
	require.EqualValues(t, tenantShare, budget.used.Load())
	other := budget.NewBody("other")
	for other.tenant.Load() > 0 {
		other = budget.NewBody(schema.Tenant(rand.Text()))
	}
	require.NoError(t, other.Reserve(MaxSize))
}

func TestFailuresGiveTheBudgetBack(t *testing.T) {
	var bomb bytes.Buffer
	w := gzip.NewWriter(&bomb)
	_, err := w.Write(make([]byte, 100<<20))
	require.NoError(t, errors.Join(err, w.Close()))

	budget := NewBudget()
	for _, c := range []struct {
		encoding string
		content  []byte
	}{
		{"gzip", bomb.Bytes()},
		{"snappy", []byte("\xff\xff\xff\xff\x07")},               // declares 2 GiB
		{"zstd", []byte("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00")}, // declares a window of 1 GiB
	} {
		compression, err := ParseCompression(c.encoding)
		require.NoError(t, err)
		body := budget.NewBody("shop")
		require.NoError(t, body.Fill(bytes.NewReader(c.content), -1))
		require.ErrorIs(t, body.Decompress(compression), ErrTooLarge, c.encoding)
		body.Release()
	}

	body := budget.NewBody("shop")
	require.ErrorIs(t, body.Fill(iotest.ErrReader(io.ErrUnexpectedEOF), MaxSize), io.ErrUnexpectedEOF)
	require.ErrorIs(t, body.Reserve(budgetSize), ErrTooLarge)
	body.Release()
	require.Zero(t, budget.used.Load())
}
