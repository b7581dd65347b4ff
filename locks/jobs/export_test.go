package jobs

import "github.com/tabonce/tabonce/locks"

func (r *Runner) Locks() *locks.Manager { return r.locks }

// The limits of services and outboxes.
const (
	MaxCalls   = maxCalls
	MaxItems   = maxItems
	MaxMessage = maxMessage
)
