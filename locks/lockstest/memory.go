package lockstest

import "github.com/tabonce/tabonce/locks/lockstest/memory"

// Memory stands in for one browser: its tabs share locks within this process.
type Memory = memory.Browser

// NewMemory returns a browser with no tabs and no locks.
func NewMemory() *Memory { return &Memory{} }
