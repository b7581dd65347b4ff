package arbiter

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode"
)

// origins are patterns for path.Match, in the form that browsers send.
type origins []string

func parseOrigins(listed []string) (origins, error) {
	var patterns origins
	for _, origin := range listed {
		scheme, host := splitOrigin(strings.TrimSuffix(strings.TrimSpace(origin), "/"))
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
