package admission

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestProcsAreRaisedOnceAndRestored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		usual := runtime.GOMAXPROCS(0)
		for range 3 {
			RaiseProcs()
			time.Sleep(lately - time.Second)
			require.Equal(t, usual+extraProcs, runtime.GOMAXPROCS(0))
		}
		time.Sleep(2 * time.Second)
		require.Equal(t, usual, runtime.GOMAXPROCS(0))
	})
}
