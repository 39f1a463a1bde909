package main

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
)

// adminClient has no flag for the secret itself, which other users of the machine could then see.
type adminClient struct {
	URL       string `name:"url" placeholder:"URL" help:"The server's HTTP address (http://127.0.0.1:9480, or https with --ca-file)."`
	TokenFile string `placeholder:"FILE" help:"File with your token. Without it, $$GAUGEHOUSE_TOKEN holds the token, or $$GAUGEHOUSE_ADMIN_TOKEN_FILE names the file."`
	CAFile    string `name:"ca-file" placeholder:"FILE" help:"Trust these PEM certificates in place of the system's."`
}

func (c *adminClient) secret() (string, error) {
	if secret := strings.TrimSpace(os.Getenv("GAUGEHOUSE_TOKEN")); secret != "" && c.TokenFile == "" {
		return secret, nil
	}
	if path := cmp.Or(c.TokenFile, os.Getenv("GAUGEHOUSE_ADMIN_TOKEN_FILE")); path != "" {
		return gatekeeper.ReadTokenFile(path)
	}
	return "", nil
}

// connect returns a client and the URL of the API.
func (c *adminClient) connect() (*http.Client, string, error) {
	transport, scheme := http.DefaultTransport.(*http.Transport).Clone(), "http://"
	if c.CAFile != "" {
		certificates, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, "", fmt.Errorf("--ca-file: %w", err)
		}
		transport.TLSClientConfig, scheme = &tls.Config{RootCAs: x509.NewCertPool()}, "https://"
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(certificates, []byte("\uFEFF"))) {
			return nil, "", fmt.Errorf("--ca-file: %s holds no PEM certificate", c.CAFile)
		}
	}
	base := cmp.Or(strings.TrimRight(c.URL, "/"), scheme+"127.0.0.1:9480")
	if !strings.HasPrefix(base, "http://") && !strings.HasPrefix(base, "https://") {
		return nil, "", errors.New("--url must begin with http:// or https://")
	}
	// A redirect would turn a change into a GET, which then seems to succeed.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	// It has no time limit, as a delete takes as long as its data needs.
	return &http.Client{Transport: transport, CheckRedirect: stay}, base + adminapi.Prefix, nil
}

// yamlBody is sent as it is.
type yamlBody []byte

// call sends body and fills answer, each unless it is nil.
func (c *adminClient) call(method, path string, body, answer any) error {
	secret, badSecret := c.secret()
	client, base, badServer := c.connect()
	if err := errors.Join(badSecret, badServer); err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	var encoded bytes.Buffer
	contentType := "application/json"
	if text, isYAML := body.(yamlBody); isYAML {
		contentType = "application/yaml"
		encoded.Write(text)
	} else if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequest(method, base+path, &encoded)
	if err != nil {
		return errors.New("--url is not a URL")
	}
	request.Header.Set("Content-Type", contentType)
	if secret != "" {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	switch {
	case reply.StatusCode == http.StatusUnauthorized && secret == "":
		return errors.New("the server needs a token: give --token-file, or set GAUGEHOUSE_TOKEN")
	case reply.StatusCode >= http.StatusMultipleChoices:
		failure := adminapi.Failure{Error: "check that --url is the server's HTTP port, with https if it has TLS"}
		_ = json.NewDecoder(reply.Body).Decode(&failure) // Any other body leaves the hint.
		return fmt.Errorf("%s: %s", reply.Status, failure.Error)
	case answer != nil:
		return json.NewDecoder(reply.Body).Decode(answer)
	}
	return nil
}
