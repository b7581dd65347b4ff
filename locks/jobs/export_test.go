package jobs

import "github.com/tabonce/tabonce/locks"

func (r *Runner) Locks() *locks.Manager { return r.locks }
