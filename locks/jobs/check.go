package jobs

import (
	"fmt"
	"unicode/utf8"

	"github.com/tabonce/tabonce/locks"
)

// maxMessage is the most bytes in a call's arguments, its result, a published message or an
// item of an outbox.
const maxMessage = 16 << 20

func invalid(reason string) error { return fmt.Errorf("%w: %s", locks.ErrInvalid, reason) }

func checkSize(message []byte) error {
	if len(message) > maxMessage {
		return overLimit("a message", maxMessage, "bytes")
	}
	return nil
}

func overLimit(what string, limit int, unit string) error {
	return fmt.Errorf("%w: %s may have at most %d %s", locks.ErrLimit, what, limit, unit)
}

// check validates the arguments first, so that a bad key is refused even if the stored
// value would have made the lock unnecessary.
func (o Options) check(key string, haveJob bool) error {
	switch {
	case key == "":
		return invalid("the key is empty")
	case !utf8.ValidString(key):
		return invalid("the key is not valid Unicode")
	case !haveJob:
		return invalid("the function is nil")
	case o.WaitTimeout < 0 || o.RunTimeout < 0:
		return invalid("a timeout is negative")
	}
	return locks.Ask{Name: key}.Validate()
}

func (r *Runner) checkStore() error {
	switch {
	case r.locks.Kind() == locks.Devices:
		return invalid("markers and values stay in one browser, so only Lead and IfFree work across devices")
	case r.store == nil:
		return invalid("the Runner has no Store")
	}
	return nil
}

func (r *Runner) checkStored(key string, opts Options, haveJob bool) error {
	if err := r.checkStore(); err != nil {
		return err
	}
	return opts.check(key, haveJob)
}
