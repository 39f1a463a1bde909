package server_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

// certify writes a new certificate and key to a configuration's files, and returns what trusts only that.
func certify(t *testing.T, cfg *server.Config) *tls.Config {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	cfg.TLSCertFile, cfg.TLSKeyFile = filepath.Join(cfg.DataDir, "tls.crt"), filepath.Join(cfg.DataDir, "tls.key")
	require.NoError(t, os.WriteFile(cfg.TLSCertFile, chain, 0o600))
	require.NoError(t, os.WriteFile(cfg.TLSKeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	require.True(t, trust.RootCAs.AppendCertsFromPEM(chain))
	return trust
}

func TestTLSOnEveryPortFollowsItsFiles(t *testing.T) {
	t.Parallel()
	var trust *tls.Config
	h := start(t, func(cfg *server.Config) { trust = certify(t, cfg) })
	p := gaugeAt("x", 0, 1)
	check := func() {
		t.Helper()
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: trust.Clone(), ForceAttemptHTTP2: true, DisableKeepAlives: true}}
		for _, address := range []string{h.Addresses().HTTP, h.Addresses().OTLPHTTP} {
			reply, err := client.Post("https://"+address+"/v1/metrics", "application/json", bytes.NewReader(otlpJSON(p)))
			require.NoError(t, err)
			require.NoError(t, reply.Body.Close())
			require.Equal(t, http.StatusOK, reply.StatusCode)
		}
		require.NoError(t, h.exportByGRPC(t, credentials.NewTLS(trust), p).Err())
	}
	check()
	require.Equal(t, http.StatusBadRequest, send(t, http.MethodGet, h.Addresses().HTTP+"/-/ready", nil).status)
	require.Equal(t, codes.Unavailable, h.exportByGRPC(t, insecure.NewCredentials(), p).Code())

	trust = certify(t, &h.cfg)
	check()
	require.NoError(t, os.WriteFile(h.cfg.TLSKeyFile, []byte("half written"), 0o600))
	check()
	require.ErrorContains(t, h.cfg.Check(), "--tls-key-file")
}
