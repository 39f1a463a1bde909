package expand

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"
)

const (
	spendName = "_spend"
	// maxTextBytes bounds a template's result, and each value on the way.
	maxTextBytes = 64 << 10
	maxSteps     = 20_000
	// maxBytes bounds the values of all steps together.
	maxBytes = 4 << 20
)

// budget is what one expansion has used.
type budget struct {
	ctx          context.Context
	steps, bytes int
}

func newBudget(ctx context.Context) *budget { return &budget{ctx: ctx} }

// functions also replaces the two that could make a vast text in one step.
func (b *budget) functions() template.FuncMap {
	return template.FuncMap{spendName: b.spend, "printf": printf, "reReplaceAll": replaceAll}
}

func (b *budget) spend(value any) (any, error) {
	length := size(value)
	if b.steps, b.bytes = b.steps+1, b.bytes+length; b.steps > maxSteps || b.bytes > maxBytes {
		return nil, fmt.Errorf("the template is over the limit of %d steps or %d bytes of values", maxSteps, maxBytes)
	}
	return value, errors.Join(checkLength(length), b.ctx.Err())
}

// size counts what a template can grow: text, and the maps that `args` makes.
func size(value any) (bytes int) {
	switch value := value.(type) {
	case string:
		return len(value)
	case map[string]any:
		for key, element := range value {
			if bytes += len(key) + size(element); bytes > maxTextBytes {
				break
			}
		}
	}
	return bytes
}

func checkLength(bytes int) error {
	if bytes > maxTextBytes {
		return fmt.Errorf("the text is over the limit of %d bytes", maxTextBytes)
	}
	return nil
}

var wideVerb = regexp.MustCompile(`%[-+# .\d\[\]]*(\*|\d{4})`)

func printf(format string, arguments ...any) (string, error) {
	if wideVerb.MatchString(strings.ReplaceAll(format, "%%", "")) {
		return "", errors.New("a width or precision must be a number up to 999")
	}
	return fmt.Sprintf(format, arguments...), nil
}

func replaceAll(pattern, replacement, text string) (string, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return "", err
	}
	// Matches do not overlap, so each $ adds the text once at most.
	most := len(compiled.FindAllStringIndex(text, -1))*len(replacement) + strings.Count(replacement, "$")*len(text)
	if most > maxBytes {
		return "", checkLength(most)
	}
	return compiled.ReplaceAllString(text, replacement), nil
}
