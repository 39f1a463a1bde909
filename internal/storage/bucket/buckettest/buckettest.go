// Package buckettest gives tests a real S3 server on loopback: SeaweedFS, whose weed must be on PATH.
package buckettest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// The only keys that the server takes.
const (
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

// Server has one bucket, behind a proxy with which a test watches it or takes it away.
type Server struct {
	// URL is the bucket's, and CredentialsFile has its keys.
	URL, CredentialsFile string
	// Down ends each connection that is used, and Silent leaves each request unanswered.
	Down, Silent atomic.Bool
	// Requests counts all that came.
	Requests atomic.Int64
	// OnRequest, if set, is called before each is passed on.
	OnRequest atomic.Pointer[func(*http.Request)]

	direct string
}

// Start must come before what uses the server, so that it outlasts that.
func Start(t *testing.T) *Server {
	t.Helper()
	dir := t.TempDir()
	s := &Server{CredentialsFile: filepath.Join(dir, "credentials")}
	identities := filepath.Join(dir, "identities.json")
	require.NoError(t, os.WriteFile(s.CredentialsFile, []byte("[default]\naws_access_key_id = "+AccessKey+"\naws_secret_access_key = "+SecretKey+"\n"), 0o600))
	require.NoError(t, os.WriteFile(identities, fmt.Appendf(nil,
		`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`, AccessKey, SecretKey), 0o600))
	arguments := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=32",
		"-volume.minFreeSpace=0", "-filer", "-s3", "-s3.port.iceberg=0", "-s3.config=" + identities,
	}
	ports := freePorts(t, 8)
	for i, role := range []string{"s3", "master", "volume", "filer"} {
		arguments = append(arguments, "-"+role+".port="+ports[2*i], "-"+role+".port.grpc="+ports[2*i+1])
	}
	weed := exec.Command("weed", arguments...)
	weed.Dir, weed.Env = dir, []string{"HOME=" + dir}
	require.NoError(t, weed.Start())
	t.Cleanup(func() {
		_, _ = weed.Process.Kill(), weed.Wait()
		for _, port := range ports {
			sockets, _ := filepath.Glob("/tmp/seaweedfs-*-" + port + ".sock")
			for _, socket := range sockets {
				_ = os.Remove(socket)
			}
		}
	})

	target := &url.URL{Scheme: "http", Host: "127.0.0.1:" + ports[0]}
	s.direct = target.String() + "/metrics"
	require.Eventually(t, func() bool {
		_, _ = s.call(http.MethodPut, "", "")
		// It takes one small object some time before it has the volumes for more.
		var uploads errgroup.Group
		for i := range 16 {
			uploads.Go(func() error {
				_, err := s.call(http.MethodPut, fmt.Sprint("/ready/", i), strings.Repeat("x", 1<<16))
				return err
			})
		}
		return uploads.Wait() == nil
	}, 2*time.Minute, 200*time.Millisecond, "SeaweedFS did not start")

	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Requests.Add(1)
		if watch := s.OnRequest.Load(); watch != nil {
			(*watch)(r)
		}
		switch {
		case s.Silent.Load():
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		case s.Down.Load():
			panic(http.ErrAbortHandler)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	s.URL = front.URL + "/metrics"
	return s
}

func freePorts(t *testing.T, count int) (ports []string) {
	t.Helper()
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer func() { _ = listener.Close() }()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// Objects counts those in a folder of the bucket, up to 1,000.
func (s *Server) Objects(t require.TestingT, folder string) int {
	listing, err := s.call(http.MethodGet, "?list-type=2&prefix="+url.QueryEscape(folder+"/"), "")
	require.NoError(t, err)
	return strings.Count(listing, "<Key>") - strings.Count(listing, "/</Key>")
}

func (s *Server) call(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, s.direct+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(body)))
	request.Header.Set("X-Amz-Content-Sha256", hash)
	err = v4.NewSigner().SignHTTP(context.Background(), aws.Credentials{AccessKeyID: AccessKey, SecretAccessKey: SecretKey}, request, hash, "s3", "us-east-1", time.Now())
	if err != nil {
		return "", err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", reply.Status, text)
	}
	return string(text), err
}
