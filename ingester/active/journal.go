package active

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// journal keeps the active series in numbered files, of which all count. A new
// series is written before its request is answered, so it survives kill -9, and
// is synced within a minute. A fault here never fails a write: it can only cost
// series their places at the next start.
type journal struct {
	dir    string
	logger *slog.Logger

	mutex    sync.Mutex
	file     *os.File
	number   int
	unsynced bool
	// fault ends the use of the file, whose last record may be torn.
	fault error
}

// record is a length, a checksum, a project, and runs: each is a resource, a count and as many slots.
type record struct {
	bytes []byte
	// head is the length without runs, and countAt the place of the last run's count, or 0.
	head, countAt int
	resource      uint64
}

const (
	lengthBytes = 4
	runHead     = 8 + 4
	// recordBytes bounds the memory of a save.
	recordBytes = 256 << 10
)

var order = binary.LittleEndian

func newRecord(name schema.Project) *record {
	text := name.String()
	head := append(order.AppendUint16(make([]byte, lengthBytes+entry.ChecksumLength), uint16(len(text))), text...)
	return &record{bytes: head, head: len(head)}
}

func (r *record) reset() { r.bytes, r.countAt = r.bytes[:r.head], 0 }

func (r *record) add(resource uint64, s slot) {
	if r.countAt == 0 || resource != r.resource {
		r.bytes = order.AppendUint32(order.AppendUint64(r.bytes, resource), 0)
		r.countAt, r.resource = len(r.bytes)-4, resource
	}
	order.PutUint32(r.bytes[r.countAt:], order.Uint32(r.bytes[r.countAt:])+1)
	r.bytes = order.AppendUint64(r.bytes, uint64(s))
}

// append does nothing with a nil record.
func (j *journal) append(r *record) {
	if r == nil {
		return
	}
	order.PutUint32(r.bytes, uint32(len(r.bytes)-lengthBytes))
	entry.Seal(r.bytes[lengthBytes:])
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.fault == nil {
		_, j.fault = j.file.Write(r.bytes)
		j.unsynced = true
	}
}

// sync holds up no writer. It must not run beside replace or close.
func (j *journal) sync() error {
	j.mutex.Lock()
	due, fault := j.unsynced, j.fault
	j.unsynced = false
	j.mutex.Unlock()
	if fault != nil || !due {
		return fault
	}
	return j.file.Sync()
}

func (j *journal) path(number int) string { return filepath.Join(j.dir, strconv.Itoa(number)) }

func (j *journal) numbers() (numbers []int, err error) {
	files, err := os.ReadDir(j.dir)
	for _, file := range files {
		if number, notOurs := strconv.Atoi(file.Name()); notOurs == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

func (j *journal) read(restore func(schema.Project, uint64, []slot)) error {
	if err := durable.MakeDir(j.dir); err != nil {
		return err
	}
	numbers, err := j.numbers()
	for _, number := range numbers {
		content, err := os.ReadFile(j.path(number))
		if err != nil {
			return fmt.Errorf("the active series, whose folder may be deleted: %w", err)
		}
		if err := readRecords(content, restore); err != nil {
			j.logger.Warn("the list of active series is cut short; the rest will count as new", "file", j.path(number))
		}
		j.number = max(j.number, number)
	}
	return err
}

func readRecords(content []byte, restore func(schema.Project, uint64, []slot)) error {
	var slots []slot
	for len(content) > 0 {
		if len(content) < lengthBytes || int(order.Uint32(content)) > len(content)-lengthBytes {
			return entry.ErrCorrupt
		}
		end := lengthBytes + int(order.Uint32(content))
		rest, err := entry.Unseal(content[lengthBytes:end])
		if err != nil {
			return err
		}
		nameEnd := 2 + int(order.Uint16(rest))
		name, err := schema.ParseStored(string(rest[2:nameEnd]))
		if err != nil {
			return err
		}
		for rest = rest[nameEnd:]; len(rest) > 0; rest = rest[runHead+8*len(slots):] {
			slots = slots[:0]
			for i := range int(order.Uint32(rest[8:])) {
				slots = append(slots, slot(order.Uint64(rest[runHead+8*i:])))
			}
			restore(name, order.Uint64(rest), slots)
		}
		content = content[end:]
	}
	return nil
}

// replace begins a file, has appendAll put every series in it, and then removes
// the older files. Writers go on meanwhile.
func (j *journal) replace(appendAll func()) {
	err := j.begin()
	if err == nil {
		appendAll()
		err = errors.Join(j.sync(), durable.SyncDir(j.dir))
	}
	if err == nil {
		err = j.removeOlder()
	}
	if err != nil {
		j.mutex.Lock()
		j.fault = err
		j.mutex.Unlock()
		j.logger.Warn("the list of active series could not be saved, and will be tried again", "error", err)
	}
}

func (j *journal) begin() error {
	file, err := os.OpenFile(j.path(j.number+1), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	_ = j.file.Close() // What it holds is about to be written again.
	j.file, j.number, j.fault = file, j.number+1, nil
	return nil
}

func (j *journal) removeOlder() error {
	numbers, err := j.numbers()
	for _, number := range numbers {
		if number < j.number {
			err = errors.Join(err, os.Remove(j.path(number)))
		}
	}
	return err
}

func (j *journal) close() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	_ = j.file.Close() // It is synced, or the log says why not.
	j.fault = os.ErrClosed
}
