package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"

	"github.com/tabonce/tabonce/internal/command/devcert"
	"github.com/tabonce/tabonce/internal/command/service"
)

func listen(ctx context.Context, s settings) (endpoints []service.Endpoint, err error) {
	if s.https != "" {
		listener, err := service.Listen(ctx, "https", s.https)
		if err != nil {
			return nil, err
		}
		cert, err := certificate(s, listener)
		if err != nil {
			return nil, fmt.Errorf("certificate: %w", err)
		}
		endpoints = append(endpoints, service.Endpoint{Listener: listener, TLS: &tls.Config{Certificates: []tls.Certificate{cert}}})
	}
	if s.http != "" {
		listener, err := service.Listen(ctx, "http", s.http)
		if err != nil {
			return nil, err
		}
		endpoints = append(endpoints, service.Endpoint{Listener: listener})
	}
	return endpoints, nil
}

func certificate(s settings, listener net.Listener) (tls.Certificate, error) {
	if s.cert != "" {
		return tls.LoadX509KeyPair(s.cert, s.key)
	}
	var hosts []string
	if host, _, _ := net.SplitHostPort(s.https); host != "" {
		hosts = append(hosts, host)
	}
	for _, address := range reachable(listener) {
		hosts = append(hosts, address.Addr().String())
	}
	return devcert.Load(s.Data, hosts...)
}

// reachable lists the addresses to type into a browser for a listener.
func reachable(listener net.Listener) (addresses []netip.AddrPort) {
	own := netip.MustParseAddrPort(listener.Addr().String())
	if !own.Addr().IsUnspecified() {
		return []netip.AddrPort{own}
	}
	networks, _ := net.InterfaceAddrs()
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil && prefix.Addr().Is4() {
			addresses = append(addresses, netip.AddrPortFrom(prefix.Addr(), own.Port()))
		}
	}
	return addresses
}

func printAddresses(endpoints []service.Endpoint, selfSigned bool) {
	text, advice := "tabonce is serving. Open one of these in several tabs:\n", ""
	for _, e := range endpoints {
		for _, address := range reachable(e) {
			scheme, backend := "http", "native locks"
			if e.TLS != nil {
				scheme = "https"
			} else if !address.Addr().IsLoopback() {
				backend = "the arbiter, as browsers offer no locks here"
			}
			text += fmt.Sprintf("  %-30s %s\n", scheme+"://"+address.String(), backend)
		}
		if e.TLS != nil && selfSigned {
			advice = "The certificate is self-signed, so your browser will warn once: choose Advanced, then Proceed.\n" +
				"To avoid that, run `mkcert localhost 127.0.0.1` and pass its files as -cert and -key.\n"
		}
	}
	fmt.Print(text, advice, "Press Ctrl-C to stop.\n")
}
