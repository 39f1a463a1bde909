package buffer

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/dgraph-io/badger/v4"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
)

const (
	// maxGroup keeps a transaction within Badger's limit, which is 15% of a memtable.
	maxGroup = 512

	// Badger writes through a memory map, where a full disk is a crash and not
	// an error. So writes stop short of that, and leave ClickHouse room to drain us.
	appendReserve  = 256 << 20
	releaseReserve = 8 << 20
)

// group is the entries that share one transaction, and so one fsync.
type group struct {
	tickets []Ticket
	entries [][]byte
	bytes   int64
	done    chan struct{}
	err     error
}

// Append returns once the entry is on disk, and keeps no reference to it.
// Writers that arrive during a commit share the next one.
func (b *Buffer) Append(header entry.Header, bytes []byte) (Sequence, error) {
	b.waitingMutex.Lock()
	if b.waiting == nil || len(b.waiting.entries) == maxGroup {
		b.waiting = &group{done: make(chan struct{})}
	}
	g := b.waiting
	place := len(g.entries)
	g.tickets = append(g.tickets, Ticket{Header: header, Size: int64(len(bytes))})
	g.entries, g.bytes = append(g.entries, bytes), g.bytes+int64(len(bytes))
	b.waitingMutex.Unlock()

	if place == 0 {
		g.err = b.commit(g)
		close(g.done)
	}
	<-g.done
	return g.tickets[place].Sequence, g.err
}

func (b *Buffer) commit(g *group) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.waitingMutex.Lock()
	if b.waiting == g {
		b.waiting = nil
	}
	b.waitingMutex.Unlock()

	if err := checkSpace(b.dir, appendReserve+g.bytes); err != nil {
		return err
	}
	return b.write(func(txn *badger.Txn, s *segment) error {
		for i := range g.tickets {
			b.last++
			g.tickets[i].Sequence = b.last
			if err := txn.Set(g.tickets[i].Key(), g.entries[i]); err != nil {
				return err
			}
		}
		s.last, s.bytes = b.last, s.bytes+g.bytes
		return nil
	})
}

// write commits to the newest segment. The caller holds the mutex.
func (b *Buffer) write(fill func(*badger.Txn, *segment) error) error {
	if b.closed {
		return errors.New("the buffer is closed")
	}
	s := b.segments[len(b.segments)-1]
	return s.db.Update(func(txn *badger.Txn) error { return fill(txn, s) })
}

func checkSpace(dir string, needed int64) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return fmt.Errorf("the buffer's disk: %w", err)
	}
	if free := disk.Bavail * uint64(disk.Bsize); free < uint64(needed) {
		return fmt.Errorf("the buffer's disk is full: %d MiB are free and %d are needed", free>>20, needed>>20)
	}
	return nil
}
