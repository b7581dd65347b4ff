package jobs

import "github.com/tabonce/tabonce/locks/internal/subscribers"

// A MemoryBus is a Bus for tests. The zero value is ready.
type MemoryBus struct {
	subscribers subscribers.List[func([]byte)]
}

// Publish implements Bus.
func (b *MemoryBus) Publish(message []byte) {
	for _, receive := range b.subscribers.All() {
		(*receive)(message)
	}
}

// Subscribe implements Bus.
func (b *MemoryBus) Subscribe(receive func([]byte)) (stop func()) {
	remove := b.subscribers.Add(receive)
	return func() { remove() }
}
