package main

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/tabonce/tabonce/internal/http/ipaddr"
)

// clientAddress makes the arbiter's Address hook. Each proxy appends its peer to
// the header, and a client can write what comes before, so the client is the
// last address that is not a trusted proxy's.
func clientAddress(proxies []string, header string) (func(*http.Request) string, error) {
	var networks []netip.Prefix
	for _, proxy := range proxies {
		network, err := netip.ParsePrefix(proxy)
		if ip := ipaddr.Parse(proxy); ip.IsValid() {
			network, err = ip.Prefix(ip.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%q is neither an IP address nor a network such as 10.0.0.0/8", proxy)
		}
		networks = append(networks, network)
	}
	trusted := func(ip netip.Addr) bool {
		return slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(ip) })
	}
	return func(r *http.Request) string {
		client := ipaddr.Parse(r.RemoteAddr)
		for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values(header), ","), ",")) {
			ip := ipaddr.Parse(hop)
			if !trusted(client) || !ip.IsValid() {
				break
			}
			client = ip
		}
		return client.String()
	}, nil
}
