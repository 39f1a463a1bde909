// Package certificate serves a TLS certificate from files that may be replaced.
package certificate

import (
	"bytes"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"sync"
)

// Files is a certificate chain and its key, in PEM.
type Files struct {
	chainPath, keyPath string
	logger             *slog.Logger

	mutex sync.Mutex
	// chain and key are what the files last held, good or not.
	chain, key []byte
	current    *tls.Certificate
}

// Load fails unless the files hold a matching pair.
func Load(chainPath, keyPath string, logger *slog.Logger) (*Files, error) {
	f := &Files{chainPath: chainPath, keyPath: keyPath, logger: logger}
	_, err := f.refresh()
	return f, err
}

// Config returns the settings of a listener that speaks one protocol, named as in ALPN.
func (f *Files) Config(protocol string) *tls.Config {
	return &tls.Config{NextProtos: []string{protocol}, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		current, err := f.refresh()
		if err != nil {
			f.logger.Error("the TLS certificate has changed and cannot be used, so the last one stays", "error", err)
		}
		return current, nil
	}}
}

// refresh reads the files, which costs far less than the handshake that asks. It reports each bad pair once.
func (f *Files) refresh() (*tls.Certificate, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	chain, badChain := os.ReadFile(f.chainPath)
	key, badKey := os.ReadFile(f.keyPath)
	if f.current != nil && bytes.Equal(chain, f.chain) && bytes.Equal(key, f.key) {
		return f.current, nil
	}
	f.chain, f.key = chain, key
	if err := errors.Join(badChain, badKey); err != nil {
		return f.current, err
	}
	const byteOrderMark = "\uFEFF"
	pair, err := tls.X509KeyPair(bytes.TrimPrefix(chain, []byte(byteOrderMark)), bytes.TrimPrefix(key, []byte(byteOrderMark)))
	if err == nil {
		f.current = &pair
	}
	return f.current, err
}
