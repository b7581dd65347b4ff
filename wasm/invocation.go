//go:build js

package main

import (
	"math"
	"time"

	"github.com/tabonce/tabonce/locks/jobs"
)

// An invocation is what the user asked of a helper. The loader has checked it.
type invocation struct {
	helper, key   string
	acrossDevices bool
	parent        int // the operation whose job started this one, or zero
	began         time.Time

	limits                                  jobs.Options
	retention, takeoverAfter, every, maxAge time.Duration
	ifAvailable, hasMaxAge, hasValid        bool
	value                                   []byte // for set
}

// readInvocation matches startInGo in web/src/runtime/start.ts.
func readInvocation(key string, f fields) *invocation {
	return &invocation{
		helper: string(f.bytes()), key: key, acrossDevices: f.bool(), parent: f.int(), began: time.UnixMilli(int64(f.number())),
		limits:    jobs.Options{WaitTimeout: f.duration(), RunTimeout: f.duration()},
		retention: f.duration(), takeoverAfter: f.duration(), every: f.duration(), maxAge: f.duration(),
		ifAvailable: f.bool(), hasMaxAge: f.bool(), hasValid: f.bool(),
		value: f.bytes(),
	}
}

// duration reads milliseconds. It caps them at a century, so that Infinity does not overflow.
func (f *fields) duration() time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(math.Ceil(min(f.number()*float64(time.Millisecond), float64(century))))
}
