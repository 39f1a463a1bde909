// Package e2e tests the built binary as its users run it: a process on loopback.
package e2e

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/embedded"
)

// binary is where `make build` puts the program.
var binary = filepath.Join("..", "bin", "gaugehouse")

func TestMain(m *testing.M) {
	embedded.RunChildIfAsked()
	build := exec.Command("make", "--silent", "-C", "..", "build")
	build.Stdout, build.Stderr = os.Stderr, os.Stderr
	if err := build.Run(); err != nil {
		log.Fatal("make build: ", err)
	}
	chtest.Main(m)
}
