package buffer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
)

const (
	droppedSuffix = ".dropped"
	// Badger begins new files as it goes, so advice on them is repeated after this many bytes.
	adviseEvery = 16 << 20
)

// segment is one Badger database. Nothing is ever deleted from it: it is
// dropped whole, which gives the disk space back with no compaction.
type segment struct {
	db     *badger.DB
	dir    string
	number int
	logger *badgerLogger
	// last and bytes are guarded by the buffer's mutex.
	last  Sequence
	bytes int64
}

func openSegment(root string, number int, logger *slog.Logger) (*segment, error) {
	dir := filepath.Join(root, fmt.Sprintf("%010d", number))
	if err := durable.MakeDir(dir); err != nil {
		return nil, err
	}
	if err := checkTables(dir); err != nil {
		return nil, err
	}
	if err := prepareLogs(dir); err != nil {
		return nil, err
	}
	s := &segment{dir: dir, number: number, logger: &badgerLogger{logger: logger}}
	db, err := badger.Open(badger.DefaultOptions(dir).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithLogger(s.logger).
		// Entries go to the value log, which is written once. The tree holds little more than keys.
		WithValueThreshold(256).
		WithValueLogFileSize(128 << 20).
		WithMemTableSize(4 << 20).
		// A segment is small and is dropped whole, so its tables need no merging. Compactors would wake an idle server 40 times a second.
		WithNumCompactors(0).
		WithNumLevelZeroTablesStall(math.MaxInt).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		// Without it, a record with a damaged header is a panic.
		WithVerifyValueChecksum(true).
		WithChecksumVerificationMode(options.OnBlockRead))
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	if err := durable.SyncDir(dir); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	preferSmallPages(dir)
	s.db = db
	return s, nil
}

// released returns the mark that this segment holds, or 0.
func (s *segment) released() (mark Sequence, err error) {
	err = s.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(releasedKey)
		if err != nil {
			return err
		}
		return item.Value(func(value []byte) error {
			mark = Sequence(binary.BigEndian.Uint64(value))
			return nil
		})
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return 0, nil
	}
	return mark, err
}

// update returns once a transaction is on disk.
func (s *segment) update(fill func(*badger.Txn) error) error {
	err := s.db.Update(fill)
	if message := s.logger.failedSync.Swap(nil); message != nil {
		return errors.Join(err, errors.New(*message))
	}
	return err
}

// has reports whether a ticket's entry would be scanned.
func (s *segment) has(ticket Ticket) bool {
	return s.db.View(func(txn *badger.Txn) error {
		_, err := txn.Get(ticket.Key())
		return err
	}) == nil
}

// each visits the entries after a sequence, in order, until visit returns false.
func (s *segment) each(after Sequence, visit func(Ticket, *badger.Item) (bool, error)) (more bool, err error) {
	more = true
	err = s.db.View(func(txn *badger.Txn) error {
		iterator := txn.NewIterator(badger.IteratorOptions{})
		defer iterator.Close()
		for iterator.Seek(sequenceKey(after + 1)); more && iterator.Valid(); iterator.Next() {
			ticket, err := ParseTicket(iterator.Item().Key())
			if err == nil {
				more, err = visit(ticket, iterator.Item())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return more, err
}

// drop renames first, so that a crash cannot leave half a database.
func (s *segment) drop() error {
	closeErr := s.db.Close()
	if err := os.Rename(s.dir, s.dir+droppedSuffix); err != nil {
		return errors.Join(closeErr, err)
	}
	if err := durable.SyncDir(filepath.Dir(s.dir)); err != nil {
		return err
	}
	return os.RemoveAll(s.dir + droppedSuffix)
}

// badgerLogger passes on what is wrong and drops Badger's routine reports.
type badgerLogger struct {
	logger *slog.Logger
	// failedSync is how a commit learns that its values may not be on disk, which Badger only logs.
	failedSync atomic.Pointer[string]
}

func (l *badgerLogger) Errorf(format string, arguments ...any) {
	message := "Badger: " + strings.TrimSpace(fmt.Sprintf(format, arguments...))
	if l.logger.Error(message); strings.Contains(format, "curlf sync") {
		l.failedSync.Store(&message)
	}
}

func (l *badgerLogger) Warningf(format string, arguments ...any) {
	l.logger.Warn("Badger: " + strings.TrimSpace(fmt.Sprintf(format, arguments...)))
}

func (*badgerLogger) Infof(string, ...any)  {}
func (*badgerLogger) Debugf(string, ...any) {}
