package noise

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
)

// Process is this program again, run with --noise.
type Process struct {
	cmd     *exec.Cmd
	encoder *gob.Encoder
	decoder *gob.Decoder
}

// Start returns a process that holds the plan, and follows it from the first call of Counts.
// Unless it fails, the caller must call Stop.
func Start(plan Plan) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "--noise")
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, encoder: gob.NewEncoder(in), decoder: gob.NewDecoder(out)}
	// A message for each writer, as gob holds a whole one in memory, and all may be a gigabyte.
	writers := plan.Writers
	plan.Writers = nil
	messages := []any{plan, len(writers)}
	for _, requests := range writers {
		messages = append(messages, requests)
	}
	for _, message := range messages {
		if err := p.encoder.Encode(message); err != nil {
			p.Stop()
			return nil, err
		}
	}
	return p, nil
}

// Counts fails if any call has.
func (p *Process) Counts() (counts Counts, err error) {
	if err = p.encoder.Encode(true); err == nil {
		err = p.decoder.Decode(&counts)
	}
	if err == nil && counts.Failure != "" {
		err = errors.New(counts.Failure)
	}
	if err != nil {
		return counts, fmt.Errorf("the noisy tenant: %w", err)
	}
	return counts, nil
}

// Stop ends the process.
func (p *Process) Stop() {
	_ = p.cmd.Process.Kill() // fails only if it has exited
	_ = p.cmd.Wait()         // reports the kill
}

// Serve is the other side of a Process. It ends with its input, so it never outlives its parent.
func Serve(in io.Reader, out io.Writer) error {
	decoder, encoder := gob.NewDecoder(in), gob.NewEncoder(out)
	var plan Plan
	var writers int
	if err := errors.Join(decoder.Decode(&plan), decoder.Decode(&writers)); err != nil {
		return err
	}
	plan.Writers = make([][]call.Request, writers)
	for i := range plan.Writers {
		if err := decoder.Decode(&plan.Writers[i]); err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var t *tally
	for decoder.Decode(new(bool)) == nil {
		if t == nil {
			t = plan.start(ctx)
		}
		if err := encoder.Encode(t.read()); err != nil {
			return err
		}
	}
	return nil
}
