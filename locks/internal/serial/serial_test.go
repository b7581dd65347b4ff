package serial_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabonce/tabonce/locks/internal/serial"
)

func TestACallMayLockAgainAndWhatItPutsOffComesLast(t *testing.T) {
	var m serial.Mutex
	var order []string
	m.Lock()
	m.Later(func() {
		m.Lock()
		m.Later(func() { order = append(order, "nested") })
		m.Unlock()
		order = append(order, "first")
	})
	m.Later(func() { order = append(order, "second") })
	assert.Empty(t, order)
	m.Unlock()
	assert.Equal(t, []string{"first", "second", "nested"}, order)
}

func TestCallsFromManyGoroutinesRunOneAtATimeInOrder(t *testing.T) {
	var m serial.Mutex
	var issued int
	var ran []int
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 500 {
				m.Lock()
				issued++
				n := issued
				m.Later(func() { ran = append(ran, n) })
				m.Unlock()
			}
		})
	}
	callers.Wait()
	assert.Len(t, ran, 8*500)
	assert.IsIncreasing(t, ran)
}
