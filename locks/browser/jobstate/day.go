//go:build js

package jobstate

import (
	"fmt"
	"time"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
)

// Day is jobs.Day for a zone such as "Europe/Paris". It asks the browser, so the
// program need not carry time/tzdata. An unknown zone is a locks.ErrInvalid.
func Day(t time.Time, zone string) (string, error) {
	format, err := jsx.Global("Intl", "DateTimeFormat").New("en-US", map[string]any{
		"timeZone": zone, "year": "numeric", "month": "2-digit", "day": "2-digit",
	})
	if err != nil {
		return "", fmt.Errorf("%w: %w", locks.ErrInvalid, jsx.Wrap(err))
	}
	parts, date := jsx.Must(format.Call("formatToParts", t.UnixMilli())), map[string]string{}
	for i := range jsx.Must(parts.Length()) {
		part := jsx.Must(parts.Index(i))
		date[jsx.GoString(jsx.Get(part, "type"))] = jsx.GoString(jsx.Get(part, "value"))
	}
	return date["year"] + "-" + date["month"] + "-" + date["day"], nil
}
