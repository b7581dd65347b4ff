package arbiter

import (
	"net/http"
	"net/netip"

	"github.com/tabonce/tabonce/internal/http/ipaddr"
)

// translated is the prefix in which NAT64 puts IPv4 clients. They share a /64,
// but must not count as one client.
var translated = netip.MustParsePrefix("64:ff9b::/96")

// byNetwork wraps an Address hook, which may be nil, so that it names an IPv6
// client by its /64: the client can pick any address in that network.
func byNetwork(address func(*http.Request) string) func(*http.Request) string {
	if address == nil {
		address = func(r *http.Request) string { return r.RemoteAddr }
	}
	return func(r *http.Request) string {
		name := address(r)
		switch ip := ipaddr.Parse(name); {
		case !ip.IsValid():
			return name
		case ip.Is4() || translated.Contains(ip):
			return ip.String()
		default:
			return netip.PrefixFrom(ip, 64).Masked().String()
		}
	}
}
