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
	"sync"
	"time"
)

// The client uses no proxy, asks for no compression and keeps a connection for every sender and reader.
var client = &http.Client{
	Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 128},
	Timeout:   10 * time.Minute,
}

// ProjectHeader names the project of a call.
const ProjectHeader = "X-Scope-OrgID"

// Request is a call that is ready to be made.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	Token       string // sent as Bearer, if there is one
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

// buffers keep the cost of growing one off the clock, whether or not a response states its length.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Do makes the call and returns the whole response body.
func (r Request) Do(ctx context.Context) ([]byte, error) {
	body, _, err := r.Time(ctx)
	return body, err
}

// Time is Do, with the time from sending the request to having read the body.
func (r Request) Time(ctx context.Context) (body []byte, took time.Duration, err error) {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()

	began := time.Now()
	response, err := r.send(ctx)
	if err != nil {
		return nil, 0, err
	}
	_, err = buffer.ReadFrom(response.Body)
	took = time.Since(began)

	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, 0, err
	}
	body = bytes.Clone(buffer.Bytes())
	if response.StatusCode/100 != 2 {
		return nil, 0, &StatusError{Code: response.StatusCode, URL: r.URL, Body: body}
	}
	return body, took, nil
}

// Status makes the call and discards the response body.
func (r Request) Status(ctx context.Context) (int, error) {
	response, err := r.send(ctx)
	if err != nil {
		return 0, err
	}
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, errors.Join(err, response.Body.Close())
}

func (r Request) send(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, r.Header)
	if r.Token != "" {
		request.Header.Set("Authorization", "Bearer "+r.Token)
	}
	return client.Do(request)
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
