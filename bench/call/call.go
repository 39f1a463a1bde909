// Package call makes the benchmark's HTTP calls, the same way for every system.
package call

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"
)

// The client uses no proxy, asks for no compression and keeps a connection for every sender.
var client = &http.Client{
	Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 16},
	Timeout:   10 * time.Minute,
}

// Request is a call that is ready to be made.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
}

// StatusError is a response other than 2xx.
type StatusError struct {
	Code int
	URL  string
	Body []byte
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s: status %d: %.400q", e.URL, e.Code, e.Body)
}

// Do makes the call and returns the whole response body.
func (r Request) Do(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, r.Header)
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		return nil, &StatusError{Code: response.StatusCode, URL: r.URL, Body: body}
	}
	return body, nil
}

// Sleep waits between calls, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
