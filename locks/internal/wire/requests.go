package wire

import (
	"fmt"

	"github.com/tabonce/tabonce/locks"
)

// FlagsOf returns the flags of a Request with the given options.
func FlagsOf(opts locks.Options) Flags {
	return Shared.If(opts.Mode == locks.Shared) | IfAvailable.If(opts.IfAvailable) | Steal.If(opts.Steal)
}

// Options is the inverse of FlagsOf.
func (f Flags) Options() locks.Options {
	opts := locks.Options{IfAvailable: f.Has(IfAvailable), Steal: f.Has(Steal)}
	if f.Has(Shared) {
		opts.Mode = locks.Shared
	}
	return opts
}

// Exceeded names the limit that a Request would pass, coming from a tab with
// so many outstanding already. It is empty if there is none. Both ends check:
// a tab must not send what is too large for the arbiter even to read.
func (t Terms) Exceeded(request *Message, outstanding int) (limit string) {
	switch {
	case uint64(len(request.Name)) > t.NameBytes:
		return fmt.Sprintf("a name may have %d bytes, and this one has %d", t.NameBytes, len(request.Name))
	case len(request.ClientID) > MaxID:
		return fmt.Sprintf("a client id may have %d bytes", MaxID)
	case outstanding >= int(t.Requests):
		return fmt.Sprintf("a tab may have %d outstanding requests", t.Requests)
	}
	return ""
}
