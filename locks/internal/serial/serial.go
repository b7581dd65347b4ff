// Package serial lets a back end call its users in order, with no lock held and
// no goroutine of its own.
package serial

import "sync"

// A Mutex also runs the calls that were put off while it was locked.
type Mutex struct {
	mu       sync.Mutex
	calls    []func()
	draining bool
}

// Lock locks m.
func (m *Mutex) Lock() { m.mu.Lock() }

// Later puts call off until m is unlocked. The caller holds m.
func (m *Mutex) Later(call func()) { m.calls = append(m.calls, call) }

// Unlock unlocks m and runs the calls put off, unless they are being run
// already: by another goroutine, or by this one further up its stack.
func (m *Mutex) Unlock() {
	if !m.draining {
		m.draining = true
		for len(m.calls) > 0 {
			calls := m.calls
			m.calls = nil
			m.mu.Unlock()
			for _, call := range calls {
				call()
			}
			m.mu.Lock()
		}
		m.draining = false
	}
	m.mu.Unlock()
}
