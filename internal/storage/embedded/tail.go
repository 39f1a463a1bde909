package embedded

import (
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
)

const (
	tailBytes = 64 << 10 // holds a message and the stack trace after it
	tailLines = 8
)

var (
	controlSequence = regexp.MustCompile(`\x1b\[[0-9;?]*[a-zA-Z]|\r`)
	// noise matches blank lines, stack frames, and what every good start prints.
	noise = regexp.MustCompile(`^($|\d+\. |Logging \w+ to |ClickHouse local version|SYSTEM START LISTEN|Query id: |Ok\.$|0 rows in set|:\)$)`)
)

// A tail keeps the end of what is written to it. It is safe for concurrent use.
type tail struct {
	mu  sync.Mutex
	buf []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buf = append(t.buf, p...)
	t.buf = t.buf[max(0, len(t.buf)-tailBytes):]
	return len(p), nil
}

// String returns the last lines that say something.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var lines []string
	for line := range strings.Lines(controlSequence.ReplaceAllString(string(t.buf), "")) {
		if line = strings.TrimSpace(line); !noise.MatchString(line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

// A logCursor tells one run's log from that of the runs before it.
type logCursor struct {
	path   string
	offset int64
}

func endOfLog(path string) logCursor {
	c := logCursor{path: path}
	if info, err := os.Stat(path); err == nil {
		c.offset = info.Size()
	}
	return c
}

// tail returns the last lines after the cursor, as far as they can be read.
func (c logCursor) tail() string {
	file, err := os.Open(c.path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	size := endOfLog(c.path).offset
	if size < c.offset { // rotated
		c.offset = 0
	}
	var t tail
	_, _ = io.Copy(&t, io.NewSectionReader(file, max(c.offset, size-tailBytes), tailBytes))
	return t.String()
}
