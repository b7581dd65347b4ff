//go:build js

package browser

import (
	"fmt"
	"strings"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/internal/browser/page"
	"github.com/tabonce/tabonce/locks"
)

// socketURL resolves ref to an absolute ws or wss URL.
func socketURL(ref string) (string, error) {
	// The base URI of an about:blank or srcdoc frame is its parent's.
	base := jsx.GoString(jsx.Global("document", "baseURI"))
	if page.Now() == page.None {
		base = strings.TrimPrefix(jsx.GoString(jsx.Global("location", "href")), "blob:")
	}
	url, err := jsx.Global("URL").New(ref, base)
	if err != nil {
		return "", fmt.Errorf("%w: the arbiter's URL %q is not valid relative to %s", locks.ErrUnavailable, ref, base)
	}
	href, _, _ := strings.Cut(jsx.GoString(jsx.Get(url, "href")), "#")
	switch scheme, rest, _ := strings.Cut(href, ":"); scheme {
	case "http", "ws":
		return "ws:" + rest, nil
	case "https", "wss":
		return "wss:" + rest, nil
	default:
		return "", fmt.Errorf("%w: the arbiter's URL %s is not http, https, ws or wss", locks.ErrUnavailable, href)
	}
}

// httpURL undoes socketURL's change of scheme.
func httpURL(socketURL string) string { return "http" + strings.TrimPrefix(socketURL, "ws") }
