package arbiter

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

// origins are patterns for path.Match, in the form that browsers send.
type origins []string

func parseOrigins(listed []string) (origins, error) {
	var patterns origins
	for _, origin := range listed {
		scheme, host := splitListed(origin)
		if host == "" || strings.ContainsAny(host, `/?#\ ,`) {
			return nil, fmt.Errorf("%q is not an origin such as https://app.example.com", origin)
		}
		if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
			return nil, fmt.Errorf("give the origin %q as browsers send it, in its xn-- form: location.origin shows that", origin)
		}
		// The brackets of an IPv6 address are not a character class.
		patterns = append(patterns, strings.ReplaceAll(scheme+"://"+host, "[", `\[`))
	}
	return patterns, nil
}

// checkPrivate refuses origins that are not safe with a User hook. A browser
// sends the user's cookies with a WebSocket that another site's page opens.
func checkPrivate(listed []string) error {
	for _, origin := range listed {
		if _, host := splitListed(origin); public(host) {
			return fmt.Errorf("the origin %q would let any site that matches it take your users' locks; list only your own, such as *.example.com", origin)
		}
	}
	return nil
}

// public reports whether anyone can have a page whose host matches pattern.
func public(pattern string) bool {
	name, _, _ := strings.Cut(pattern, ":")
	star := strings.LastIndex(name, "*")
	if star < 0 {
		return name == "null" // the origin of every sandboxed frame
	}
	_, domain, _ := strings.Cut(strings.TrimSuffix(name[star:], "."), ".")
	suffix, icann := publicsuffix.PublicSuffix(domain)
	// A single label that ICANN does not know, such as "localhost", cannot be registered.
	return domain == "" || domain == suffix && (icann || strings.Contains(suffix, "."))
}

// splitListed is splitOrigin for an origin as people type it.
func splitListed(origin string) (scheme, host string) {
	return splitOrigin(strings.TrimSuffix(strings.TrimSpace(origin), "/"))
}

// splitOrigin drops a default port, and gives "*" for a missing scheme.
func splitOrigin(origin string) (scheme, host string) {
	scheme, host, found := strings.Cut(strings.ToLower(origin), "://")
	switch {
	case !found:
		return "*", scheme
	case scheme == "http":
		return scheme, strings.TrimSuffix(host, ":80")
	case scheme == "https":
		return scheme, strings.TrimSuffix(host, ":443")
	}
	return scheme, host
}

// allow admits the server's own pages, listed origins, and clients that are
// not browsers and so name no origin.
func (o origins) allow(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	scheme, host := splitOrigin(origin)
	_, own := splitOrigin(scheme + "://" + r.Host)
	if host == own && (scheme == "https" || scheme == "http" && r.TLS == nil) {
		return true
	}
	return slices.ContainsFunc(o, func(pattern string) bool {
		matched, _ := path.Match(pattern, scheme+"://"+host)
		return matched
	})
}
