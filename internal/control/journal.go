package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"gitlab.com/gaugehouse/gaugehouse/internal/durable"
)

// journal is a file of records, one a line. Its owner makes one call at a time.
type journal[T any] struct {
	path string
	// size is where the last whole record ends, or -1 if the file must be replaced.
	size    int64
	records int
}

// openJournal drops a last line that a crash cut short. Any other damage is an error: the line may have been a revocation.
func openJournal[T any](path string) (*journal[T], []T, error) {
	j := &journal[T]{path: path}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil, j.replace(nil)
	} else if err != nil {
		return nil, nil, err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	var records []T
	for line := range bytes.Lines(text) {
		var record T
		if err := json.Unmarshal(line, &record); err != nil {
			return nil, nil, fmt.Errorf("%s, line %d: %w; remove the file to go on with what ClickHouse has", path, len(records)+1, err)
		}
		records = append(records, record)
	}
	j.size, j.records = int64(len(text)), len(records)
	return j, records, nil
}

// save returns once the new records are on disk. It starts the file afresh
// from all, which includes them, when most of its lines are no longer live.
func (j *journal[T]) save(added []T, live int, all func() []T) error {
	if j.size < 0 || j.records > 2*live {
		return j.replace(all())
	}
	if len(added) == 0 {
		return nil
	}
	text, err := encode(added)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		if err = file.Truncate(j.size); err == nil {
			_, err = file.Write(text)
		}
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err != nil {
		j.size = -1
		return err
	}
	j.size, j.records = j.size+int64(len(text)), j.records+len(added)
	return nil
}

func (j *journal[T]) replace(records []T) error {
	j.size = -1
	text, err := encode(records)
	if err == nil {
		err = durable.WriteFile(j.path, bytes.NewReader(text))
	}
	if err == nil {
		j.size, j.records = int64(len(text)), len(records)
	}
	return err
}

func encode[T any](records []T) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	for _, record := range records {
		if err := encoder.Encode(record); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}
