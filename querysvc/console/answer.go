package console

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
)

// maxAnswerBytes bounds an answer, which is held whole so that a late error cannot leave it short.
const maxAnswerBytes = 64 << 20

// Answer is what Console.Answer encodes.
type Answer struct {
	Columns []Column `json:"columns"`
	Rows    [][]any  `json:"rows"`
}

// Answer returns all of a statement's rows, as JSON.
func (c *Console) Answer(ctx context.Context, asked Request) (json.RawMessage, error) {
	var out []byte
	separator := ""
	err := c.Run(ctx, asked, func(columns []Column) error {
		out, separator = append(appendJSON([]byte(`{"columns":`), columns), `,"rows":[`...), ""
		return nil
	}, func(row []any) error {
		if out, separator = appendJSON(append(out, separator...), row), ","; len(out) > maxAnswerBytes {
			return fmt.Errorf("%w: its answer is over %d MiB; add a LIMIT, or narrow it", ErrTooLarge, maxAnswerBytes>>20)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return append(out, "]}"...), nil
}

func appendJSON(dst []byte, value any) []byte {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Every plain value has an encoding.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
