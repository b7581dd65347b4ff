// Package ipaddr reads IP addresses in the forms that servers and proxies write.
package ipaddr

import (
	"net/netip"
	"strings"
)

// Parse takes an address with or without a port or brackets. It returns the zero
// Addr for other text.
func Parse(text string) netip.Addr {
	text = strings.TrimSpace(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap()
	}
	ip, _ := netip.ParseAddr(strings.Trim(text, "[]"))
	return ip.Unmap()
}
