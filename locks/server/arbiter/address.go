package arbiter

import (
	"net/http"
	"net/netip"

	"github.com/tabonce/tabonce/internal/http/ipaddr"
)

// translated is where NAT64 puts IPv4 clients, which must not all count as one.
var translated = netip.MustParsePrefix("64:ff9b::/96")

// byNetwork makes an Address hook, or the default for nil, give one name to all
// the addresses that a client can choose from. In IPv6 that is at least a /64.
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
