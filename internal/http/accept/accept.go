// Package accept reads the headers Accept and Accept-Encoding.
package accept

import (
	"mime"
	"slices"
	"strconv"
	"strings"
)

// Allows reports whether header lists one of names, and does not give it a
// quality of zero. Names are in lower case, and an earlier one overrules a later.
func Allows(header []string, names ...string) (allowed bool) {
	for item := range strings.SplitSeq(strings.Join(header, ","), ",") {
		name, params, _ := mime.ParseMediaType(item)
		if i := slices.Index(names, name); i >= 0 {
			quality, err := strconv.ParseFloat(params["q"], 64)
			names, allowed = names[:i], err != nil || quality > 0
		}
	}
	return allowed
}
