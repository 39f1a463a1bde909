// Package gatekeeper decides who is calling and which project they reach.
package gatekeeper

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
)

// ProjectHeader names the project of a request whose path names none.
const ProjectHeader = "X-Scope-OrgID"

// CheckLocal refuses a request whose Host or Origin is not this machine. With
// no authentication, that is what keeps a web page from reaching the server
// through its visitor's browser. An empty origin is a caller that sent none.
func CheckLocal(host, origin string) error {
	if !isLoopback((&url.URL{Host: host}).Hostname()) {
		return fmt.Errorf("host %.200q is refused: without authentication, only localhost is served", host)
	}
	if origin == "" {
		return nil
	}
	if page, err := url.Parse(origin); err != nil || !isLoopback(page.Hostname()) {
		return fmt.Errorf("origin %.200q is refused: without authentication, only pages on localhost are served", origin)
	}
	return nil
}

// CheckListen refuses an address that other machines could reach.
func CheckListen(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if !isLoopback(host) {
		return fmt.Errorf("%q is not a loopback address: without authentication, only 127.0.0.1, ::1 or localhost may be used; --admin-token-file turns it on", address)
	}
	return nil
}

func isLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}
