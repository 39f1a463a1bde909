package eval_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

func TestAWorkersPanicReachesTheCaller(t *testing.T) {
	defer func(workers int) { eval.Workers = workers }(eval.Workers)
	eval.Workers = 4
	defer func() {
		cause := fmt.Sprint(recover())
		assert.Contains(t, cause, "a bug")
		assert.Contains(t, cause, "parallel_test.go", "the worker's stack")
	}()
	_ = eval.Parallel(t.Context(), 100, eval.Workers, func(context.Context, int, int) error { panic("a bug") })
}
