package gatekeeper_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
)

func TestCheckListen(t *testing.T) {
	for address, allowed := range map[string]bool{
		"127.0.0.1:0": true, "[::1]:80": true, "LOCALHOST:80": true,
		":80": false, "0.0.0.0:80": false, "[::]:80": false, "192.0.2.1:80": false, "example.com:80": false, "127.0.0.1": false,
	} {
		assert.Equal(t, allowed, gatekeeper.CheckListen(address) == nil, address)
	}
}
